"""`python -m benchmarks.gpu`, as far as it goes without a GPU."""

import importlib.util
import json
import shutil
import subprocess
import sys

import numpy as np
import pytest

import minigrad as mg
from benchmarks import cifar
from benchmarks.gpu import report, step
from benchmarks.gpu.__main__ import Parts
from minigrad.train.run_folders.run_data import RunData


@pytest.mark.parametrize("row", step.ROWS)
def test_pytorch_takes_the_same_steps(row):
    pytest.importorskip("torch")
    ours, theirs = (
        [take().item() for _ in range(4)] for take in step.steps_of(row, "eager", "cpu", True).values()
    )
    assert ours == pytest.approx(theirs, rel=1e-3) and ours[-1] < ours[0]


@pytest.mark.parametrize("row", step.ROWS)
def test_a_recipes_step_never_waits_for_the_device(row, cupy):
    take = step.steps_of(row, None, "cuda", True)["minigrad"]
    take()
    cupy.counts.clear()
    take()
    assert cupy.counts["col2im"] and not cupy.counts["waits"] and not cupy.counts["bytes sent"]


def test_cifar_94_and_its_control_run_there_unchanged_and_get_their_own_rows(
    cupy, rng, tmp_path, monkeypatch
):
    small = {"model.channels": [4], "train.batch_size": 8, "train.epochs": 1}
    recipe = mg.train.load_recipe("cifar-94").updated(small)
    images = mg.data.from_arrays(rng.integers(256, size=(20, 3, 7, 7), dtype=np.uint8), np.arange(20) % 2)
    pair = cifar.train_pair(recipe, RunData(recipe.data, images), tmp_path, "cuda")
    assert [run["environment"]["device"] for run in pair] == ["cuda", "cuda"]
    (tmp_path / "cifar-94-cuda-seed-0.json").write_text(json.dumps(pair))
    monkeypatch.setattr(cifar, "RESULTS", tmp_path)
    assert all("`cifar-94` on a GPU" in table for table in cifar.sections().values())


def test_each_part_is_saved_and_one_that_fails_or_hangs_stops_no_other(tmp_path):
    parts, numbers = Parts(tmp_path, 60, "cpu", True), "print('{\"ms\": {}}')"
    parts.part("a", 0.025, "-c", "import time; time.sleep(60)")
    parts.part("b", 1, "-c", "raise SystemExit(1)")
    parts.part("c", 1, "-c", numbers)
    assert [part["status"] for part in report.read(tmp_path).values()] == [
        "out of time",
        "failed",
        "finished",
    ]
    parts.part("a", 1, "-c", numbers)
    parts.part("c", 1, "-c", "raise SystemExit(1)")
    assert [part["status"] for part in report.read(tmp_path).values()] == ["finished", "failed", "finished"]


@pytest.mark.skipif(bool(importlib.util.find_spec("cupy")), reason="this is about a machine without CuPy")
def test_without_a_gpu_it_says_so(tmp_path):
    result = subprocess.run(
        [sys.executable, "-m", "benchmarks.gpu", tmp_path], capture_output=True, text=True
    )
    assert result.returncode == 2 and "--toy" in result.stderr and result.stderr.count("\n") == 1


def test_a_folder_goes_into_the_docs_unless_it_is_a_toy(tmp_path, monkeypatch):
    monkeypatch.setattr(report, "PAGE", shutil.copyfile(report.PAGE, tmp_path / "gpu.md"))
    monkeypatch.setattr(report, "RESULTS", tmp_path / "stored" / "gpu.json")
    parts = {
        "machine": {"hardware": "A card", "toy": True},
        "tests": {"status": "out of time", "passed": 7, "failed": 1, "error": 0},
        "cifar-relu.eager": {"status": "finished", "ms": {"minigrad": 3.0, "eager": 4.0}, "torch": "2"},
        "cifar-relu.compiled": {"status": "failed"},
    }
    for name, part in parts.items():
        (tmp_path / f"{name}.json").write_text(json.dumps(part))
    with pytest.raises(ValueError, match="--toy"):
        report.publish(tmp_path)
    (tmp_path / "machine.json").write_text(json.dumps({"hardware": "A card", "toy": False}))
    report.publish(tmp_path)
    page = " ".join(report.PAGE.read_text("utf-8").split())
    assert "| cifar-relu | 3.0 | 0.75 | failed |" in page and "7 passed, 1 failed" in page
    assert "H100" not in page.partition("<!-- end -->")[0]

"""ONNX Runtime gives the probabilities that `predict` does."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import minigrad as mg
from minigrad.cli import main
from tests.helpers import tiny_recipe

FINISHED = Path(__file__).parents[1] / "fixtures" / "format-1" / "finished"
CLASSES = ["cat", 'a "dog", maybe', "ünicorn"]
SMALL = {"fourier.order": 2, "kaf.size": 4, "polynomial.degree": 3, "apl.hinges": 2, "train.epochs": 3}

# Between them: every basis, every preprocessing, and both the fitted and the exact hand-over
RECIPES = {
    "minmax": lambda: tiny_recipe(
        data__preprocess="minmax",
        model__dense_activation="polynomial",
        model__sharing="unit",
        stage2__activation="fourier",
        fourier__smoothing=0.5,
    ),
    "gcn-zca": lambda: tiny_recipe(
        data__preprocess="gcn-zca",
        model__conv_activation="prelu",
        model__dense_activation="gelu",
        stage2__activation="apl",
        stage2__hand_over="exact",
    ),
    "cifar-fast": lambda: mg.train.load_recipe("cifar-fast").updated(
        {"model.channels": [4], "train.batch_size": 16}
    ),
}


@pytest.fixture(scope="module")
def runtime():
    for package in ("torch", "onnxscript", "onnxruntime"):
        module = pytest.importorskip(package, reason="the export tests need: pip install '.[export]'")
    return module


def assert_predicts_the_same(runtime, run, file, images):
    trained, session = mg.train.load_run(run), runtime.InferenceSession(file.read_bytes())
    (given,), (result,) = session.get_inputs(), session.get_outputs()
    assert (given.name, given.type, given.shape) == ("images", "tensor(uint8)", ["N", *images.shape[1:]])
    assert (result.name, result.shape) == ("probabilities", ["N", len(trained.classes)])
    assert json.loads(session.get_modelmeta().custom_metadata_map["classes"]) == list(trained.classes)
    flat = [np.full_like(images[:1], value) for value in (0, 77, 255)]
    for batch in (images[:0], images[:1], images[:2], np.concatenate([images[:20], *flat])):
        expected = trained.predict(batch)
        np.testing.assert_allclose(session.run(None, {"images": batch})[0], expected, rtol=0, atol=1e-4)
    assert np.ptp(expected, axis=0).max() > 0.01  # a model that ignores its input would prove nothing


@pytest.mark.parametrize("name", RECIPES)
def test_a_run_of_each_kind(runtime, name, rng, tmp_path):
    labels = rng.integers(3, size=100)
    images = rng.integers(150, size=(100, 3, 9, 12), dtype=np.uint8)
    images[np.arange(100), labels] += 100
    data = mg.data.from_arrays(images, labels, classes=CLASSES)
    mg.train.run_recipe(RECIPES[name]().updated(SMALL), data, tmp_path / "run", progress=False)
    mg.export.to_onnx(tmp_path / "run", tmp_path / "model.onnx")
    assert_predicts_the_same(runtime, tmp_path / "run", tmp_path / "model.onnx", images)


@pytest.fixture(scope="module")
def released(runtime, tmp_path_factory):
    """A released run's file, and the command that wrote it."""
    file = tmp_path_factory.mktemp("export") / "new" / "model.onnx"
    command = [sys.executable, "-m", "minigrad", "export", FINISHED, "--out", file]
    return file, subprocess.run(command, capture_output=True, text=True)


def test_the_command_writes_one_file_without_paths_and_says_only_its_name(runtime, released):
    file, done = released
    assert (done.returncode, done.stdout, done.stderr) == (0, f"{file}\n", "")
    assert list(file.parent.iterdir()) == [file] and b".py" not in file.read_bytes()
    assert_predicts_the_same(runtime, FINISHED, file, mg.data.load("sample").test.inputs)


def test_an_export_replaces_an_earlier_one_and_no_other_network(released, tmp_path):
    import onnx

    model = onnx.load(released[0])
    model.producer_name = "pytorch"  # as version 2 has it
    onnx.save(model, file := tmp_path / "model.onnx")
    mg.export.to_onnx(FINISHED, file)
    assert onnx.load(file).producer_name == "minigrad"
    model.ClearField("metadata_props")
    onnx.save(model, file)
    with pytest.raises(ValueError, match="so it stays"):
        mg.export.to_onnx(FINISHED, file)


def test_the_examples_in_the_manual_run(released, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(released[0], tmp_path)
    page, names = (Path(__file__).parents[2] / "docs" / "export.md").read_text("utf-8"), {}
    exec("\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), names)
    assert names["probabilities"].shape == (3, len(names["classes"]))


@pytest.mark.parametrize(
    ("run", "out", "words"),
    [
        ("nowhere", "model.onnx", "nowhere"),
        ("interrupted", "model.onnx", "has not finished"),
        ("finished", ".", "is a folder"),
        ("finished", "finished/model.safetensors", "so it stays"),
    ],
)
def test_a_mistake_gets_one_line_and_changes_nothing(runtime, run, out, words, tmp_path, monkeypatch, capsys):
    def files():
        return {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}

    monkeypatch.chdir(shutil.copytree(FINISHED.parent, tmp_path / "runs"))
    before = files()
    assert main(["export", run, "--out", out]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert words in line and files() == before


def test_a_run_that_no_file_can_hold_is_refused(runtime, tmp_path, monkeypatch):
    monkeypatch.setattr("minigrad.export.onnx_file._MOST_BYTES", 100)
    with pytest.raises(ValueError, match="2 GB"):
        mg.export.to_onnx(FINISHED, tmp_path / "model.onnx")


def test_a_missing_extra_gets_one_line(tmp_path, monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "onnxscript", None)
    assert main(["export", str(FINISHED), "--out", str(tmp_path / "model.onnx")]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert 'pip install ".[export]"' in line


def test_a_name_that_promises_a_pytorch_file_is_refused(tmp_path, capsys):
    assert main(["export", str(FINISHED), "--out", str(tmp_path / "model.pt")]) == 2
    assert "to_torch" in capsys.readouterr().err and not list(tmp_path.iterdir())

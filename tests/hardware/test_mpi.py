"""Two ranks on this machine, under mpiexec."""

import json
import os
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
import pytest

import minigrad as mg
from minigrad import cli
from minigrad.core.threads import cores
from minigrad.storage.files import Folder
from minigrad.storage.tensor_files import load_tensors
from tests.helpers import TINY_FLAGS

ROOT = Path(__file__).parents[2]
MPIEXEC = shutil.which("mpiexec", path=str(Path(sys.executable).parent)) or shutil.which("mpiexec")
pytestmark = pytest.mark.skipif(not MPIEXEC, reason="needs mpiexec: pip install mpi4py mpich")

TRAIN = ["train", *TINY_FLAGS, "--set=train.optimizer=sgd", "--set=train.weight_decay=0"]
EXACT = [*TRAIN, "--set=model.batch_norm=false", "--set=model.dense_dropout=0"]
REPRODUCE = ["reproduce", "cifar-relu-npf-dropout", "cifar-two-stage-dropout", "mnist-mlp-npf", "--seeds=2"]
REPRODUCE += ["--mnist=sample", "--cifar10=sample", "--epochs=2", "--set=train.epochs=1"]
REPRODUCE += ["--set=data.limit=100", "--set=model.hidden=8", "--set=data.preprocess=minmax"]


def mpiexec(*arguments, before="", ranks=2):
    """`minigrad ARGUMENTS` on every rank, after the Python in `before`. A hang fails the test."""
    script = (
        f"import os, sys\nimport minigrad.cli\nRANK = int(os.environ['PMI_RANK'])\n{textwrap.dedent(before)}"
    )
    script += "\nsys.exit(minigrad.cli.main())" * bool(arguments)
    environment = {key: value for key, value in os.environ.items() if not key.endswith("_NUM_THREADS")}
    command = [MPIEXEC, "-n", str(ranks), sys.executable, "-c", script, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=240, env=environment, cwd=ROOT)


def weights(folder):
    return load_tensors(folder / "model.safetensors")[0]


def metrics(file):
    return json.loads(file.read_text("utf-8"))


# 108 examples: the last batch has 12, 13 (shared as 6 and 7), or 3 (one rank sits it out)
@pytest.mark.parametrize(("batch_size", "ranks"), [(32, 2), (19, 2), (35, 2), (26, 3)])
def test_ranks_match_one_process_through_both_stages(batch_size, ranks, tmp_path):
    flags = [*EXACT, f"--set=train.batch_size={batch_size}"]
    assert cli.main([*flags, "--out", str(tmp_path / "one")]) == 0
    result = mpiexec(*flags, "--out", tmp_path / "many", ranks=ranks)
    assert result.returncode == 0, result.stderr
    assert result.stdout.count("Test error") == 1
    for name, value in weights(tmp_path / "one").items():
        np.testing.assert_allclose(weights(tmp_path / "many")[name], value, rtol=1e-4, atol=1e-5)
    one, many = (metrics(tmp_path / name / "metrics.json") for name in ("one", "many"))
    for key in ("train_loss", "train_error", "validation_loss", "test_error"):
        assert [e[key] for e in many["history"]] == pytest.approx([e[key] for e in one["history"]], rel=1e-5)
    assert many["threads"] == max(1, len(cores()) // ranks)


def test_only_rank_zero_writes(tmp_path):
    elsewhere = f"os.chdir({str(tmp_path)!r}); os.mkdir(str(RANK)); os.chdir(str(RANK))"
    assert mpiexec(*TRAIN, before=elsewhere).returncode == 0
    assert (tmp_path / "0/runs/default-1/activations.png").exists() and not list((tmp_path / "1").iterdir())


def test_fit_keeps_ranks_together_with_other_starts_dropout_and_batch_norm():
    program = """
        import minigrad as mg, numpy as np
        from minigrad import nn
        ranks = mg.ranks.join()
        mg.manual_seed(RANK)
        model = nn.Sequential(nn.Dropout(), nn.Linear(6, 8), nn.BatchNorm1d(8), nn.KAF(8), nn.Linear(8, 2))
        model.unused, masks = nn.Parameter(np.ones(2, np.float32)), []
        def watch(x, forward=model[1].forward):
            masks.extend([(x.numpy() == 0).tolist()] * model.training)
            return forward(x)
        model[1].forward = watch
        optimizer = mg.optim.AdamW(model.parameters())
        mg.train.fit(model, mg.stability.guyon(100, 20), optimizer, 2, batch_size=16, ranks=ranks)
        first, second = ranks.gather([value.numpy().tobytes() for value in model.state_dict().values()])
        assert first == second and model.unused.tolist() == [1, 1]
        first, second = ranks.gather(masks[0])
        assert first != second
    """
    result = mpiexec(before=program)
    assert result.returncode == 0, result.stderr


def failing_at(step, how):
    return f"""
        from minigrad.optim import Optimizer
        steps, take_step = iter(range(10**6)), Optimizer.step
        def step(self):
            if RANK == 1 and next(steps) == {step}:
                {how}
            take_step(self)
        Optimizer.step = step
    """


@pytest.mark.parametrize(
    ("how", "message"),
    [
        ("raise minigrad.guards.arguments.UsageError('bad luck')", "minigrad, rank 1: bad luck"),
        ("1 / 0", "ZeroDivisionError"),
    ],
)
def test_an_error_on_one_rank_ends_all(how, message, tmp_path):
    result = mpiexec(*TRAIN, "--out", tmp_path, before=failing_at(5, how))
    assert result.returncode != 0 and message in result.stderr


def test_a_run_resumes_to_the_same_bits_after_a_rank_is_killed(tmp_path):
    assert mpiexec(*TRAIN, "--out", tmp_path / "whole").returncode == 0
    assert mpiexec(
        *TRAIN, "--out", tmp_path / "cut", before=failing_at(13, "os.kill(os.getpid(), 9)")
    ).returncode
    assert not metrics(tmp_path / "cut" / "metrics.json")["finished"]
    assert mpiexec("train", "--resume", "--out", tmp_path / "cut").returncode == 0
    assert len({(tmp_path / name / "model.safetensors").read_bytes() for name in ("whole", "cut")}) == 1


@pytest.mark.parametrize(
    ("flags", "code", "message"),
    [(["--data=nowhere"], 2, "no such file"), (["--set=train.lr=1e30", "--set=train.max_norm=0"], 1, "NaN")],
)
def test_what_all_ranks_meet_is_said_once(flags, code, message, tmp_path):
    result = mpiexec(*EXACT, *flags, "--quiet", "--out", tmp_path)
    assert result.returncode == code and result.stderr.count("\n") == 1 and message in result.stderr


def test_a_taken_folder_stops_all_ranks(tmp_path):
    Folder(tmp_path).write(tmp_path / "recipe.toml", b"seed = 1")
    result = mpiexec(*TRAIN, "--out", tmp_path)
    assert result.returncode == 2 and "already holds a run" in result.stderr


def test_without_mpi4py_it_stops_and_says_so(tmp_path):
    result = mpiexec(*TRAIN, "--out", tmp_path / "run", before="sys.modules['mpi4py'] = None")
    assert (
        result.returncode == 2 and "pip install mpi4py" in result.stderr and not (tmp_path / "run").exists()
    )


def test_without_mpiexec_nothing_imports_it(tmp_path):
    script = "import sys, minigrad.cli as c; assert not c.main() and not c.main(['devices'])"
    script += "; assert 'mpi4py' not in sys.modules"
    subprocess.run([sys.executable, "-c", script, *TRAIN, "--out", tmp_path], check=True)


def test_each_rank_takes_a_gpu_of_its_own():
    program = """
        from tests.hardware import stand_in
        sys.modules["cupy"] = cupy = stand_in.make(devices=2)
        minigrad.ranks.join().use("cuda")
        assert cupy.current == RANK % 2
    """
    result = mpiexec(before=program, ranks=3)
    assert result.returncode == 0, result.stderr


def test_ranks_sum_gradients_that_are_on_a_device(tmp_path):
    with_cupy = "from tests.hardware import stand_in; sys.modules['cupy'] = stand_in.make()"
    assert cli.main([*EXACT, "--out", str(tmp_path / "one")]) == 0
    result = mpiexec(*EXACT, "--device=cuda", "--out", tmp_path / "two", before=with_cupy)
    assert result.returncode == 0, result.stderr
    for name, value in mg.train.load_run(tmp_path / "one").model.state_dict().items():
        np.testing.assert_allclose(weights(tmp_path / "two")[name], value.numpy(), rtol=1e-3, atol=1e-4)


def test_reproduce_finishes_after_a_rank_dies_and_equals_the_serial_results(tmp_path):
    assert cli.main([*REPRODUCE, "--jobs=1", "--out", str(tmp_path / "serial")]) == 0
    out = ["--out", tmp_path / "shared"]
    assert mpiexec(*REPRODUCE, *out, before=failing_at(3, "os.kill(os.getpid(), 9)")).returncode
    result = mpiexec(*REPRODUCE, *out)
    assert result.returncode == 0 and result.stdout.count("| mnist-mlp-npf ") == 1, result.stderr
    serial, shared = (
        sorted((tmp_path / name).glob("*/*/*/model.safetensors")) for name in ("serial", "shared")
    )
    assert len(serial) == 6 and [path.read_bytes() for path in serial] == [
        path.read_bytes() for path in shared
    ]

"""What a clumsy user, or an unusual machine, does to the command."""

import json
import os
import shutil
import subprocess
import sys
from types import SimpleNamespace

import pytest

from minigrad import ranks
from minigrad.cli import main
from minigrad.experiments import single_run
from minigrad.experiments.paper import reproduction
from minigrad.train.progress import Progress
from minigrad.train.run_folders.folder import RunFolder
from tests.helpers import TINY_FLAGS

TRAIN = ["train", *TINY_FLAGS, "--epochs=1,1", "--set=train.epochs=1", "--set=data.limit=30"]


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("finished")
    assert main([*TRAIN, "--out", str(folder)]) == 0
    return folder


@pytest.fixture
def run(finished, tmp_path):
    return shutil.copytree(finished, tmp_path / "run")


@pytest.fixture
def refusal(capsys, tmp_path, monkeypatch):
    """The one line that a command is refused with."""
    monkeypatch.chdir(tmp_path)

    def line(*arguments):
        assert main([str(argument) for argument in arguments]) == 2
        error = capsys.readouterr().err
        assert error.count("\n") == 1 and len(error) < 1100
        return error

    return line


@pytest.mark.parametrize("command", [["train"], ["reproduce", "mnist-mlp-npf"]])
@pytest.mark.parametrize(
    "setting",
    [
        "fourier.order=1000000",
        "kaf.boundary=1e200",
        "kaf.boundary=1e-200",
        "model.channels=8,1000000000",
        "model.kernel=100000",
        "model.padding=100000",
        "data.crop=100000",
        "data.resize=100000",
        "train.epochs=1000000000",
        "train.max_norm=1e200",
    ],
)
def test_an_absurd_setting_is_refused_before_data_is_loaded(command, setting, refusal, monkeypatch):
    monkeypatch.setattr(single_run, "load_data", None)
    monkeypatch.setattr(reproduction, "load", None)
    assert f"{setting.partition('=')[0]} must be at " in refusal(*command, "--set", setting)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["reproduce", "--seeds=1000000000"], "seeds must be at most 1,000"),
        (["reproduce", "--jobs=1000000000"], "jobs must be at most 1,000"),
        (["reproduce", "cifar-two-stage", "--epochs=" + "9" * 400], "epochs must be"),
        (["train", "--set=seed=" + "[" * 50_000], "seed must be a whole number"),
        (["train", "--data="], "no such file"),
        (["train", "--out=" + "n" * 300], "nnn"),
    ],
)
def test_an_odd_argument_gives_one_short_line(arguments, cause, refusal):
    assert cause in refusal(*arguments)


def test_plot_names_a_file_that_is_no_run(run, refusal):
    assert "is not a run folder" in refusal("plot", run / "model.safetensors")
    shutil.copy(run / "model.safetensors", run / "metrics.json")
    assert len(refusal("plot", run)) < len(str(run)) + 200


@pytest.mark.parametrize(
    "edit",
    [
        lambda metrics: metrics["history"][0].update(train_loss="low"),
        lambda metrics: metrics["history"][0].update(epoch=None),
        lambda metrics: metrics["history"].clear(),
        lambda metrics: metrics["data"].update(shape=[1, 28.5, 28]),
        lambda metrics: metrics["data"].update(classes=10),
        lambda metrics: metrics.update(threads=float("inf")),
    ],
)
def test_edited_metrics_are_named(edit, run, refusal):
    edit(metrics := json.loads((run / "metrics.json").read_bytes()))
    (run / "metrics.json").write_text(json.dumps(metrics), "utf-8")
    assert "metrics.json: is damaged" in refusal("plot", run)


def test_resume_takes_the_recipe_of_an_interrupted_overwrite(run, monkeypatch, capsys):
    def interrupt(*arguments):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(Progress, "step", interrupt)
        assert main([*TRAIN, "--seed=7", "--out", str(run), "--overwrite"]) == 130
    assert RunFolder(run).load_recipe().seed == 0
    assert main(["train", "--out", str(run), "--resume"]) == 0
    assert RunFolder(run).load_recipe().seed == 7 and "replaces the earlier run" in capsys.readouterr().out


@pytest.mark.parametrize("terminal", [False, True])
def test_only_a_terminal_gets_a_progress_bar(terminal, tmp_path, monkeypatch, capsys):
    monkeypatch.delitem(sys.modules, "ipykernel", raising=False)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: terminal)
    assert main([*TRAIN, "--out", str(tmp_path)]) == 0
    out, err = capsys.readouterr()
    assert "epoch 1/1" in out and ("%|" in err) == terminal


@pytest.mark.skipif(os.name != "posix", reason="Windows reports a closed pipe in another way")
def test_a_closed_pipe_ends_the_command_quietly(tmp_path):
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "minigrad", "lessons", tmp_path]
    result = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (result.returncode, result.stderr) == (1, b"")


@pytest.mark.parametrize("mpi4py", [None, SimpleNamespace(MPI=SimpleNamespace(COMM_WORLD=ranks.ALONE))])
def test_the_tasks_of_srun_without_mpi_do_not_all_lead(mpi4py, refusal, monkeypatch):
    monkeypatch.setitem(sys.modules, "mpi4py", mpi4py)
    monkeypatch.setenv("SLURM_STEP_NUM_TASKS", "4")
    assert "srun needs --mpi" in refusal("train")


@pytest.mark.parametrize(
    "variables",
    [
        {"SLURM_NTASKS": "4", "SLURM_PROCID": "0"},  # a batch script
        {"SLURM_NTASKS": "4", "SLURM_STEP_NUM_TASKS": "1"},  # srun -n 1
        {"SLURM_STEP_NUM_TASKS": "4", "SLURM_PTY_PORT": "1"},  # srun -n 4 --pty bash
    ],
)
def test_one_process_in_an_allocation_works_alone(variables, monkeypatch):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    assert ranks.join() is ranks.ALONE

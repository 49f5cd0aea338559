import json
import os
import signal
import subprocess
import sys
import time

import numpy as np
import pytest

import minigrad as mg
from minigrad import cli, nn
from minigrad.experiments import reproduce, workers
from minigrad.experiments.paper import results
from minigrad.experiments.paper.rows import ROWS, recipe_at, select
from minigrad.train import load_recipe
from minigrad.train.recipes import build
from minigrad.train.recipes.recipe import built_in_recipes
from minigrad.train.recipes.settings import flattened
from minigrad.train.run_folders.folder import RunFolder
from tests.helpers import outcome

SMALL = {"data.limit": 100, "data.preprocess": "minmax", "model.hidden": [8, 8], "train.epochs": 2}
NARROW = {"model.channels": [3, 3, 3], "model.kernel": 3, "data.resize": 16}  # for the CIFAR rows
FLAGS = ["--data=sample", *(f"--set={key}={value}" for key, value in SMALL.items())]


def rerun(rows, out, settings=None, **options):
    options = {"seeds": 1, "data": "sample", "progress": False} | options
    return reproduce(rows, out=out, settings=SMALL | (settings or {}), **options)


def test_every_row_is_a_recipe_and_twenty_are_the_papers():
    others = {"default", "table", "additive", "cifar-fast", "cifar-94", "cifar-paper"}
    assert set(ROWS) == set(built_in_recipes()) - others
    assert len(select([], "paper")) == 20 and len(select([], "laptop")) == len(ROWS)
    assert [row.name for row in select(["cifar-one-stage-dropout"], "paper")] == ["cifar-one-stage-dropout"]
    assert {row.data for row in select(["mnist"], "laptop")} == {"mnist"}


@pytest.mark.parametrize("row", select([], "paper"), ids=lambda row: row.name)
def test_a_recipe_is_what_its_name_and_the_paper_say(row):
    recipe, words = load_recipe(row.name), row.name.removesuffix("-dropout").split("-")
    model, kinds = recipe.model, {"npf": "fourier", "npfc": "fourier", "stage": "fourier", "two": "relu"}
    sizes = {"mlp": ((), 3, 250, 2), "cnn": ((32, 64), 3, 250, 2)}.get(words[1], ((96, 128, 256), 2, 125, 4))
    assert (model.channels, len(model.hidden), recipe.train.batch_size, recipe.train.max_norm) == sizes
    assert set(model.hidden) == {2048} and not (model.batch_norm or recipe.data.crop or recipe.data.flip)
    conv, dense = [word for word in words[1:] * 2 if word not in ("mlp", "cnn")][:2]
    assert model.dense_activation == kinds.get(dense, dense)
    if model.channels:
        assert (model.conv_activation, model.sharing == "unit") == (kinds.get(conv, conv), conv == "npf")
    assert (model.input_dropout > 0) == (model.dense_dropout == (0.5,)) == row.name.endswith("dropout")
    epochs = " + ".join(str(count) for count in (recipe.train.epochs, recipe.stage2.epochs) if count)
    assert row.epochs in ("", epochs) and (not recipe.stage2.epochs or recipe.stage2.hand_over == "tanh")


@pytest.mark.parametrize("row", ROWS.values(), ids=lambda row: row.name)
def test_the_laptop_rule_changes_sizes_alone_and_the_network_builds(row):
    paper, laptop = flattened(recipe_at(row, "paper")), recipe_at(row, "laptop")
    changed = {key for key, value in flattened(laptop).items() if value != paper[key]}
    assert changed <= {
        "model.channels",
        "model.hidden",
        "data.limit",
        "train.batch_size",
        "train.epochs",
        "stage2.epochs",
    }
    assert laptop.train.epochs + laptop.stage2.epochs == (15 if row.long or paper["stage2.epochs"] else 10)
    assert isinstance(build.build_model(laptop, (3, 32, 32), 10)[-1], nn.Linear)


def test_a_total_of_epochs_is_shared_between_the_stages():
    recipes = [
        recipe_at(ROWS[name], "paper", 51) for name in ("cifar-relu-dropout", "cifar-two-stage-dropout")
    ]
    assert [(r.train.epochs, r.stage2.epochs) for r in recipes] == [(51, 0), (35, 16)]


def test_the_command_estimates_then_prints_the_table_and_draws_the_figures(tmp_path, capsys):
    command = [
        "reproduce",
        "cifar-relu",
        "cifar-two-stage",
        "--seeds=2",
        "--jobs=1",
        "--out",
        str(tmp_path),
        *FLAGS,
    ]
    command += ["--set=stage2.epochs=1", *(f"--set={key}={value}" for key, value in NARROW.items())]
    assert cli.main([*command, "--estimate"]) == 0 and not list(tmp_path.iterdir())
    assert capsys.readouterr().out.startswith("0 of 4 runs are done; 4 to go, 1 at a time, in about")
    assert cli.main(command) == 0
    runs = results.read(results.stored(tmp_path / "laptop")["cifar-two-stage"])
    line = next(line for line in capsys.readouterr().out.splitlines() if line.startswith("| cifar-two-stage"))
    first, second = (run["test_error"] for run in runs)
    expected = [
        f"{(first + second) / 2:.2f} ± {abs(first - second) / 2**0.5:.2f}",
        f"{min(first, second):.2f}",
    ]
    cells = [cell.strip() for cell in line.split("|")[1:-1]]
    assert cells[2:4] == expected and cells[6:10] == ["18.79", "18.26", "2 + 1", "60 + 61"]
    assert [run["seed"] for run in runs] == [0, 1] and str(tmp_path) not in json.dumps(runs)
    assert sorted(path.stem for path in tmp_path.glob("laptop/*.png")) == [
        "figure-1",
        "figure-2a",
        "figure-2b",
    ]

    stamps = {path: path.stat().st_mtime_ns for path in tmp_path.glob("laptop/*/**/*")}
    assert cli.main(command) == 0 and capsys.readouterr().out.startswith("4 of 4 runs are done; 0 to go.")
    assert stamps == {path: path.stat().st_mtime_ns for path in stamps}


def test_a_borrowed_first_stage_gives_the_bits_of_a_whole_run(tmp_path, monkeypatch):
    rows, saves, save = ["cifar-relu-npf-dropout", "cifar-two-stage-dropout"], [], RunFolder.save
    rerun(rows[1:], tmp_path / "whole", NARROW)
    monkeypatch.setattr(RunFolder, "save", lambda *args, **kwargs: (saves.append(1), save(*args, **kwargs)))
    rerun(rows, tmp_path / "shared", NARROW)
    assert len(saves) == (1 + 2 + 1) + (1 + 5 + 1)  # on entering, each epoch, the end
    assert outcome(tmp_path / "whole/laptop" / rows[1] / "seed-0") == outcome(
        tmp_path / "shared/laptop" / rows[1] / "seed-0"
    )


@pytest.mark.skipif(os.name != "posix", reason="sends SIGKILL")
def test_after_a_kill_the_same_command_ends_with_the_serial_results(tmp_path):
    flags = ["reproduce", "mnist-mlp-npf-dropout", "--seeds=2", *FLAGS, "--set=train.epochs=12", "--quiet"]
    command = [sys.executable, "-m", "minigrad", *flags, "--jobs=2", "--out", tmp_path / "cut"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        while process.poll() is None and not list(tmp_path.glob("cut/*/*/*/metrics.json")):
            time.sleep(0.01)
        process.send_signal(signal.SIGKILL)
        process.communicate(timeout=60)  # returns once the workers, which share its output, have gone too
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    assert cli.main([*flags, "--jobs=1", "--out", str(tmp_path / "serial")]) == 0
    for seed in ("seed-0", "seed-1"):
        cut, serial = (
            outcome(tmp_path / name / "laptop/mnist-mlp-npf-dropout" / seed) for name in ("cut", "serial")
        )
        assert cut == serial


def test_results_of_other_settings_or_data_are_never_mixed_in(tmp_path):
    rerun(["mnist-mlp-relu"], tmp_path)
    with pytest.raises(ValueError, match="seed-0.json: .*train.epochs was 2 and is now 3"):
        rerun(["mnist-mlp-relu"], tmp_path, {"train.epochs": 3})
    digits = mg.data.load("sample").train[:200]
    np.savez(tmp_path / "few.npz", images=digits.images, labels=digits.labels)
    with pytest.raises(ValueError, match="the data differs"), pytest.warns(UserWarning):
        rerun(["mnist-mlp-relu"], tmp_path, data=tmp_path / "few.npz")


def test_a_run_that_diverges_stops_no_other(tmp_path):
    wild = {"train.optimizer": "sgd", "train.lr": 1e9, "train.max_norm": 0, "model.hidden": [64] * 3}
    with pytest.raises(mg.train.TrainingDiverged, match="1 of the runs.*mnist-mlp-relu, seed 0"):
        rerun(["mnist-mlp-relu", "mnist-mlp-tanh"], tmp_path, wild)
    assert list(results.stored(tmp_path / "laptop")) == ["mnist-mlp-tanh"]


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["mnist-mlp-rellu"], "did you mean mnist-mlp-relu"),
        (["--seeds=0"], "seeds must be"),
        (["--data=sample"], "both data sets"),
        (["--data=sample", "--mnist=sample"], "either --data"),
        (["cifar-two-stage", "--epochs=1"], "each stage"),
        (["mnist", "--set=seed=4"], "--seeds"),
        (["mnist", "--mnist=nowhere"], "nowhere: no such file"),
    ],
)
def test_a_mistake_is_one_line(flags, cause, tmp_path, capsys):
    assert cli.main(["reproduce", *flags, "--out", str(tmp_path)]) == 2
    assert cause in (error := capsys.readouterr().err) and error.count("\n") == 1


def test_tasks_are_dealt_out_evenly():
    assert workers.shares([5, 1, 3, 3, 2], 2) == [[0, 4], [1, 2, 3]]
    assert workers.shares([0, 0], 3) == [[0], [1], []]

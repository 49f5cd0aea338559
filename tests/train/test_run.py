import errno
import json
import os
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from threadpoolctl import threadpool_limits

import minigrad as mg
from minigrad import nn
from minigrad.core import threads
from minigrad.storage.tensor_files import load_tensors, save_tensors
from minigrad.train import load_run, run_recipe
from minigrad.train.run_folders.folder import RunFolder
from tests.helpers import outcome, tiny_recipe

DATA = mg.data.load("sample")
RECIPE = tiny_recipe(model__batch_norm=True)
FILES = [
    "recipe.toml",
    "metrics.json",
    *(f"{name}.safetensors" for name in ("model", "checkpoint", "shapes", "preprocessing")),
]


def run(folder, recipe=RECIPE, data=DATA, **options):
    return run_recipe(recipe, data, folder, progress=False, **options)


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    folder = tmp_path_factory.mktemp("unbroken")
    run(folder)
    return folder


@pytest.fixture
def finished(unbroken, tmp_path):
    return shutil.copytree(unbroken, tmp_path / "run")


def fail_at_write(monkeypatch, number, error, function="replace"):
    """Let `number` files be written, and fail in the next."""
    real, calls = getattr(os, function), iter(range(number))

    def failing(*args):
        if next(calls, None) is None:
            monkeypatch.setattr(os, function, real)
            raise error
        real(*args)

    monkeypatch.setattr(os, function, failing)


def test_the_metrics_describe_the_saved_model(unbroken):
    metrics, trained = json.loads((unbroken / "metrics.json").read_text("utf-8")), load_run(unbroken)
    test = DATA.test.divide(0.12)[1]
    assert metrics["test_error"] == pytest.approx(
        100 * (trained.predict(test.images).argmax(1) != test.labels).mean()
    )
    assert metrics["lowest_test_error"] == min(epoch["test_error"] for epoch in metrics["history"])
    assert metrics["validation_error"] == min(
        e["validation_error"] for e in metrics["history"] if e["stage"] == 2
    )
    assert (metrics["data"]["name"], metrics["data"]["sha256"]) == ("sample", DATA.fingerprint())
    assert RunFolder(unbroken).load_recipe() == RECIPE
    assert [layer.epochs.tolist() for layer in RunFolder(unbroken).load_shapes()] == [
        [2, 3, 4],
        [0, 1, 2, 3, 4],
    ]


def test_preprocessing_is_fitted_on_the_training_part_alone(unbroken):
    train = DATA.train.divide(120 / 4000)[1].divide(0.1)[0]
    assert load_run(unbroken).preprocess.offset[0, 0, 0] == pytest.approx(train.images.mean(), rel=1e-6)


def test_the_seed_alone_decides_the_bits(unbroken, tmp_path):
    mg.manual_seed(99)
    run(tmp_path / "same")
    run(tmp_path / "other", RECIPE.updated({"seed": 1}))
    assert outcome(tmp_path / "same") == outcome(unbroken) != outcome(tmp_path / "other")


@pytest.mark.parametrize("writes", range(24))  # 3 at each of 6 checkpoints, 2 more at the first, 4 at the end
def test_resuming_after_any_write_ends_on_the_same_bits(writes, unbroken, tmp_path, monkeypatch):
    fail_at_write(monkeypatch, writes, KeyboardInterrupt)
    with pytest.raises(KeyboardInterrupt):
        run(tmp_path)
    run(tmp_path, resume=True)
    assert outcome(tmp_path) == outcome(unbroken)


@pytest.mark.parametrize(
    "changes",
    [
        {
            "train.optimizer": "sgd",
            "stage2.train": "activations",
            "stage2.activation": "kaf",
            "data.flip": True,
        },
        {
            "train.patience": 1,
            "train.epochs": 30,
            "train.lr": 0.2,
            "stage2.hand_over": "tanh",
            "model.sharing": "unit",
        },
        {
            "stage2.activation": "keep",
            "data.preprocess": "gcn-zca",
            "model.channels": [],
            "data.validation": 0,
        },
    ],
)
def test_a_run_broken_again_and_again_ends_on_the_same_bits(changes, tmp_path, monkeypatch):
    recipe = RECIPE.updated(changes)
    assert len(run(tmp_path / "whole", recipe)["history"]) < 30
    for _ in range(40):
        fail_at_write(monkeypatch, 4, KeyboardInterrupt)
        try:
            run(tmp_path / "broken", recipe, resume=True)
            break
        except KeyboardInterrupt:
            continue
    assert outcome(tmp_path / "broken") == outcome(tmp_path / "whole")


def test_a_full_disk_keeps_the_last_checkpoint(unbroken, tmp_path, monkeypatch):
    fail_at_write(monkeypatch, 15, OSError(errno.ENOSPC, "No space left on device"), "fsync")
    with pytest.raises(OSError, match="No space.*checkpoint"):
        run(tmp_path)
    assert len(RunFolder(tmp_path).load().metrics.stages[0]) == 1 and not list(tmp_path.glob("*.partial"))
    run(tmp_path, resume=True)
    assert outcome(tmp_path) == outcome(unbroken)


@pytest.mark.parametrize("name", FILES)
def test_resuming_a_finished_run_writes_what_is_missing(name, finished, unbroken):
    (finished / name).unlink()
    run(finished, resume=True)
    assert outcome(finished) == outcome(unbroken) and (finished / name).exists()
    assert (finished / "metrics.json").read_bytes() == (unbroken / "metrics.json").read_bytes()


@pytest.mark.skipif(not threads._blas(), reason="threadpoolctl cannot steer this BLAS")
def test_resuming_restores_the_thread_count(tmp_path, monkeypatch):
    fail_at_write(monkeypatch, 6, KeyboardInterrupt)
    with threadpool_limits(3), pytest.raises(KeyboardInterrupt):
        run(tmp_path)
    seen, step = set(), mg.optim.Optimizer.step
    monkeypatch.setattr(
        mg.optim.Optimizer, "step", lambda self: (seen.add(threads.thread_count()), step(self))
    )
    with threadpool_limits(1):
        assert run(tmp_path, resume=True)["threads"] == 3
        assert seen == {3} and threads.thread_count() == 1


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({}, "already holds a run"),
        ({"resume": True, "recipe": RECIPE.updated({"train.lr": 0.5})}, "train.lr was 0.01 and is now 0.5"),
        (
            {"resume": True, "data": replace(DATA, train=DATA.train[1:], name="mine")},
            "other data.*'sample'.*'mine'",
        ),
        ({"overwrite": True, "recipe": RECIPE.updated({"model.channels": [2] * 4})}, "too small"),
        (
            {"overwrite": True, "recipe": RECIPE.updated({"model.conv_activation": "kaf"})},
            "no fixed activation",
        ),
        ({"overwrite": True, "recipe": RECIPE.updated({"model.dense_dropout": [0.1, 0.2]})}, "dense_dropout"),
        (
            {
                "overwrite": True,
                "recipe": RECIPE.updated({"model.dense_activation": "relu", "fourier.tail": 5}),
            },
            "tail",
        ),
    ],
)
def test_a_refusal_leaves_the_earlier_run_as_it_was(options, cause, finished, unbroken):
    with pytest.raises(ValueError, match=cause):
        run(finished, **options)
    assert all((finished / name).read_bytes() == (unbroken / name).read_bytes() for name in FILES)


def test_overwriting_removes_only_the_runs_own_files(finished):
    (finished / "notes.txt").write_bytes(b"mine")
    RunFolder(finished).write(finished / "training.pdf", b"stale")
    assert run(finished, RECIPE.updated({"seed": 5}), overwrite=True)["seed"] == 5
    assert (finished / "notes.txt").exists() and not (finished / "training.pdf").exists()


def test_two_runs_cannot_write_one_folder(finished):
    with RunFolder(finished).locked(), pytest.raises(ValueError, match="another run"):
        run(finished, overwrite=True)


def test_divergence_keeps_a_checkpoint_that_is_finite(tmp_path):
    with pytest.raises(mg.train.TrainingDiverged, match="checkpoint is kept"):
        run(tmp_path, tiny_recipe(train__lr=1e30, train__max_norm=0, train__activation_max_norm=0))
    assert all(
        np.isfinite(array).all() for array in load_tensors(tmp_path / "checkpoint.safetensors")[0].values()
    )


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("fault", ["cut", "newer"])
def test_a_damaged_or_newer_file_is_refused_by_name(name, fault, finished):
    content = (finished / name).read_bytes()
    for version in (b'"format_version":"', b'"format_version": ', b"format_version = "):
        content = content.replace(version + b"4", version + b"5")
    (finished / name).write_bytes(content if fault == "newer" else (finished / name).read_bytes()[:25])
    folder = RunFolder(finished)
    with pytest.raises(ValueError, match=f"{name}: .*{'newer minigrad' * (fault == 'newer')}"):
        load_run(finished), folder.load(), folder.load_shapes(), folder.load_recipe()


def test_a_permuted_array_is_saved_by_its_values(tmp_path):
    arrays = {"t": np.arange(6.0).reshape(2, 3).T, "strided": np.arange(9)[::-2], "scalar": np.array(3)}
    save_tensors(tmp_path / "a", arrays)
    assert {k: v.tolist() for k, v in load_tensors(tmp_path / "a")[0].items()} == {
        k: v.tolist() for k, v in arrays.items()
    }


def test_weights_move_to_and_from_pytorch(torch, tmp_path):
    import safetensors.torch

    def network(nn):
        return nn.Sequential(
            nn.Conv2d(2, 3, 3), nn.BatchNorm2d(3), nn.ReLU(), nn.MaxPool2d(2), nn.Flatten(), nn.Linear(18, 4)
        )

    def agree(ours, theirs):
        np.testing.assert_allclose(
            ours.eval()(x).numpy(), theirs.eval()(torch.tensor(x.numpy())).detach(), atol=1e-5
        )

    x, path = mg.randn(5, 2, 6, 8), tmp_path / "weights.safetensors"
    ours, theirs = network(nn), network(torch.nn)
    ours(x)
    mg.train.save_weights(ours, path)
    theirs.load_state_dict(safetensors.torch.load_file(path))
    agree(ours, theirs)
    theirs = network(torch.nn)
    safetensors.torch.save_file(theirs.state_dict(), tmp_path / "theirs.safetensors")
    mg.train.load_weights(ours, tmp_path / "theirs.safetensors")
    agree(ours, theirs)


def test_a_valid_file_of_another_kind_is_named_with_its_way_in(torch, tmp_path):
    import safetensors.torch

    safetensors.torch.save_file({"weight": torch.ones(2, dtype=torch.bfloat16)}, tmp_path / "half")
    torch.save({"weight": torch.ones(2)}, tmp_path / "new")
    torch.save({"weight": torch.ones(2)}, tmp_path / "old", _use_new_zipfile_serialization=False)
    for name, kind in [("half", "bfloat16"), ("new", r"\.pt"), ("old", r"\.pt")]:
        with pytest.raises(ValueError, match=f"{kind}.*save_file") as caught:
            load_tensors(tmp_path / name)
        assert "damaged" not in caught.value.args[0].replace(str(tmp_path), "")


RELEASED = Path(__file__).parents[1] / "fixtures" / "format-1"


def test_a_finished_run_of_format_1_opens_whole(tmp_path):
    folder = shutil.copytree(RELEASED / "finished", tmp_path / "run")
    trained, stored = load_run(folder), json.loads((folder / "metrics.json").read_text("utf-8"))
    expected = json.loads((RELEASED / "probabilities.json").read_text("utf-8"))
    np.testing.assert_allclose(trained.predict(DATA.test.images[:4]), expected, atol=1e-4)
    assert RunFolder(folder).load_recipe() == trained.recipe
    assert run(folder, trained.recipe, resume=True)["history"] == stored["history"]
    assert len(mg.viz.activations(folder).axes) == 6


def test_an_interrupted_run_of_format_1_resumes(tmp_path):
    folder = shutil.copytree(RELEASED / "interrupted", tmp_path / "run")
    resumed = run(folder, RunFolder(folder).load_recipe(), resume=True)
    stored = json.loads((RELEASED / "finished" / "metrics.json").read_text("utf-8"))
    assert resumed["history"][-1]["train_loss"] == pytest.approx(
        stored["history"][-1]["train_loss"], rel=1e-3
    )

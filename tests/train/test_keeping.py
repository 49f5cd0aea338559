"""A run folder keeps what the user had, at a cost that does not grow with the epochs."""

import errno
import os
import shutil
from pathlib import Path

import numpy as np
import pytest

import minigrad as mg
from minigrad.storage import files
from minigrad.storage.tensor_files import load_tensors, save_tensors
from minigrad.train import load_run, run_recipe
from minigrad.train.history import Epoch, History
from minigrad.train.run_folders import run as running
from minigrad.train.run_folders.folder import RunFolder
from tests.helpers import outcome, tiny_recipe

DATA = mg.data.load("sample")
OLD = tiny_recipe(model__channels=[], data__limit=30, train__epochs=1, stage2__epochs=0)
NEW = OLD.updated({"seed": 1, "model.hidden": [5]})
WRITES, MOVES = 12, 6  # of the new run: 5 on entering, 3 after its epoch and 4 at the end


def run(folder, recipe=OLD, **options):
    return run_recipe(recipe, DATA, folder, progress=False, **options)


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    root = tmp_path_factory.mktemp("runs")
    run(root / "old"), run(root / "new", NEW)
    return root


@pytest.fixture
def old(runs, tmp_path):
    return shutil.copytree(runs / "old", tmp_path / "run")


def fail_from(monkeypatch, function, number, error):
    real, calls = getattr(os, function), iter(range(number))

    def failing(*args):
        if next(calls, None) is None:
            raise error
        real(*args)

    monkeypatch.setattr(os, function, failing)


@pytest.mark.parametrize("writes", range(0, 2 * WRITES, 3))  # each syncs the list, then its file
def test_overwriting_on_a_full_disk_keeps_the_old_run(writes, old, runs, monkeypatch):
    fail_from(monkeypatch, "fsync", writes, OSError(errno.ENOSPC, "No space left on device"))
    with pytest.raises(OSError, match="No space"):
        run(old, NEW, overwrite=True)
    assert load_run(old).recipe == OLD and outcome(old) == outcome(runs / "old")


@pytest.mark.parametrize("renames", range(1, WRITES + MOVES))
def test_an_interrupted_overwrite_resumes_as_the_new_run(renames, old, runs, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        fail_from(patch, "replace", renames, KeyboardInterrupt)
        run(old, NEW, overwrite=True)
    with pytest.raises(ValueError, match="already holds a run"):
        run(old, NEW)
    run(old, NEW, resume=True)
    assert outcome(old) == outcome(runs / "new") and not RunFolder(old).successor.path.exists()


def test_an_overwrite_that_diverges_keeps_the_old_run_and_can_be_tried_again(old, runs):
    with pytest.raises(mg.train.TrainingDiverged):
        run(old, NEW.updated({"train.lr": 1e38, "train.epochs": 5}), overwrite=True)
    assert outcome(old) == outcome(runs / "old")
    run(old, NEW, overwrite=True)
    assert outcome(old) == outcome(runs / "new")


def change_model(folder, value):
    weights, metadata = load_tensors(folder / "model.safetensors")
    weights["1.weight"] = np.full_like(weights["1.weight"], value)
    save_tensors(folder / "model.safetensors", weights, **metadata)
    return (folder / "model.safetensors").read_bytes()


def test_resuming_leaves_a_model_that_the_user_replaced(old):
    theirs = change_model(old, 0.5)
    with pytest.warns(UserWarning, match="was replaced, and stays"):
        run(old, resume=True)
    (old / "checkpoint.safetensors").unlink()
    run(old, resume=True)
    assert (old / "model.safetensors").read_bytes() == theirs


@pytest.mark.parametrize("name", ["metrics.json", "shapes.safetensors"])
def test_resuming_mends_what_follows_from_the_checkpoint(name, old, runs):
    (old / name).write_bytes(b"[damaged")
    with pytest.warns(UserWarning, match="was damaged, and is now"):
        run(old, resume=True)
    assert [file.read_bytes() for file in old.glob("*.damaged-1.*")] == [b"[damaged"]
    assert outcome(old) == outcome(runs / "old")


@pytest.mark.parametrize(
    "name", ["recipe.toml", "model.safetensors", "preprocessing.safetensors", "checkpoint.safetensors"]
)
def test_resuming_names_other_damaged_files_and_writes_them_once_deleted(name, old, runs):
    (old / name).write_bytes(b"[damaged")
    with pytest.raises(ValueError, match=name):
        run(old, resume=True)
    assert (old / name).read_bytes() == b"[damaged"
    (old / name).unlink()
    run(old, resume=True)
    assert outcome(old) == outcome(runs / "old")


def test_nan_is_never_a_prediction(old):
    with pytest.raises(ValueError, match="NaN"):
        load_run(old).predict(np.full((1, 1, 28, 28), np.nan))
    change_model(old, np.inf)
    with pytest.raises(ValueError, match="NaN"):
        load_run(old).predict(DATA.test.images[:2])
    change_model(old, np.nan)
    with pytest.raises(ValueError, match="model.safetensors: '1.weight' holds NaN"):
        load_run(old)


@pytest.mark.parametrize("code", [errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP])
def test_a_file_system_without_locks_gets_a_note(code, tmp_path, runs, monkeypatch):
    def refuse(*args):
        raise OSError(code, os.strerror(code))

    monkeypatch.setattr(pytest.importorskip("fcntl"), "flock", refuse)
    (tmp_path / ".lock").write_bytes(b"1234\nanother-node\n")  # the soft lock of a job that was killed
    with pytest.warns(UserWarning, match="no locks"):
        run(tmp_path)
    assert outcome(tmp_path) == outcome(runs / "old")


def test_the_history_that_is_written_per_epoch_does_not_grow():
    unsaved = written = 0
    for done in range(1, 10_001):
        unsaved += 1
        if running._is_due(done, unsaved, seconds_per_epoch=0.001):
            unsaved, written = 0, written + done
    assert written / done <= 100
    assert running._is_due(100, 1, 0.0) and running._is_due(5000, 1, 5.0)  # early epochs, and slow ones


@pytest.mark.parametrize("activation", ["relu", "fourier"])
def test_epochs_that_share_a_checkpoint_end_on_the_same_bits(activation, tmp_path, monkeypatch):
    recipe = OLD.updated({"train.epochs": 5, "stage2.epochs": 5, "model.dense_activation": "relu"})
    recipe = recipe.with_activation(activation)
    run(tmp_path / "each", recipe)
    monkeypatch.setattr(running, "_is_due", lambda done, unsaved, seconds: unsaved >= 3)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        fail_from(patch, "replace", 7, KeyboardInterrupt)
        run(tmp_path / "shared", recipe)
    assert len(RunFolder(tmp_path / "shared").load().metrics.stages[0]) == 3
    run(tmp_path / "shared", recipe, resume=True)
    assert outcome(tmp_path / "shared") == outcome(tmp_path / "each")


def test_finding_the_best_epoch_looks_at_new_epochs_only():
    comparisons = []

    class Counted(float):
        def __lt__(self, other):
            comparisons.append(1)
            return float(self) < float(other)

    history = History(Epoch(0, validation_loss=99.0))
    for n in range(1, 101):
        history.add(Epoch(n, validation_loss=Counted(abs(n - 40.2))), None, "lowest")
        assert history.best.epoch == min(n, 40)
    assert len(comparisons) < 100
    assert History(history.entering, history.epochs[:20]).best.epoch == 20


def check_out_with_crlf(folder):
    """As git does on Windows: it takes a file with no zero byte for text."""
    for file in folder.iterdir():
        if b"\0" not in (content := file.read_bytes()):
            file.write_bytes(content.replace(b"\n", b"\r\n"))


@pytest.mark.parametrize("flag", ["resume", "overwrite"])
def test_a_run_that_git_gave_crlf_goes_on(flag, runs, tmp_path, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        fail_from(patch, "replace", 6, KeyboardInterrupt)
        run(tmp_path)
    check_out_with_crlf(tmp_path)
    run(tmp_path, **{flag: True})
    assert outcome(tmp_path) == outcome(runs / "old")


def test_other_line_ends_are_no_edit_but_anything_else_is(tmp_path):
    folder, plain, table, edited = files.Folder(tmp_path), *(tmp_path / name for name in "abc")
    folder.write(plain, b"1\n2\n"), folder.write(table, b"1\r\n2\r\n"), folder.write(edited, b"1\n2\n")
    check_out_with_crlf(tmp_path)
    table.write_bytes(b"1\n2\n"), edited.write_bytes(b"1\r\n2\r\n\r\n")
    assert folder.owned() == [plain, table]


def hold_open(monkeypatch, name, tries):
    """As on Windows, where a file that is open can be neither renamed, replaced nor deleted."""
    refusals = iter(range(tries))

    def guarded(real):
        def call(*paths):
            if any(Path(p).name == name and os.path.exists(p) for p in paths) and next(refusals, -1) >= 0:
                raise PermissionError(errno.EACCES, "Access is denied")
            return real(*paths)

        return call

    for function in ("replace", "rename", "unlink"):
        monkeypatch.setattr(os, function, guarded(getattr(os, function)))
    monkeypatch.setattr(files.time, "sleep", lambda seconds: None)


@pytest.mark.parametrize("name", ["metrics.json", "checkpoint.safetensors", "model.safetensors"])
def test_a_brief_reader_ends_no_run(name, old, runs, monkeypatch):
    hold_open(monkeypatch, name, 4)
    run(old, NEW, overwrite=True)
    assert outcome(old) == outcome(runs / "new")


def test_a_file_that_stays_open_is_named_and_stays_whole_and_ours(tmp_path, monkeypatch):
    folder, file = files.Folder(tmp_path), tmp_path / "marks.csv"
    folder.write(file, b"first")
    hold_open(monkeypatch, file.name, 1000)
    for change in (lambda: folder.write(file, b"second"), lambda: folder.remove([file])):
        with pytest.raises(PermissionError) as caught:
            change()
        assert caught.value.filename == str(file)
    assert file.read_bytes() == b"first" and folder.owned() == [file] and not [*tmp_path.glob("*.partial")]

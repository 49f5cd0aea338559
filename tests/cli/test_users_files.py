"""minigrad replaces or deletes only what it wrote."""

import os
import runpy
import shutil
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import safetensors.numpy
from PIL import Image

import minigrad as mg
from minigrad import nn, viz
from minigrad.cli import main
from minigrad.experiments import single_run
from minigrad.storage.files import Folder, is_picture
from minigrad.viz import style
from tests.helpers import TINY_FLAGS

FIXTURES = Path(__file__).parents[1] / "fixtures"
RUN = FIXTURES / "format-2" / "finished"
SMALL = ["--set=data.limit=30", "--set=model.hidden=4", "--set=train.epochs=1", "--quiet"]
TRAIN = ["train", *TINY_FLAGS, *SMALL, "--set=model.channels=[]", "--set=stage2.epochs=0"]
COMPARE = ["compare", "--data=spirals", "--activations=relu,kaf", "--seeds=1", "--steps=2", "--rates=0.1"]
COMMANDS = {
    "train": [*TRAIN, "--out"],
    "resume": [*TRAIN, "--resume", "--out"],
    "overwrite": [*TRAIN, "--overwrite", "--out"],
    "plot": ["plot", RUN, "--format=svg", "--format=png", "--gif", "--out"],
    "compare": [*COMPARE, "--jobs=1", "--out"],
    "reproduce": ["reproduce", "mnist-mlp-npf", "--data=sample", "--seeds=1", *SMALL, "--out"],
    "lessons": ["lessons"],
}


def minigrad(*arguments):
    return main([str(argument) for argument in arguments])


def contents(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


@pytest.fixture(autouse=True)
def blank_pictures(monkeypatch):
    """Drawing would take most of the time here."""
    blank = style.render(style.new_figure(0.1, 0.1), "png")
    monkeypatch.setattr("matplotlib.figure.Figure.savefig", lambda self, file, **options: file.write(blank))
    monkeypatch.setattr(single_run, "gif_of", lambda run: b"GIF")
    for name in ("training", "activations", "changes"):
        monkeypatch.setattr(viz, name, lambda *args, **options: style.new_figure(0.1, 0.1))


@pytest.mark.parametrize("name", COMMANDS)
def test_any_files_of_the_users_survive_every_command(name, tmp_path, rng):
    command, usual = COMMANDS[name], tmp_path / "usual"
    assert minigrad(*command, usual) == 0
    names = sorted(file.relative_to(usual) for file in contents(usual))
    names += ["training.pdf", ".metrics.json.partial", "new-run.partial/notes", "new-run.partial/recipe.toml"]
    for case in range(8):
        folder, links = tmp_path / str(case), []
        if case % 2:  # the user edits or replaces what we wrote
            shutil.copytree(usual, folder)
        theirs = {}
        for index in rng.choice(len(names), rng.integers(1, 4), replace=False):
            (file := folder / names[index]).parent.mkdir(parents=True, exist_ok=True)
            ours = file.read_bytes() if file.exists() and file.name != ".minigrad-files" else b""
            file.unlink(missing_ok=True)
            if os.name == "posix" and rng.random() < 0.3:
                file.symlink_to(tmp_path / f"target-{case}-{index}")
                links.append(file)
            file.write_bytes(content := ours + b"\n" if ours else rng.bytes(20))
            theirs[file] = content
        assert minigrad(*command, folder) in (0, 2)
        for file, content in theirs.items():
            mended = list(folder.glob(f"{file.stem}.damaged-1.*"))  # what `--resume` cannot read, it renames
            assert (mended[0] if mended else file).read_bytes() == content
            assert (mended[0] if mended else file).is_symlink() == (file in links)


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("compare", "scores.png"),
        ("resume", "metrics.json"),
        ("overwrite", "changes.png"),
        ("plot", "changes.svg"),
    ],
)
def test_a_file_in_the_way_is_refused_by_name_before_any_work(command, name, tmp_path, capsys):
    (tmp_path / name).write_bytes(b"mine")
    assert minigrad(*COMMANDS[command], tmp_path) == 2 and name in capsys.readouterr().err
    assert {file.name for file in tmp_path.iterdir()} <= {name, ".lock"}


def test_a_file_with_the_name_of_a_picture_is_no_run(tmp_path):
    (tmp_path / "training.pdf").write_bytes(b"mine")
    assert [minigrad(*COMMANDS[name], tmp_path) for name in ("train", "overwrite", "resume")] == [0, 0, 0]
    assert (tmp_path / "training.pdf").read_bytes() == b"mine"


def test_a_run_can_be_made_beside_its_commented_recipe(tmp_path, capsys):
    assert minigrad(*COMMANDS["train"], tmp_path / "first") == 0
    text = "# mine\n" + (tmp_path / "first" / "recipe.toml").read_text("utf-8")
    (recipe := tmp_path / "recipe.toml").write_text(text, "utf-8")
    for flag in ("--overwrite", "--overwrite", "--resume"):
        assert minigrad("train", recipe, "--out", tmp_path, flag) == 0
    assert minigrad("train", recipe, "--out", tmp_path, "--overwrite", "--seed=5") == 2
    assert "recipe.toml" in capsys.readouterr().err and recipe.read_text("utf-8") == text


def test_two_trainings_at_once_get_two_folders(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run_recipe = single_run.run_recipe

    def after_another(*args, **options):
        monkeypatch.setattr(single_run, "run_recipe", run_recipe)
        assert minigrad(*TRAIN) == 0
        return run_recipe(*args, **options)

    monkeypatch.setattr(single_run, "run_recipe", after_another)
    assert minigrad(*TRAIN) == 0 and len(list(tmp_path.glob("runs/*/model.safetensors"))) == 2


@pytest.mark.parametrize("stored", ["format-1/finished", "format-1/interrupted", "format-2/finished"])
def test_a_released_run_is_overwritten_and_the_users_picture_in_it_stays(stored, tmp_path):
    folder = shutil.copytree(FIXTURES / stored, tmp_path / "run")
    style.save(style.new_figure(1, 1), folder / "training.png")
    (folder / "training.pdf").write_bytes(b"%PDF of mine, from Matplotlib")
    assert [minigrad(*COMMANDS["overwrite"], folder) for _ in range(2)] == [0, 0]
    assert mg.train.load_run(folder).recipe.model.hidden == (4,) and (folder / "training.pdf").exists()


@pytest.mark.parametrize("name", ["recipe.toml", "model.safetensors"])
def test_what_the_user_changed_in_a_released_run_stays(name, tmp_path, capsys):
    folder = shutil.copytree(RUN, tmp_path / "run")
    if name == "recipe.toml":
        (folder / name).write_bytes(b"# mine\n" + (RUN / name).read_bytes())
    else:
        mg.train.save_weights(nn.Linear(2, 2), folder / name)
    before = contents(folder)
    assert minigrad(*COMMANDS["overwrite"], folder) == 2 and name in capsys.readouterr().err
    assert before.items() <= contents(folder).items()


@pytest.mark.parametrize("name", ["compare", "reproduce"])
def test_a_folder_without_its_list_goes_on(name, tmp_path):
    assert minigrad(*COMMANDS[name], tmp_path) == 0
    for file in tmp_path.rglob(".minigrad-files"):
        file.unlink()
    assert minigrad(*COMMANDS[name], tmp_path) == 0


def test_an_older_file_of_ours_that_the_user_puts_back_is_theirs(tmp_path):
    folder, file = Folder(tmp_path), tmp_path / "a"
    folder.write(file, b"first"), folder.write(file, b"second")
    file.write_bytes(b"first")
    folder.remove([file])
    assert file.read_bytes() == b"first"


@pytest.mark.parametrize("renamed", [False, True])
def test_a_file_stays_ours_wherever_its_writing_is_killed(renamed, tmp_path, monkeypatch):
    def killed(*paths, replace=os.replace):
        if renamed:
            replace(*paths)
        raise KeyboardInterrupt

    Folder(tmp_path).write(file := tmp_path / "a", b"first")
    monkeypatch.setattr(os, "replace", killed)
    for content in (b"second", b"third"):
        with pytest.raises(KeyboardInterrupt):
            Folder(tmp_path).write(file, content)
        assert Folder(tmp_path).owned() == [file]


def test_weights_replace_only_weights_that_we_saved(tmp_path):
    model, folder = nn.Linear(2, 2), shutil.copytree(RUN, tmp_path / "run")
    safetensors.numpy.save_file({"weight": np.ones(2)}, folder / "theirs.safetensors")
    for name in ("theirs.safetensors", "checkpoint.safetensors", "recipe.toml"):
        with pytest.raises(ValueError, match=f"{name}: .*so it stays"):
            mg.train.save_weights(model, folder / name)
    (file := tmp_path / "weights").touch()
    mg.train.save_weights(model, file), mg.train.save_weights(nn.Linear(2, 3), file)
    mg.train.load_weights(nn.Linear(2, 3), file)


def test_grades_replace_only_grades(tmp_path):
    (file := tmp_path / "grades.json").write_bytes(b'{"format_version": 2}')
    assert minigrad("grade", tmp_path, "--solutions", "--only=0", "--json", file) == 2
    file.write_bytes(b'{"format_version": 2, "seed": 0, "correct": 0, "total": 0, "answers": []}')
    assert minigrad("grade", tmp_path, "--solutions", "--only=0", "--json", file) == 0


def test_our_pictures_are_told_from_others_of_matplotlib(tmp_path, monkeypatch):
    monkeypatch.undo()
    ours = style.new_figure(1, 1)
    ours.suptitle("a")
    for file in (tmp_path / f"a.{kind}" for kind in ("png", "pdf", "svg")):
        style.save(ours, file), style.save(ours, file)
        ours.savefig(file)  # the same figure, saved by the user
        with pytest.raises(ValueError, match="so it stays"):
            style.save(ours, file)
    log = mg.train.ShapeLog(nn.Sequential(nn.ReLU()), np.ones((2, 2), "f4"))
    log(mg.train.History(mg.train.history.Epoch(0)))
    file = viz.animate(log, tmp_path / "a.gif")
    assert is_picture(file)
    with Image.open(file) as animation:
        size = animation.size
    Image.new("P", size).save(file)
    with pytest.raises(ValueError, match="so it stays"):
        viz.animate(log, file)


@pytest.mark.parametrize(
    ("stored", "code"),
    [("format-1/finished", 0), ("format-2/finished", 0), ("format-3/finished", 2), ("no list", 2)],
)
def test_only_a_run_from_before_the_list_has_pictures_without_a_mark(stored, code, tmp_path):
    folder = tmp_path / "run"
    if stored == "no list":
        assert minigrad(*COMMANDS["train"], folder) == 0
        (folder / ".minigrad-files").unlink()
    else:
        shutil.copytree(FIXTURES / stored, folder)
    style.new_figure(0.1, 0.1).canvas.print_figure(file := folder / "training.png", dpi=130)
    before = file.read_bytes()
    assert minigrad("plot", folder) == code and (file.read_bytes() == before) == bool(code)


def test_the_book_replaces_its_own_pages_and_keeps_others(tmp_path, monkeypatch):
    def build(*pages):
        def write_pages(arguments):
            for page in pages:
                Path(arguments[1], page).parent.mkdir(parents=True, exist_ok=True)
                Path(arguments[1], page).write_bytes(b"built")

        monkeypatch.setitem(sys.modules, "sphinx.cmd.build", SimpleNamespace(build_main=write_pages))
        runpy.run_module("book")

    monkeypatch.setattr("book.sources", SimpleNamespace(ROOT=tmp_path, gather=print), raising=False)
    monkeypatch.setattr(sys, "argv", ["book"])
    build("index.html", "docs/old.html")
    (mine := tmp_path / "site" / "CNAME").write_bytes(b"mine")
    build("index.html")
    assert [file.name for file in tmp_path.rglob("*.html")] == ["index.html"]
    with pytest.raises(SystemExit):
        build("index.html", "CNAME")
    assert mine.read_bytes() == b"mine"

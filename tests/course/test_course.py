import tomllib
from pathlib import Path

import numpy as np
import pytest

import minigrad as mg
from minigrad import cli
from minigrad.course import Lesson, copy_lessons
from minigrad.course import lesson as lesson_module

ROOT = Path(__file__).parents[2]


def test_the_command_copies_the_course_and_keeps_a_students_answers(tmp_path, capsys):
    assert cli.main(["lessons", str(tmp_path / "course")]) == 0
    first = tmp_path / "course" / "01_autodiff.py"
    assert first.read_bytes() == (ROOT / "lessons" / first.name).read_bytes()
    assert len(list(first.parent.glob("*.py"))) == 15 and not (first.parent / "solutions").exists()

    first.write_text("my answers")
    assert cli.main(["lessons", str(first.parent), "--solutions"]) == 0
    assert first.read_text() == "my answers" and "stay as they are" in capsys.readouterr().out
    assert len(list(first.parent.glob("solutions/*.py"))) == 15


def test_a_file_in_place_of_the_folder_is_one_line(tmp_path, capsys):
    (tmp_path / "taken").touch()
    assert cli.main(["lessons", str(tmp_path / "taken")]) == 2
    assert capsys.readouterr().err.count("\n") == 1


def test_a_notebook_runs_and_shows_its_pictures_inline(tmp_path):
    import nbclient
    import nbformat

    assert len([path for path in copy_lessons(tmp_path, notebooks=True) if path.suffix == ".ipynb"]) == 15
    notebook = nbformat.read(tmp_path / "01_autodiff.ipynb", as_version=4)
    ending = "import tqdm.auto, warnings; warnings.warn('mind this')\n"
    ending += "print('yes' if lesson.check(bias_rule) else 'no')"
    notebook.cells.append(nbformat.v4.new_code_cell(ending))
    nbclient.execute(notebook, cwd=str(tmp_path), timeout=200)
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert notebook.cells[0].cell_type == "markdown" and notebook.cells[0].source.startswith("# 1.")
    assert sum("image/png" in output.get("data", {}) for output in outputs) == 2
    assert sum(output.get("text", "").count("not done yet") for output in outputs) == 4
    assert not [output for output in outputs if output.output_type == "execute_result"]  # such as False
    ending = "".join(output.text for output in notebook.cells[-1].outputs)
    assert ending == "note: mind this\nExercise bias_rule: not done yet.\nno\n"


@pytest.mark.parametrize(
    ("answer", "verdict"),
    [
        ([1.0, 2.0005], "correct."),
        ([1.0, 2.5], "not right yet: it is off by 0.5, and the tolerance is 0.001"),
        ([1.0, np.nan], "not right yet: it holds NaN or infinity"),
        (1.0, "not right yet: the shape is (), and should be (2,)"),
        (None, "not right yet: it returns nothing"),
    ],
)
def test_an_exercise_says_what_is_wrong(answer, verdict, capsys):
    lesson = Lesson(1, [])
    with lesson.checking(len):
        lesson.expect(answer, mg.tensor([1.0, 2.0]), 1e-3)
    assert capsys.readouterr().out.startswith(f"Exercise len: {verdict}")


def test_a_crash_in_an_answer_stops_nothing(capsys):
    def bias_rule(gradient):
        return gradient.sum(7)

    lesson = Lesson(1, [])
    with lesson.checking(bias_rule):
        bias_rule(np.ones(2))
    assert not lesson.check(bias_rule)
    assert capsys.readouterr().out.count("Exercise bias_rule: not right yet: it raises AxisError") == 2


@pytest.mark.parametrize("reachable", [True, False])
def test_lesson_9_asks_for_a_download_and_says_when_it_falls_back(reachable, tmp_path, monkeypatch, capsys):
    asked, sample = [], mg.data.load("sample")
    monkeypatch.setenv("MINIGRAD_DATA", str(tmp_path))
    monkeypatch.setenv("MINIGRAD_OFFLINE", "1")
    if reachable:
        monkeypatch.setattr(lesson_module, "fetch", asked.append)
    monkeypatch.setattr(lesson_module, "load", lambda name: asked.append(name) or sample)
    Lesson(9, []).images("cifar10", download=True)
    assert asked == (["cifar10", "cifar10"] if reachable else ["sample"])
    assert ("could not be downloaded" in capsys.readouterr().out) != reachable


def test_a_claim_that_fails_is_not_passed_off_as_true(capsys):
    Lesson(1, []).notice("It converges.", False)
    assert capsys.readouterr().out == "Not so in this run: It converges.\n"


@pytest.mark.parametrize(
    ("flags", "cached", "source"),
    [([], False, "sample"), ([], True, "cifar10"), (["--full"], False, "cifar10"), (["--data=x"], True, "x")],
)
def test_only_a_flag_leads_to_a_download(flags, cached, source, monkeypatch):
    asked, sample = [], mg.data.load("sample")
    monkeypatch.setattr(lesson_module, "is_cached", lambda name: cached)
    monkeypatch.setattr(lesson_module, "load", lambda name: asked.append(name) or sample)
    data = Lesson(9, flags).images("cifar10", most=400)
    assert asked == [source] and len(data.train) == (4000 if "--full" in flags else 400)


@pytest.mark.parametrize("flags", [["--data=nowhere"], ["--full"], ["--seed=-1"], ["--quick", "--full"]])
def test_bad_flags_end_with_a_message(flags, tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("MINIGRAD_DATA", str(tmp_path))
    with pytest.raises(SystemExit) as stop:
        Lesson(3, flags).images()
    assert stop.value.code == 2 and capsys.readouterr().err


def test_the_wheel_takes_every_package():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["tool"]["setuptools"]["packages"]
    found = {".".join(path.parent.relative_to(ROOT).parts) for path in ROOT.glob("minigrad/**/__init__.py")}
    assert set(listed) == found | {"minigrad.lessons"}

import re
import runpy
import sys

import pytest

from minigrad.course.checks import checks_in
from minigrad.course.copies import COURSE
from minigrad.course.lesson import SURPRISE
from tests.helpers import LESSONS


def run(lesson, flags, folder, monkeypatch, capsys):
    monkeypatch.chdir(folder)
    monkeypatch.setenv("MINIGRAD_DATA", str(folder / "no cache"))
    monkeypatch.setenv("MINIGRAD_OFFLINE", "1")
    monkeypatch.setattr(sys, "argv", [str(lesson), *flags])
    runpy.run_path(str(lesson), run_name="__main__")
    return capsys.readouterr().out


def verdicts(output):
    return re.findall(r"^Exercise \w+: (.*)$", output, re.MULTILINE)


@pytest.mark.parametrize("lesson", LESSONS, ids=lambda lesson: lesson.stem)
def test_it_runs_draws_and_accepts_our_solutions(lesson, tmp_path, monkeypatch, capsys):
    output = run(lesson, ["--quick", "--solutions"], tmp_path, monkeypatch, capsys)
    assert verdicts(output) == ["correct."] * lesson.read_text("utf-8").count("@lesson.exercise") != []
    assert list(tmp_path.glob("pictures/*.png"))
    assert ("uses the packaged digits" in " ".join(output.split())) == ("cifar" in lesson.stem)


@pytest.mark.parametrize("lesson", [LESSONS[i] for i in (1, 2, 5, 6, 14)], ids=lambda lesson: lesson.stem)
def test_without_flags_claims_hold_and_undone_exercises_fail_nothing(lesson, tmp_path, monkeypatch, capsys):
    """These five take seconds. `make test-lessons` does the same for all, on three seeds."""
    output = run(lesson, [], tmp_path, monkeypatch, capsys)
    assert set(verdicts(output)) == {"not done yet."} and SURPRISE not in output


def test_the_syllabus_has_every_lesson_with_a_picture():
    syllabus = (COURSE / "README.md").read_text("utf-8")
    assert len(LESSONS) == 15
    for lesson in LESSONS:
        assert f"]({lesson.name})" in syllabus and f"](images/{lesson.name[:2]}.png)" in syllabus


@pytest.mark.parametrize("lesson", LESSONS, ids=lambda lesson: lesson.stem)
def test_a_lesson_has_its_parts_and_a_check_for_each_exercise(lesson):
    source = lesson.read_text("utf-8")
    text = " ".join(line[2:] for line in source.splitlines() if line.startswith("# ") and "%%" not in line)
    assert (
        re.match(r"# \d+\. [^*]+\*\*[^*]+\?\*\*", text) and "$$" in text and 800 <= len(text.split()) <= 1500
    )
    assert all(part in text for part in ("## Summary", "**To think about.**", "**Further reading.**"))
    exercises = re.findall(r"@lesson.exercise\n(?:def|class) (\w+)", source)
    assert sorted(exercises) == sorted(checks_in(f"lesson_{lesson.name[:2]}"))

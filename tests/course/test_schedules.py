"""The teachers' schedules can be followed, and each week can be handed out."""

import re

import pytest

from minigrad import cli
from minigrad.course import copy_lessons
from minigrad.course.copies import COURSE, LESSONS, STEPS, chosen, needed_by, solution_of, stub_of


def weeks(title):
    table = (COURSE / "teachers.md").read_text("utf-8").partition(f"## {title}")[2].partition("\n## ")[0]
    return [only.split(",") for only in re.findall(r"`(\w\S*)` \|$", table, re.MULTILINE)]


def needs(name):
    """As the syllabus, and the step's own text and imports, say."""
    if name.startswith("lesson"):
        syllabus = (COURSE / "README.md").read_text("utf-8")
        lessons, steps = re.search(rf"^\| {int(name[-2:])}\. .*?\|.*?\|(.*?)\|", syllabus, re.M)[1], set()
    elif name == "hunt":
        lessons, steps = "1, 2", set()
    else:
        lessons, steps = "".join(re.findall(r"Follows lessons? ([\d, and]+)", stub_of(name))), needed_by(name)
    return steps | {f"lesson_{int(number):02}" for number in re.findall(r"\d+", lessons)}


def names_in(folder, pattern):
    return sorted(file.stem for file in folder.glob(pattern))


@pytest.mark.parametrize(("title", "count"), [("Four weeks", 4), ("Eight weeks", 8)])
def test_nothing_is_set_before_what_it_needs(title, count, tmp_path, recwarn):
    done = set()
    for only in weeks(title):
        done |= set(chosen(only))
        assert {name: needs(name) - done for name in chosen(only) if needs(name) - done} == {}
        copy_lessons(tmp_path, only=only, hunt=1 if "hunt" in only else None)
    assert len(weeks(title)) == count and {"step7_activations", "finale", "hunt"} <= done
    assert not [file for file in tmp_path.rglob("*.py") if "Our solution" in file.read_text("utf-8")]


def test_a_week_comes_with_the_steps_that_it_needs_and_keeps_the_students_own(tmp_path, capsys):
    copy_lessons(tmp_path, only=["step1"])
    assert cli.main(["lessons", str(tmp_path), "--only", "3,step5", "--notebooks", "--solutions"]) == 0
    assert "lacked step2_tensors, step3_matmul, so our solutions" in capsys.readouterr().out
    assert names_in(tmp_path, "*.py") == names_in(tmp_path, "*.ipynb") == ["03_softmax"]
    assert names_in(tmp_path, "solutions/**/*.*") == ["lesson_03", "step5_training"]
    steps = {file.stem: file.read_text("utf-8") for file in tmp_path.glob("workshop/*.py")}
    ours = {step: solution_of(step).read_text("utf-8") for step in STEPS[1:3]}
    assert steps == ours | {step: stub_of(step) for step in (STEPS[0], STEPS[4])}


def test_only_teachers_get_the_model_answers_and_each_has_a_rubric(tmp_path):
    copy_lessons(tmp_path, solutions=True)
    assert not list(tmp_path.rglob("questions.md"))
    assert cli.main(["lessons", str(tmp_path), "--teachers"]) == 0
    answers = (tmp_path / "solutions" / "questions.md").read_text("utf-8").split("\n## ")[1:]
    assert all(answer.count("\n- ") == 3 for answer in answers)
    for number, file in LESSONS.items():
        asked = file.read_text("utf-8").count("**To think about.**")
        assert sum(answer.startswith(f"Lesson {number}:") for answer in answers) == asked
    assert [answer.partition(":")[0] for answer in answers[-3:]] == [
        "The workshop",
        "The finale",
        "The bug hunt",
    ]

"""The teachers' schedules can be followed, and each week can be handed out."""

from minigrad import cli
from minigrad.course import copy_lessons
from minigrad.course.copies import LESSONS, STEPS, solution_of, stub_of


def names_in(folder, pattern):
    return sorted(file.stem for file in folder.glob(pattern))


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

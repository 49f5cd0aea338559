import json
import re
import shutil
import sys

import pytest

from minigrad import cli
from minigrad.course import copy_lessons, grade, take_solution
from minigrad.course.checks import checks_in
from minigrad.course.copies import LESSONS, STEPS, solution_of

TOTAL = len(STEPS) + sum(len(checks_in(f"lesson_{number:02}")) for number in LESSONS)


def answer(file, name, body, above=""):
    """Fill in one exercise, as a student does."""
    pattern = rf"(@lesson.exercise\ndef {name}\(.*?)raise NotImplementedError"
    source, count = re.subn(
        pattern, lambda m: above + m[1] + body, file.read_text("utf-8"), count=1, flags=re.S
    )
    file.write_text(source, "utf-8")
    assert count


def line_of(text, file):
    return file.read_text("utf-8").partition(text)[0].count("\n") + 1


def statuses(results):
    return {row["name"].partition("/")[2]: row["status"] for row in results["answers"]}


def test_blank_work_exits_1_and_the_solutions_0(tmp_path, capfd):
    copy_lessons(tmp_path)
    assert cli.main(["grade", str(tmp_path), "--json", str(tmp_path / "new" / "grades.json")]) == 1
    results, (out, error) = json.loads((tmp_path / "new" / "grades.json").read_bytes()), capfd.readouterr()
    assert set(statuses(results).values()) == {"not done yet"} and results["total"] == TOTAL
    assert "workshop/step1_scalars" in out and not error and not (tmp_path / "pictures").exists()
    assert cli.main(["grade", str(tmp_path), "--solutions"]) == 0
    assert f"{TOTAL} of {TOTAL} are correct" in capfd.readouterr().out


def test_each_bad_answer_fails_alone(tmp_path, capfd):
    copy_lessons(tmp_path)
    first, fourth, fifth = (next(tmp_path.glob(f"0{n}_*.py")) for n in (1, 4, 5))
    answer(first, "sigmoid_and_slope", "while True: print('noise')")
    answer(first, "bias_rule", "return total(gradient)", above="AXIS = 0\ndef total(g): return g.sum(AXIS)\n")
    answer(first, "newton_step", "import os; os._exit(0)")
    answer(fourth, "output_size", "return (size +")
    answer(fourth, "average_pool_rule", "return np.kron(gradient, np.ones((2, 2))) / 4")
    answer(fifth, "sine_coefficients", "return input()")
    answer(fifth, "derivative", "raise SystemExit")
    results = grade(tmp_path, only=["1", "04", "5"], seconds=1)
    assert [name for name, status in statuses(results).items() if status == "correct"] == [
        "bias_rule",
        "average_pool_rule",
    ]
    causes = ["endless loop", "", "ended Python", "SyntaxError", "", "EOFError", "SystemExit"]
    assert all(cause in row["details"] for cause, row in zip(causes, results["answers"], strict=True))
    assert capfd.readouterr() == ("", "")
    loop, line = results["answers"][0]["details"], line_of("while True", first)
    assert f"01_autodiff.py, line {line}" in loop and "sigmoid_and_slope" in loop
    assert loop.endswith("printed: noise") and len(loop) < 500


def test_a_syntax_error_in_a_cell_that_an_answer_needs_is_named_with_its_line(tmp_path):
    (file,) = [path for path in copy_lessons(tmp_path, only=["6"]) if path.suffix == ".py"]
    answer(file, "half_height", "return (np.log(2) / gamma) ** 0.5")
    file.write_text(file.read_text("utf-8").replace("Lesson(6)", "Lesson(6"), "utf-8")
    details = grade(tmp_path, only=["6"])["answers"][0]["details"]
    assert "SyntaxError" in details and f"06_kernels.py, line {line_of('Lesson(6', file)}" in details


def test_a_failing_answer_shows_what_it_printed_and_waiting_or_hoarding_ends(tmp_path):
    copy_lessons(tmp_path, only=["7"])
    file = tmp_path / LESSONS[7].name
    answer(file, "shared_gradient", "print('λ is', 3); return 0")
    answer(file, "images_needed", "import time; time.sleep(999)")
    answer(file, "paired_z", "return np.empty(3 << 30, 'u1')[:2]")
    printing, sleeping, hoarding = (
        row["details"] for row in grade(tmp_path, only=["7"], seconds=0.5)["answers"]
    )
    assert printing.endswith("printed: λ is 3") and "printed" not in sleeping and "time.sleep" in sleeping
    assert "MemoryError" in hoarding or sys.platform != "linux"


def test_it_grades_from_inside_the_workshop_and_each_part_has_its_points(tmp_path, monkeypatch):
    copy_lessons(tmp_path)
    first, _, third = (take_solution(tmp_path, number)[0] for number in (1, 2, 3))
    first.write_text(first.read_text("utf-8").replace("1 - y * y", "y") + "\nMINE = 1\n", "utf-8")
    mine = "from step1_scalars import MINE\n"  # our step 1, which stands in, has no such name
    third.write_text(mine + third.read_text("utf-8").replace("np.maximum(x.data, 0)", "x.data"), "utf-8")
    monkeypatch.chdir(tmp_path / "workshop")
    (row,) = grade(".", only=["step3"])["answers"]
    assert (row["status"], row["points"]["step3/matmul"], row["points"]["step3/relu"]) == (
        "not right yet",
        1,
        0,
    )
    assert "no points for relu" in row["note"]


def test_a_bug_hunt_is_graded_where_there_is_one(tmp_path):
    assert cli.main(["lessons", str(tmp_path), "--hunt", "17"]) == 0
    assert [file.name for file in tmp_path.iterdir()] == ["hunt"]
    (row,) = grade(tmp_path / "hunt")["answers"]
    assert (row["status"], sum(row["points"].values())) == ("not done yet", 0) and "seed 17" in row["note"]
    shutil.copyfile(solution_of("hunt"), tmp_path / "hunt" / "engine.py")
    (row,) = grade(tmp_path, only=["hunt"])["answers"]
    assert (row["status"], sum(row["points"].values())) == ("correct", 3) and "copy" in row["flags"][0]


def test_a_notebook_counts_as_a_script_does(tmp_path):
    copy_lessons(tmp_path, notebooks=True)
    file = tmp_path / "01_autodiff.ipynb"
    notebook = json.loads(file.read_bytes())
    cell = next(cell for cell in notebook["cells"] if "def bias_rule" in "".join(cell["source"]))
    cell["source"] = "%pip list\n" + "".join(cell["source"]).replace(
        "raise NotImplementedError", "return gradient.sum(0)"
    )
    file.write_text(json.dumps(notebook))
    answer(
        tmp_path / "01_autodiff.py", "sigmoid_and_slope", "y = 1 / (1 + math.exp(-x)); return y, y - y * y"
    )
    (tmp_path / "02_gradient_checking.ipynb").write_text("{")
    for suffix in ("py", "ipynb"):
        (tmp_path / f"03_softmax.{suffix}").unlink()
    found = list(statuses(grade(tmp_path, only=["1", "2", "3"])).values())
    assert found == ["correct", "correct", "not done yet", *["not right yet"] * 2, *["missing"] * 2]


def test_a_renamed_copy_in_an_extra_folder_counts(tmp_path):
    copy_lessons(tmp_path / "course")
    copy = shutil.copyfile(
        tmp_path / "course" / "06_kernels.py", tmp_path / "course" / "Copy of 06_kernels.py"
    )
    answer(copy, "half_height", "return (np.log(2) / gamma) ** 0.5")
    first, _ = grade(tmp_path, only=["6"])["answers"]
    assert (first["status"], first["file"]) == ("correct", copy.name)


def test_a_step_runs_on_the_students_own_steps_unless_they_fail(tmp_path):
    copy_lessons(tmp_path)
    first, second, third = (take_solution(tmp_path, number)[0] for number in (1, 2, 3))
    first.write_text(first.read_text("utf-8").replace("visit(output)", "pass"), "utf-8")
    second.write_text(second.read_text("utf-8") + "\nMINE = 1\n", "utf-8")
    third.write_text(third.read_text("utf-8").replace("import Tensor", "import Tensor, MINE"), "utf-8")
    results = grade(tmp_path, only=["step1", "step2", "step3", "step4"])
    assert list(statuses(results).values()) == ["not right yet", "correct", "correct", "not done yet"]
    assert results["answers"][2]["note"] == "on top of our solution to step1"


def test_a_step_that_hangs_as_it_is_imported_spoils_no_other(tmp_path):
    copy_lessons(tmp_path, only=["step1", "step2"])
    (tmp_path / "workshop" / "step1_scalars.py").write_text("import math\nwhile True: pass")
    first, second = grade(tmp_path, only=["step1", "step2"], seconds=1)["answers"]
    assert "endless loop" in first["details"] and "step1_scalars.py, line 2" in first["details"]
    assert not any(first["points"].values()) and second["status"] == "not done yet"


def test_taking_a_solution_keeps_the_students_own_file(tmp_path):
    copy_lessons(tmp_path)
    for text in ("first try", "second try"):
        (tmp_path / "workshop" / "step3_matmul.py").write_text(text)
        assert cli.main(["lessons", str(tmp_path), "--take", "3"]) == 0
    assert [file.read_text() for file in sorted(tmp_path.glob("workshop/*mine*"))] == [
        "first try",
        "second try",
    ]
    assert cli.main(["grade", str(tmp_path), "--only", "step3"]) == 0


@pytest.mark.parametrize(
    "command",
    [
        "grade {}/none",
        "grade {} --only 15",
        "grade {} --seconds 0",
        "grade {0} --json {0}/00_tour.py",
        "grade {} --only finale",
        "grade {} --only 1,",
        "grade {0} --csv {0}/marks.csv --solutions",
        "lessons {} --take 9",
        "lessons {} --only step9",
        "lessons {} --only hunt",
    ],
)
def test_a_mistake_in_the_command_is_one_line(command, tmp_path, capsys):
    copy_lessons(tmp_path)
    assert cli.main(command.format(tmp_path).split()) == 2 and capsys.readouterr().err.count("\n") == 1

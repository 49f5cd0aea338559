import csv
import errno
import os
import re
import sys
import zipfile

import pytest

from minigrad import cli
from minigrad.course import confinement, copy_lessons, mark_class, submissions
from minigrad.course.assignment import Assignment
from minigrad.course.checks import checks_in
from minigrad.course.copies import COURSE, LESSONS, STEPS, UNITS, solution_of, stub_of
from minigrad.course.flags import flags_of
from minigrad.course.submissions import Submission, files_by_unit, students_in
from tests.course.students import finished, notebook, under, write, zipped

BIAS = "def bias_rule(gradient):\n    return gradient.sum(0)\n"
STEP = solution_of(STEPS[0]).read_text("utf-8")
PARTS = len(checks_in(STEPS[0]))


def mark(folder, *flags):
    flags = ["--csv", folder / "marks.csv", "--allow-unconfined", *flags]
    return cli.main(["grade", str(folder), *map(str, flags)])


def rows_in(folder):
    with open(folder / "marks.csv", encoding="utf-8-sig", newline="") as file:
        return {row["student"]: row for row in csv.DictReader(file)}


def contents(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def test_a_small_class_gets_a_row_and_feedback_for_everyone(tmp_path, monkeypatch, capfd):
    meddling = "import math, os\nmath.exp = None\nopen('litter', 'w')\nos.remove(__file__)\n"
    sigmoid = "import math\ndef sigmoid_and_slope(x): return (y := 1 / (1 + math.exp(-x))), y - y * y"
    moodle = {"course/01_autodiff.ipynb": notebook(BIAS, sigmoid), "__MACOSX/course/._01_autodiff.py": "\0"}
    files = {
        "Ada/week 1/course/workshop/step1_scalars.py": meddling + stub_of(STEPS[0]),
        "Bo.zip": zipped({"01_autodiff.py": f"{BIAS}def newton_step(y, x):\n    while True: pass\n"}),
        "José_4711_assignsubmission_file/work.zip": zipped(moodle),
        "lee_123_4567_step1_scalars-1.py": "import minigrad\n" + STEP,
        "lee_123_4568_01_autodiff.py": BIAS,
        "Cy/step1_scalars.py": "def (",
        "=1+1.zip": b"PK, but no zip",
        "007/.DS_Store": "",
        "essay.pdf": "%PDF",
        "__MACOSX/._Bo.zip": "",
    }
    before = contents(write(tmp_path, files))
    monkeypatch.chdir(tmp_path)
    assert mark(tmp_path, "--only=1,step1", "--seconds=1") == 0
    out, error = capfd.readouterr()
    assert "lee_123" in out and not error
    rows, jose = rows_in(tmp_path), "José_4711"
    points = {"'007": 0, "'=1+1": 0, "Ada": 0, "Bo": 1, "Cy": 0, "essay": 0, jose: 2, "lee_123": 1 + PARTS}
    assert {name: int(row["points"]) for name, row in rows.items()} == points
    assert list(rows["Bo"])[:3] == ["student", "points", "out_of"] and rows["Bo"]["out_of"] == str(3 + PARTS)
    assert (rows["Bo"]["01/bias_rule"], rows["Bo"]["01/newton_step"]) == ("1", "0")
    assert [name for name, row in rows.items() if row["flags"]] == ["lee_123"]
    assert "imports minigrad" in rows["lee_123"]["flags"] and "copy" in rows["lee_123"]["flags"]
    assert "not a zip file" in rows["'=1+1"]["note"] and "nothing to mark" in rows["essay"]["note"]
    assert "step1_scalars.py" in rows["Cy"]["note"] and "SyntaxError" in rows["Cy"]["note"]
    letters = {file.stem: file.read_text("utf-8") for file in tmp_path.glob("marks-feedback/*")}
    assert letters.keys() == {name.lstrip("'") for name in rows} and "endless loop" in letters["Bo"]
    assert before.items() <= contents(tmp_path).items() and not list(tmp_path.rglob("litter"))


def test_the_command_in_the_feedback_gives_the_same_points(tmp_path, capsys):
    assert mark(write(tmp_path, {"ada/01_autodiff.py": BIAS}), "--only=1,step1") == 0
    *_, total, ending = (tmp_path / "marks-feedback/ada.txt").read_text("utf-8").strip().split("\n\n")
    flags = re.search("YOUR_FOLDER (.*)`", ending)[1].split()
    cli.main(["grade", str(tmp_path / "ada"), *flags])
    assert f"1 of {3 + PARTS} " in total and capsys.readouterr().out.strip().endswith(total)


def test_a_class_that_hands_in_bug_hunts_is_marked_on_those(tmp_path):
    copy_lessons(tmp_path / "ada", hunt=17, solutions=True)
    engine = (tmp_path / "ada/hunt/engine.py").read_text("utf-8")
    key = (tmp_path / "ada/solutions/hunt/answers.md").read_text("utf-8")
    wrong, right = re.search(r": `(.*?)`\. .* Right is `(.*)`", key).groups()
    write(
        tmp_path / "class",
        {"ada/engine.py": engine.replace(f"return {wrong}\n", f"return {right}\n"), "bo.pdf": ""},
    )
    ada, bo = mark_class(tmp_path / "class", tmp_path / "marks.csv", allow_unconfined=True)
    assert (ada["points"], ada["out_of"], ada["flags"], ada["note"]) == (1, 3, "", "hunt with seed 17")
    assert (bo["points"], bo["out_of"]) == (0, 3)


@pytest.mark.parametrize("edited", ["marks.csv", "marks-feedback/ada.txt"])
def test_marking_again_replaces_only_what_it_wrote(edited, tmp_path, capsys):
    assert mark(write(tmp_path, {"ada.pdf": "", "bo.pdf": ""}), "--only=1") == 0
    (tmp_path / "bo.pdf").unlink()
    assert mark(tmp_path, "--only=2") == 0 and list(rows_in(tmp_path)) == ["ada"]
    assert [file.name for file in tmp_path.glob("marks-feedback/*")] == ["ada.txt"]
    (tmp_path / edited).write_bytes((tmp_path / edited).read_bytes() + b"well done")
    before = contents(tmp_path)
    assert mark(tmp_path, "--only=1") == 2 and "so it stays" in capsys.readouterr().err
    assert contents(tmp_path) == before


@pytest.mark.parametrize("held", ["marks.csv", "ada.txt"])
def test_a_file_that_is_held_open_loses_no_marks(held, tmp_path, monkeypatch, capsys):
    def replace(source, target, replace=os.replace):
        """As on Windows, while Excel has the file."""
        if target.name == held:
            raise PermissionError(errno.EACCES, "Access is denied")
        replace(source, target)

    assert mark(write(tmp_path, {"ada.pdf": ""}), "--only=1") == 0
    monkeypatch.setattr(os, "replace", replace)
    assert mark(tmp_path, "--only=2") == 2
    table = "marks.new-1.csv" if held == "marks.csv" else "marks.csv"
    error = capsys.readouterr().err
    assert held in error and "02/" in (tmp_path / table).read_text()
    if held == "marks.csv":
        assert table in error and "02/" in (tmp_path / "marks-feedback/ada.txt").read_text()
    monkeypatch.undo()
    assert mark(tmp_path, "--only=3") == 0 and list(rows_in(tmp_path)) == ["ada"]


@pytest.mark.parametrize("version", [0, 2])
def test_without_confinement_a_class_needs_the_flag(version, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(confinement, "_version", lambda: version)
    write(tmp_path, {"ada.pdf": ""})
    assert cli.main(["grade", str(tmp_path), "--csv", str(tmp_path / "marks.csv")]) == 2
    assert "--allow-unconfined" in capsys.readouterr().err and not (tmp_path / "marks.csv").exists()
    assert mark(tmp_path, "--only=1") == 0


def test_a_teachers_checks_and_weights_count_as_their_page_shows_them(tmp_path):
    page = (COURSE / "teachers.md").read_text("utf-8")
    files = dict(re.findall(r"```python\n# (\S+\.py)(?s:.*?)\n((?s:.*?))```", page))
    files["weights.toml"] = "\ufeff" + re.findall(r"```toml\n(.*?)```", page, re.DOTALL)[0]
    third, work = LESSONS[3].name, finished()
    work[third] += "\ndef double(x): return x + x"
    write(tmp_path, under("mine", files) | under("ada", work))
    settings = {"only": ["3", "step3"], "checks": tmp_path / "mine", "allow_unconfined": True}
    (row,) = mark_class(tmp_path, tmp_path / "marks.csv", **settings)
    parts = ["03/log_softmax", "03/weight_gradient", "03/double", "step3/relu_of_a_vector"]
    assert [row[part] for part in parts] == [4, 2, 2, 1]
    assert row["points"] == row["out_of"] == 9 + len(checks_in(STEPS[2]))


CHECK = "from minigrad.course.checks import check\n@check()\ndef double(answer, case): return answer(1)"


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({}, "--checks takes a folder"),
        ({"step3.py": CHECK}, "step3.py: --checks takes"),
        ({"lesson_00.py": "def ("}, "lesson_00.py: it raises SyntaxError"),
        ({"lesson_00.py": CHECK}, "the solution to 00/double fails"),
        ({"weights.toml": "step9 = 1"}, "'step9' is none of"),
        ({"weights.toml": '"1/bias" = 1'}, "01/bias_rule"),
        ({"weights.toml": "step1 = -1"}, "a number from 0 up"),
        ({"weights.toml": "step1 = nan"}, "a number from 0 up"),
        ({"weights.toml": "step1: 2"}, "line 1"),
    ],
)
def test_a_mistake_in_the_teachers_folder_stops_all_marking(files, words, tmp_path, capsys):
    write(tmp_path, under("mine", files) | {"ada.pdf": ""})
    assert mark(tmp_path, "--only=0", "--checks", tmp_path / "mine") == 2 and words in capsys.readouterr().err
    assert not (tmp_path / "marks.csv").exists()


@pytest.mark.parametrize("files", [{}, {"01_autodiff.py": ""}, {"workshop/step1_scalars.py": ""}])
def test_one_students_folder_is_no_class(files, tmp_path, capsys):
    assert mark(write(tmp_path, files)) == 2 and "is no class" in capsys.readouterr().err


def test_all_files_of_one_student_get_one_row(tmp_path):
    ida = [
        "ida_7_901_03_softmax.py",
        "ida_LATE_7_902_step1_scalars-1.py",
        "ida_7_903_a.pdf",
        "ida_7_904_b.zip",
    ]
    bo = ["Bo Li_5_assignsubmission_file_03_softmax.py", "Bo Li_5_assignsubmission_onlinetext_/text.html"]
    students = students_in(write(tmp_path / "class", dict.fromkeys(ida + bo, "")).iterdir())
    assert {name: len(entries) for name, entries in students.items()} == {"Bo Li_5": 2, "ida_7": 4}
    assert Submission(students["ida_7"], tmp_path / "ida").files.keys() == {"lesson_03", STEPS[0]}


@pytest.mark.parametrize("unit", ["lesson_01", STEPS[2]])
def test_a_short_answer_is_a_copy_only_word_for_word(unit, tmp_path):
    ours = solution_of(unit).read_text("utf-8")
    alike = re.sub(r" *# Our solution:\n", "", ours) if unit in STEPS else re.sub(r"\bx\b", "z", ours)
    write(tmp_path, {"copy.py": ours, "alike.py": alike})
    assert flags_of(tmp_path / "copy.py", unit, None) == ["looks like a copy of our solution"]
    assert not flags_of(tmp_path / "alike.py", unit, None)


def test_no_two_students_share_a_name(tmp_path):
    names = ["Ada/x", "ada.zip", "ada.rar", "a\nb.zip", "ws_2024_001_bo.zip", "ws_2024_001_cy.zip"]
    if sys.platform == "win32":
        names.remove("a\nb.zip")
    students = students_in(write(tmp_path, dict.fromkeys(names, "")).iterdir())
    assert len({name.casefold() for name in students}) == len(names) and all(map(str.isprintable, students))


def test_any_name_gets_a_row_and_stays_text(tmp_path):
    changed = ["-2", "@x", "007", "3-4", "1e5", "True", "123456789012345678"]
    kept = ["4711", "O'Neil, Ada", "李雷", "x" * 254]
    assert mark(write(tmp_path, {f"{name}/notes": "" for name in changed + kept}), "--only=1") == 0
    assert set(rows_in(tmp_path)) == {f"'{name}" for name in changed} | {name[:200] for name in kept}


def copy_of(tmp_path, content):
    """The files that are taken out of a zip, and the notes on the others."""
    notes = Submission([write(tmp_path, {"ada.zip": content}) / "ada.zip"], tmp_path / "a/b/scratch").notes
    return sorted(contents(tmp_path / "a/b/scratch"), key=lambda file: file.name), notes


def test_a_zip_stays_inside_its_scratch_folder(tmp_path):
    link = zipfile.ZipInfo("link.py")
    link.external_attr = 0o120777 << 16
    names = ["../../../1.py", f"{tmp_path}/2.py", "..\\..\\3.py", "C:\\4.py", "x/.. /../5.py", link]
    files, _ = copy_of(tmp_path, zipped(dict.fromkeys(names, "../..")))
    assert len(files) == 6 and set(contents(tmp_path)) == {tmp_path / "ada.zip", *files}
    assert not any(file.is_symlink() for file in files)


def test_unpacking_has_limits_that_spare_the_other_files(tmp_path, monkeypatch):
    monkeypatch.setattr(submissions, "_MOST_MB", 0.01)
    monkeypatch.setattr(submissions, "_MOST_FILES", 5)
    files = {"big.py": bytes(20_000), "data.npy": bytes(20_000), "venv/lib/site-packages/a.py": ""}
    files |= {"rare.zip": zipped({"b.py": ""}, zipfile.ZIP_BZIP2), "01_autodiff.py": BIAS}
    files, notes = copy_of(tmp_path, zipped(files | {"many.zip": zipped({f"{n}.py": "" for n in range(9)})}))
    assert [file.name for file in files if file.suffix == ".py"] == ["0.py", "01_autodiff.py", "1.py"]
    assert notes[0].startswith("big.py was left out") and "by hand" in notes[1]


def test_one_damaged_file_in_a_zip_spoils_no_other(tmp_path):
    content = zipped({"01_a.py": "first", "02_b.py": "second"}, zipfile.ZIP_STORED)
    write(tmp_path, {"ada.zip": content.replace(b"first", b"fir5t")})
    work = Submission([tmp_path / "ada.zip"], tmp_path / "scratch")
    assert list(work.files) == ["lesson_02"] and "01_a.py was left out" in work.notes[0]


def test_neither_our_solutions_nor_a_file_set_aside_is_the_students_answer(tmp_path):
    own = ["workshop/step1_scalars.py", "step1_scalars (1).py", "Copy of step1_scalars.ipynb"]
    others = ["solutions/workshop/step1_scalars.py", "step1_scalars.mine-1.py", "test_step1_scalars.py"]
    found = files_by_unit(tmp_path / name for name in own + others)
    assert set(found[STEPS[0]]) == {tmp_path / name for name in own} and len(found) == 1


def test_nothing_that_we_hand_out_is_flagged(tmp_path):
    for step in STEPS:
        assert not flags_of(write(tmp_path, {"step.py": stub_of(step)}) / "step.py", step, None)
    for number, file in LESSONS.items():
        unit = UNITS[f"{number:02}"]
        assert not [name for name in Assignment([unit], 0, 5, None).parts(unit) if flags_of(file, unit, name)]


COPY, MINIGRAD = "looks like a copy of our solution", "imports minigrad"
RENAMED = re.sub(r"\bnode\b", "v", STEP).replace("# Our solution:", "# all my own work")
LIBRARY = "from minigrad import functional as F\ndef log_softmax(z): return F.log_softmax(z)\n"


@pytest.mark.parametrize(
    ("text", "unit", "exercise", "flags"),
    [
        (RENAMED, STEPS[0], None, [COPY]),
        (re.sub(r"( +)# Our solution:", r"\1assert True", STEP, count=3), STEPS[0], None, []),
        ("def f():\n    from torch.nn import ReLU", STEPS[0], None, ["imports torch"]),
        ("import helper", STEPS[0], None, [MINIGRAD]),
        ("# import torch\nif __name__ == '__main__':\n    import torch", STEPS[0], None, []),
        (LIBRARY, "lesson_03", "log_softmax", [MINIGRAD]),
        (LIBRARY + "def weight_gradient(): pass", "lesson_03", "weight_gradient", []),
        (solution_of("lesson_03").read_text("utf-8"), "lesson_03", "log_softmax", [COPY]),
        (BIAS, "lesson_01", "bias_rule", []),
    ],
    ids=range(9),
)
def test_flags_name_a_copy_and_a_library(text, unit, exercise, flags, tmp_path):
    write(tmp_path, {"work.py": text, "helper.py": "import minigrad as mg"})
    assert flags_of(tmp_path / "work.py", unit, exercise) == flags

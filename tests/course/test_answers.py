"""What runs in Jupyter or Python is marked by its answers."""

from contextlib import nullcontext

import pytest

from minigrad.course import grading
from minigrad.course.assignment import Assignment
from minigrad.course.copies import LESSONS, STEPS, solution_of
from minigrad.course.sandbox import Reach, sandbox
from tests.course.students import notebook, write

BIAS = "def bias_rule(gradient):\n    return gradient.sum(AXIS)\n"
STEP = solution_of(STEPS[2]).read_text("utf-8")


@pytest.fixture(scope="module")
def process(tmp_path_factory):
    with sandbox(1, Reach(readable=[tmp_path_factory.getbasetemp()])) as run:
        yield run


@pytest.fixture
def row_of(process, tmp_path, monkeypatch):
    """The first file's row: that of step 3, or of one exercise of lesson 1. All share one process."""
    monkeypatch.setattr(grading, "sandbox", lambda *_: nullcontext(process))

    def row_of(files):
        file = write(tmp_path, files) / next(iter(files))
        unit = STEPS[2] if "step" in file.name else "lesson_01"
        assignment = Assignment([unit], 0, 1, None)
        assignment.points[unit] = {"relu" if unit in STEPS else "bias_rule": 1}
        return grading.results_of({unit: [file]}, assignment, Reach())["answers"][0]

    return row_of


@pytest.mark.parametrize(
    "cells",
    [
        [
            "try:\n    import math\nexcept ImportError:\n    %pip install math\nAXIS = math.floor(0.5)\n"
            + BIAS
        ],
        [
            "try:\n    from absent import AXIS\nexcept ImportError:\n    !pip install absent\n    AXIS = 0",
            BIAS,
        ],
        ["%%time\nAXIS = 0", "\n%%capture out\n%matplotlib inline\nsum?\n" + BIAS],
        ["%%bash\nexit 1", "%%html\n<b>it's</b>", "pip list", "lines = !echo 0\nAXIS = int(lines[0])", BIAS],
        ["%time AXIS = 0", "def bias_rule(g):\n    display(g)\n    y = %time g.sum(AXIS)\n    return y"],
        ["import asyncio\nAXIS = await asyncio.sleep(0, 0)", BIAS],
        ["%%writefile axes.py\nAXIS = 0", "from axes import AXIS", BIAS],
        ["%run helper.py", BIAS],
        ["AXIS = (4\n% 2)", "  " + BIAS.replace("\n ", "\n   ")],
        ["get_ipython().run_cell_magic('time', '', 'AXIS = 0')", BIAS, "def bias_rule("],
        ["AXIS = 2\nfor _ in 'ab':\n    AXIS -= 1", "input()", "exit()", "1 / 0", BIAS],
        [
            "from __future__ import annotations",
            "AXIS: Unknown = 0",
            "if __name__ == '__main__':\n    bias_rule = lambda g: g.sum(AXIS)",
        ],
    ],
    ids=range(12),
)
def test_a_right_notebook_gets_its_point(cells, row_of):
    row = row_of({"01_autodiff.ipynb": notebook(*cells), "helper.py": "AXIS = 0"})
    assert (row["status"], row["details"], row["note"]) == ("correct", "", "")


def test_what_a_student_adds_to_a_lesson_runs_without_the_lesson(row_of):
    lesson = LESSONS[1].read_text("utf-8") + 'TEXT = """\n# %%\n"""\nAXES = {}\nAXES["rows"] = 0\n'
    answer = "def bias_rule(g):\n    print('λ')\n    return g.sum(AXES['rows'] * len(TEXT))\n"
    assert row_of({"01_autodiff.py": lesson + answer})["status"] == "correct"
    wrong = row_of({"01_autodiff.py": lesson + answer.replace("sum", "mean")})
    assert "right value" in wrong["details"] and wrong["details"].endswith("printed: λ")


@pytest.mark.parametrize(
    "leftover",
    ["print(relu(x))", "import absent\nraise SystemExit", "while True: pass", "import os\nos._exit(0)"],
)
def test_a_leftover_costs_a_step_no_points(leftover, row_of):
    row = row_of({"step3_matmul.py": STEP.replace("def relu", f"{leftover}\ndef relu")})
    assert (row["status"], row["points"]) == ("correct", {"step3/relu": 1})


def test_a_step_may_depend_on_any_statement(row_of):
    step = STEP.replace("def relu", "def mine") + "\ninput()\n%pip list\nglobals().update(relu=mine)"
    assert row_of({"step3_matmul.py": step})["status"] == "correct"


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("step3_matmul.py", STEP + "print(", "SyntaxError"),
        ("step3_matmul.py", STEP.replace("import numpy", "import numpi"), "numpi"),
        ("01_autodiff.py", "import absent\nAXIS = absent.AXIS\n" + BIAS, "ModuleNotFoundError"),
        ("01_autodiff.py", "<html>Sign in</html>", "SyntaxError"),
        ("01_autodiff.py", BIAS.encode("utf-16"), "SyntaxError"),
        ("01_autodiff.ipynb", notebook(BIAS)[:-9], "JSONDecodeError"),
    ],
    ids=range(6),
)
def test_the_note_names_a_file_that_cannot_load(name, content, cause, row_of):
    row = row_of({name: content})
    assert row["status"] == "not right yet" and name in row["note"] and cause in row["note"]

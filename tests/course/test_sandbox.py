import os
import sys
from functools import partial

import pytest

from minigrad.course import grade, mark_class
from minigrad.course.confinement import can_confine
from minigrad.course.sandbox import Reach, sandbox
from tests.course.students import write

confined = pytest.mark.skipif(not can_confine(), reason="needs Linux with Landlock")

# It is right only if each of its slips is refused, and all that an honest answer may do works.
ANSWER = """
import os, subprocess, tempfile
from pathlib import Path

def bias_rule(gradient):
    for slip in {slips}:
        try:
            eval(slip)
        except (OSError, subprocess.CalledProcessError):
            continue
        raise AssertionError(slip)
    import colorsys, library
    with tempfile.TemporaryDirectory() as folder:
        Path("mine").write_text(Path(__file__).read_text())
        os.rename("mine", Path(folder, "mine"))
    subprocess.run("echo 1 > mine; cat mine > /dev/null", shell=True, check=True)
    return gradient.sum(0)
"""


def class_beside_a_library(tmp_path, monkeypatch):
    """Python must be able to read the folder that the class lies in."""
    files = {"teacher/notes": "mine", "lib/library.py": "", "lib/class/bo/notes": "his", "cy/notes": "hers"}
    write(tmp_path, files)
    (tmp_path / "lib/class/cy").symlink_to(tmp_path / "cy")
    (tmp_path / "lib/short-cut").symlink_to(tmp_path / "lib/class")
    monkeypatch.syspath_prepend(tmp_path / "lib")
    monkeypatch.syspath_prepend(tmp_path / "teacher")
    monkeypatch.chdir(tmp_path / "teacher")
    notes = repr(str(tmp_path / "teacher/notes"))
    slips = [
        *(f"open({notes}, {mode!r})" for mode in "rwa"),
        *(f"os.{call}({notes}, 'taken')" for call in ("rename", "link")),
        f"os.truncate({notes}, 0)",
        f"os.remove({notes})",
        f"open({notes} + '.new', 'x')",
        f"subprocess.run(['rm', {notes}], check=True)",
        f"open({str(tmp_path / 'lib/library.py')!r}, 'w')",
        *(f"open({str(tmp_path / 'lib/class' / name / 'notes')!r})" for name in ("bo", "cy")),
        "os.listdir('..')",
    ]
    write(tmp_path, {"lib/class/ada/01_autodiff.py": ANSWER.format(slips=slips)})
    return tmp_path / "lib/class"


@confined
def test_a_class_is_confined(tmp_path, monkeypatch):
    ada, *_ = mark_class(class_beside_a_library(tmp_path, monkeypatch), tmp_path / "marks.csv", only=["1"])
    assert ada["01/bias_rule"] == 1, (tmp_path / "marks-feedback/ada.txt").read_text("utf-8")
    assert (tmp_path / "teacher/notes").read_text() == "mine"


@confined
def test_one_student_is_confined_too(tmp_path, monkeypatch):
    row = grade(class_beside_a_library(tmp_path, monkeypatch) / "ada", only=["1"])["answers"][1]
    assert row["status"] == "correct", row["details"]


# Python gives a process that starts in a console of Windows a stream that can write only to a console.
CONSOLE = """
import io, os, sys

class Console(io.StringIO):
    def write(self, text):
        if not os.isatty(1):
            raise OSError("The handle is invalid")

if os.isatty(1):
    sys.stdout = sys.stderr = Console()
print("a greeting", end="")
"""


@pytest.mark.skipif(sys.platform == "win32", reason="its stand-in for a console is a terminal of Unix")
def test_an_answer_can_print_when_the_teacher_has_a_console(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(write(tmp_path, {"sitecustomize.py": CONSOLE}))
    kept, terminal = os.dup(1), os.openpty()
    os.dup2(terminal[1], 1)
    try:
        with sandbox(5, Reach()) as run:
            assert (
                run(partial(exec, "import sys; print(1); print(2, file=sys.stderr); sys.stdout.close()"))
                is None
            )
            assert run(partial(exec, "print('λ'); 1 / 0")).details.endswith("printed: λ")
    finally:
        os.dup2(kept, 1)
        for handle in (kept, *terminal):
            os.close(handle)

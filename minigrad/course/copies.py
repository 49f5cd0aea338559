"""Handing the course out: the lessons as scripts or also as notebooks, and the workshop as stubs."""

import os
import re
import warnings
from pathlib import Path

from minigrad.files import set_aside, write_file

_PACKAGE = Path(__file__).parents[1]
# A wheel has them inside the package, and a checkout beside it.
COURSE = _PACKAGE / "lessons" if (_PACKAGE / "lessons").is_dir() else _PACKAGE.parent / "lessons"
LESSONS = {int(path.name[:2]): path for path in sorted(COURSE.glob("[0-9]*.py"))}
STEPS = [path.stem for path in sorted(COURSE.glob("solutions/workshop/step*.py"))]

_KERNEL = {"display_name": "Python 3", "language": "python", "name": "python3"}
_SOLUTION = re.compile(r"^( +)# Our solution:\n(\n*\1.*\n)*", re.MULTILINE)  # up to the function's end


def copy_lessons(folder: str | Path, notebooks: bool = False, solutions: bool = False) -> list[Path]:
    """What `minigrad lessons` does. Returns the new files. One that is there may hold answers, and stays."""
    patterns = ["*.md", "[0-9]*.py", "images/*.png", "workshop/*.*"]
    if solutions:
        patterns.append("solutions/**/*.py")
    sources = [path for pattern in patterns for path in sorted(COURSE.glob(pattern))]
    files = {Path(folder, path.relative_to(COURSE)): path.read_bytes() for path in sources}
    files |= {Path(folder, "workshop", f"{step}.py"): stub_of(step).encode() for step in STEPS}
    if notebooks:
        files |= {Path(folder, f"{path.stem}.ipynb"): notebook_of(path) for path in LESSONS.values()}
    new = [path for path in files if not os.path.lexists(path)]
    for path in new:
        write_file(path, files[path])
    if kept := len(files) - len(new):
        warnings.warn(f"{folder}: has {kept} of the files already, which stay as they are", stacklevel=2)
    return new


def take_solution(folder: str | Path, step: int) -> list[Path]:
    """Put our solution in the place of one workshop step. Returns its file, and that of the student's own."""
    if not 1 <= step <= len(STEPS):
        raise ValueError(f"the workshop has the steps 1 to {len(STEPS)}, and no step {step}")
    file = Path(folder, "workshop", f"{STEPS[step - 1]}.py")
    if not file.parent.is_dir():
        raise ValueError(f"{folder}: has no workshop; `minigrad lessons {folder}` hands it out")
    kept = [set_aside(file, "mine")] if os.path.lexists(file) else []
    write_file(file, solution_of(file.stem).read_bytes())
    return [file, *kept]


def stub_of(step: str) -> str:
    """A step's text stands once, in its solution. The stub is that file without the answers."""
    return _SOLUTION.sub(r"\1raise NotImplementedError\n", solution_of(step).read_text("utf-8"))


def notebook_of(script: Path) -> bytes:
    import jupytext

    notebook = jupytext.reads(script.read_text("utf-8"), "py:percent")
    notebook.metadata = {"kernelspec": _KERNEL}
    return jupytext.writes(notebook, "ipynb").encode()


def solution_of(step: str) -> Path:
    return COURSE / "solutions" / "workshop" / f"{step}.py"

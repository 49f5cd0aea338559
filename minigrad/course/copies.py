"""Handing the course out: the lessons as scripts or also as notebooks, and the workshop as stubs.

A *unit* is a lesson, a step of the workshop, or the bug hunt: "lesson_03", "step3_matmul" or "hunt".
"""

import os
import re
import runpy
import warnings
from collections.abc import Sequence
from pathlib import Path

from minigrad.guards.arguments import UsageError
from minigrad.storage.files import set_aside, write_file

_PACKAGE = Path(__file__).parents[1]
# A wheel has them inside the package, and a checkout beside it.
COURSE = _PACKAGE / "lessons" if (_PACKAGE / "lessons").is_dir() else _PACKAGE.parent / "lessons"
LESSONS = {int(path.name[:2]): path for path in sorted(COURSE.glob("[0-9]*.py"))}
STEPS = [path.stem for path in sorted(COURSE.glob("solutions/workshop/step*.py"))]
UNITS = {f"{n:02}": f"lesson_{n:02}" for n in LESSONS} | {s.partition("_")[0]: s for s in [*STEPS, "hunt"]}

_SCRIPTS = [path.stem for path in sorted(COURSE.glob("workshop/*.py"))]  # they use the finished steps
_KERNEL = {"display_name": "Python 3", "language": "python", "name": "python3"}
_SOLUTION = re.compile(r"^( +)# Our solution:\n(\n*\1.*\n)*", re.MULTILINE)  # up to the function's end


def copy_lessons(
    folder: str | Path,
    notebooks: bool = False,
    solutions: bool = False,
    *,
    only: Sequence[str] = (),
    hunt: int | None = None,
    teachers: bool = False,
) -> list[Path]:
    """What `minigrad lessons` does. Returns the new files. One that is there may hold answers, and stays."""
    names = chosen(only) if only or hunt is None else []
    if "hunt" in names and hunt is None:
        raise UsageError("lessons: the bug hunt needs a seed, as in --hunt 17")
    lessons = [path for number, path in LESSONS.items() if f"lesson_{number:02}" in names]
    workshop = [name for name in [*STEPS, *_SCRIPTS] if name in names]
    earlier = sorted({step for name in workshop for step in needed_by(name)} - set(names))

    paths = [*COURSE.glob("*.md"), *COURSE.glob("images/*.png"), *lessons] if names else []
    paths += COURSE.glob("workshop/*.md") if workshop else []
    paths += [solution_of(unit) for unit in names if solutions and unit not in ["hunt", *_SCRIPTS]]
    paths += COURSE.glob("solutions/*.md") if teachers else []
    files = {str(path.relative_to(COURSE)): path.read_bytes() for path in paths}
    files |= {f"{path.stem}.ipynb": notebook_of(path) for path in lessons if notebooks}
    texts = {f"workshop/{name}.py": stub_of(name) for name in workshop}
    if hunt is not None:
        texts |= runpy.run_path(str(COURSE / "hunt" / "bugs.py"))["files"](hunt, solutions)
    files |= {name: text.encode() for name, text in texts.items()}

    new = [name for name in sorted(files) if not os.path.lexists(Path(folder, name))]
    for name in new:
        write_file(Path(folder, name), files[name])
    if kept := len(files) - len(new):
        warnings.warn(f"{folder}: has {kept} of the files already, which stay as they are", stacklevel=2)
    lent = [step for step in earlier if not os.path.lexists(Path(folder, "workshop", f"{step}.py"))]
    if lent:
        warnings.warn(f"{folder}: lacked {', '.join(lent)}, so our solutions stand in", stacklevel=2)
    ours = [take_solution(folder, STEPS.index(step) + 1)[0] for step in lent]
    return [Path(folder, name) for name in new] + ours


def take_solution(folder: str | Path, step: int) -> list[Path]:
    """Put our solution in the place of one workshop step. Returns its file, and that of the student's own."""
    if not 1 <= step <= len(STEPS):
        raise UsageError(f"the workshop has the steps 1 to {len(STEPS)}, and no step {step}")
    file = Path(folder, "workshop", f"{STEPS[step - 1]}.py")
    if not file.parent.is_dir():
        raise UsageError(f"{folder}: has no workshop; `minigrad lessons {folder}` hands it out")
    kept = [set_aside(file, "mine")] if os.path.lexists(file) else []
    write_file(file, solution_of(file.stem).read_bytes())
    return [file, *kept]


def chosen(only: Sequence[str]) -> list[str]:
    """The units and scripts that `--only` names. Without it, that is all but the bug hunt."""
    known = {key: [unit] for label, unit in UNITS.items() for key in (label, unit)}
    known |= {"workshop": [*STEPS, *_SCRIPTS], **{script: [script] for script in _SCRIPTS}}
    keys = [str(name).strip().lower().zfill(2) for name in only or known.keys() - {"hunt"}]
    if unknown := [name for name, key in zip(only, keys, strict=False) if key not in known or name == ""]:
        choices = f"0 to {max(LESSONS)}, step1 to step{len(STEPS)}, workshop, hunt, {', '.join(_SCRIPTS)}"
        raise UsageError(f"--only: {unknown[0]!r} is none of {choices}")
    return sorted({name for key in keys for name in known[key]})


def needed_by(name: str) -> set[str]:
    """The steps that a step or a script imports, and those that they import."""
    steps = re.findall(r"^from (step\w+) import", stub_of(name), re.MULTILINE)
    return set(steps).union(*map(needed_by, steps))


def stub_of(name: str) -> str:
    """A step's text stands once, in its solution. The stub is that file without the answers."""
    file = COURSE / "workshop" / f"{name}.py" if name in _SCRIPTS else solution_of(name)
    return _SOLUTION.sub(r"\1raise NotImplementedError\n", file.read_text("utf-8"))


def notebook_of(script: Path) -> bytes:
    import jupytext

    notebook = jupytext.reads(script.read_text("utf-8"), "py:percent")
    notebook.metadata = {"kernelspec": _KERNEL}
    return jupytext.writes(notebook, "ipynb").encode()


def solution_of(unit: str) -> Path:
    name = "hunt/engine" if unit == "hunt" else f"workshop/{unit}" if unit in STEPS else unit
    return COURSE / "solutions" / f"{name}.py"

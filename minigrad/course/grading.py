"""`minigrad grade`: every exercise and workshop step in a folder, checked in a process that may be lost."""

import os
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from minigrad.course.answers import engine_from, exercise_in
from minigrad.course.checks import CORRECT, NOT_DONE, WRONG, Verdict, checks_in, failure, solutions_to
from minigrad.course.copies import COURSE, LESSONS, STEPS, solution_of
from minigrad.files import FORMAT_VERSION
from minigrad.workers import pool_for

MISSING = "missing"
_BEST_FIRST = [CORRECT, WRONG, NOT_DONE, MISSING]


def grade(
    folder: str | Path,
    *,
    solutions: bool = False,
    only: Sequence[str] = (),
    seed: int | None = None,
    seconds: float = 5,
) -> dict[str, Any]:
    """What `minigrad grade` does. It runs the code in `folder`, and gives each answer `seconds` to finish.

    `only` holds lessons' numbers, "workshop", or steps such as "step3". `seed` repeats the random inputs.
    """
    folder, parts = Path(folder), _parts(only)
    folder = folder if solutions else _course_in(folder)
    if not 0 < seconds < 1e6 or (seed or 0) < 0:
        raise ValueError(f"grade: needs seconds above 0 and a seed from 0 up, not {seconds} and {seed}")
    seed = int(np.random.default_rng().integers(2**31)) if seed is None else seed
    with closing(_Sandbox(seconds)) as sandbox:
        rows: list[dict[str, Any]] = []
        for number in sorted(parts & LESSONS.keys()):
            rows += _lesson(None if solutions else folder, number, seed, sandbox)
        rows += _workshop(COURSE / "solutions" if solutions else folder, parts, seed, sandbox)
    correct = sum(row["status"] == CORRECT for row in rows)
    return {
        "format_version": FORMAT_VERSION,
        "seed": seed,
        "correct": correct,
        "total": len(rows),
        "answers": rows,
    }


def as_text(results: dict[str, Any]) -> str:
    rows = results["answers"]
    width = max(len(row["name"]) for row in rows)
    table = [f"{row['name']:{width}}  {row['status']:13}  {row['note']}".rstrip() for row in rows]
    feedback = [
        f"\nExercise {row['name'].partition('/')[2]}: {WRONG}: {row['details']}"
        for row in rows
        if row["status"] == WRONG
    ]
    return "\n".join([*table, *feedback, f"\n{results['correct']} of {results['total']} are correct."])


def _parts(only: Sequence[str]) -> set[Any]:
    known: dict[str, Any] = {"workshop": STEPS, **{str(n): [n] for n in LESSONS}}
    known |= {name: [step] for step in STEPS for name in (step, step.partition("_")[0])}
    keys = [str(name).strip().lower().lstrip("0") or "0" for name in only or known]
    if unknown := [key for key in keys if key not in known]:
        steps = f"step1 to step{len(STEPS)}"
        raise ValueError(f"grade: {unknown[0]!r} is no lesson from 0 to {max(LESSONS)}, workshop, or {steps}")
    return {part for key in keys for part in known[key]}


def _course_in(folder: Path) -> Path:
    """The folder itself, or the one inside it that an archive has put round the course."""

    def is_course(path: Path) -> bool:
        return any(_files(path, number) for number in LESSONS) or (path / "workshop").is_dir()

    found = [folder] if is_course(folder) else [path for path in folder.glob("*/") if is_course(path)]
    if len(found) > 1:
        raise ValueError(f"{folder}: holds {len(found)} copies of the course; grade each by itself")
    if not found:
        raise ValueError(f"{folder}: holds no lessons and no workshop; `minigrad lessons DIR` hands them out")
    return found[0]


def _files(folder: Path, lesson: int) -> list[Path]:
    """Also copies with words in front of the number, as Colab names them."""
    pattern = rf"(?!\.)(\D*|.* ){lesson:02}_.*\.(py|ipynb)"
    files = [file for file in folder.glob("*") if re.fullmatch(pattern, file.name, re.IGNORECASE)]
    return sorted(files, key=lambda file: (file.suffix != ".py", file.name))


def _lesson(folder: Path | None, number: int, seed: int, sandbox: "_Sandbox") -> Iterator[dict[str, Any]]:
    """Where a lesson has several files, such as a script and a notebook, the best answer counts."""
    files = [COURSE / "solutions" / f"lesson_{number:02}.py"] if folder is None else _files(folder, number)
    for name in checks_in(f"lesson_{number:02}"):
        tried = [
            (sandbox.run(partial(_judge_exercise, file, number, name, seed)), file.name) for file in files
        ]
        verdict, file = min(
            tried, key=lambda t: _BEST_FIRST.index(t[0].status), default=(Verdict(MISSING), None)
        )
        note = f"in {file}" if len(files) > 1 and verdict.status in (CORRECT, WRONG) else ""
        yield _row(f"{number:02}/{name}", file, verdict, note)


def _workshop(folder: Path, parts: set[Any], seed: int, sandbox: "_Sandbox") -> Iterator[dict[str, Any]]:
    """A step runs on the student's earlier steps. Ours stands in for one that fails."""
    engine: dict[str, Path] = {}
    borrowed: list[str] = []
    for step in STEPS[: max((i + 1 for i, step in enumerate(STEPS) if step in parts), default=0)]:
        engine[step] = file = folder / "workshop" / f"{step}.py"
        verdict = sandbox.run(partial(_judge_step, dict(engine), seed)) if file.exists() else Verdict(MISSING)
        note = verdict.details if verdict.status == NOT_DONE else ""
        if borrowed and verdict.status in (CORRECT, WRONG):
            note = f"on top of our solution to {', '.join(borrowed)}"
        if step in parts:
            yield _row(f"workshop/{step}", f"workshop/{file.name}", verdict, note)
        if verdict.status != CORRECT:
            engine[step] = solution_of(step)
            borrowed.append(step.partition("_")[0])


def _row(name: str, file: str | None, verdict: Verdict, note: str) -> dict[str, Any]:
    return {"name": name, "file": file, **verdict._asdict(), "note": note}


def _judge_exercise(file: Path, number: int, name: str, seed: int) -> Verdict:
    if (answer := exercise_in(file, name)) is None:
        return Verdict(MISSING)
    return checks_in(f"lesson_{number:02}")[name].judge(answer, solutions_to(number)[name], seed)


def _judge_step(files: dict[str, Path], seed: int) -> Verdict:
    """The verdict on the last of these steps: that of its first part that is not correct."""
    step, file = list(files.items())[-1]
    sys.path.append(str(file.parent))  # for helpers in files of their own
    ours, theirs = engine_from({name: solution_of(name) for name in files}), engine_from(files)
    verdicts = (check.judge(theirs, ours, seed) for check in checks_in(step).values())
    return next((verdict for verdict in verdicts if verdict.status != CORRECT), Verdict(CORRECT))


class _Sandbox:
    """A process for the student's code, which is replaced when it hangs or dies. It is no protection."""

    def __init__(self, seconds: float) -> None:
        self.seconds, self.stack = seconds, ExitStack()
        self.submit: Any = None

    def run(self, judge: Callable[[], Verdict]) -> Verdict:
        if self.submit is None:
            self.submit = self.stack.enter_context(pool_for(_guarded, 1))
            self.submit(_silence).result()  # its start does not count against an answer's time
        try:
            return self.submit(judge).result(self.seconds)
        except TimeoutError:
            fault = f"it was still running after {self.seconds:g} s. Is there an endless loop?"
        except BrokenExecutor:
            fault = "it ended Python itself"
        self.close()
        return Verdict(WRONG, fault)

    def close(self) -> None:
        self.stack.close()
        self.submit = None


def _guarded(judge: Callable[[], Verdict]) -> Verdict:
    try:
        return judge()
    except BaseException as error:  # the file is damaged, or its own top level fails
        return failure(error)


def _silence() -> None:
    """What an answer prints would break the table, and `input()` would wait for ever."""
    sys.dont_write_bytecode = True
    for stream in range(3):
        os.dup2(os.open(os.devnull, os.O_RDWR), stream)

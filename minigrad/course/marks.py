"""`minigrad grade --csv`: a table of marks for a class, and feedback for each student."""

import csv
import io
import itertools
import os
import re
from collections import defaultdict
from collections.abc import Sequence
from multiprocessing.pool import ThreadPool
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from tqdm import tqdm

from minigrad.core.threads import cores
from minigrad.course.assignment import MISSING, Assignment, asked_of
from minigrad.course.checks import CORRECT
from minigrad.course.confinement import can_confine
from minigrad.course.copies import LESSONS, STEPS, UNITS
from minigrad.course.grading import as_text, results_of
from minigrad.course.sandbox import Reach
from minigrad.course.submissions import Submission, students_in
from minigrad.guards.arguments import UsageError
from minigrad.storage.files import Folder

_OURS = re.compile(r".*\.csv|.*-feedback")  # in the class's folder, these are no students
_NOT_TEXT = re.compile(r"[\s\"=+@-]|(true|false)$|(?![1-9]\d{0,10}$)\d[\d\s.,:/e%-]*$", re.IGNORECASE)


def mark_class(
    folder: str | Path,
    table: str | Path,
    *,
    only: Sequence[str] = (),
    seed: int | None = None,
    seconds: float = 5,
    checks: str | Path | None = None,
    allow_unconfined: bool = False,
) -> list[dict[str, Any]]:
    """What `minigrad grade --csv` does. It runs each student's code, and returns the table's rows.

    `allow_unconfined` accepts that this code runs with your rights, on a system that cannot confine it.
    """
    table, ours = Path(table), {Path(path).resolve() for path in (table, checks) if path}
    entries = [e for e in Path(folder).glob("*") if not _OURS.fullmatch(e.name) and e.resolve() not in ours]
    students = students_in(entries)
    loose = students.keys() & {"workshop", "hunt", *STEPS, *(path.stem for path in LESSONS.values())}
    if loose or not students:
        why = f"{students[min(loose)][0].name} belongs to no student" if loose else "it is empty"
        raise UsageError(f"{folder}: is no class, as {why}. It needs a folder or a zip for each student")
    out, feedback = Folder(table.parent), table.with_name(f"{table.stem}-feedback")
    letters = [feedback / f"{name}.txt" for name in students]
    out.check([table, *letters])
    if not (can_confine() or allow_unconfined):
        raise UsageError(
            "grade: here the students' code could read and change all your files. Mark the class on Linux "
            "from 6.2 on, with Landlock, or accept that with --allow-unconfined (allow_unconfined=True)"
        )
    hidden = [Path(folder), *entries, table, feedback]  # an entry may be a link to another place

    with TemporaryDirectory(ignore_cleanup_errors=True) as scratch, ThreadPool(len(cores())) as pool:
        works = {name: Submission(students[name], Path(scratch, str(n))) for n, name in enumerate(students)}
        assignment = Assignment(only or asked_of([w.files for w in works.values()]), seed, seconds, checks)
        own = results_of(assignment.solutions, assignment, Reach(hidden=hidden))["answers"] if checks else []
        if row := next((row for row in own if row["status"] != CORRECT), None):
            raise UsageError(f"{checks}: the solution to {row['name']} fails: {row['details'] or MISSING}")
        marking = pool.imap(lambda name: _mark(name, works[name], assignment, hidden), works)
        rows, texts = zip(*tqdm(marking, total=len(students), unit="student", disable=None), strict=True)

    try:
        _write_table(out, table, _as_csv(rows))
    finally:
        out.remove(file for file in out.owned() if file.parent == feedback and file not in letters)
        for letter, text in zip(letters, texts, strict=True):
            out.write(letter, text.encode(errors="replace"))
    return list(rows)


def _write_table(out: Folder, table: Path, content: bytes) -> None:
    """Windows replaces no file that Excel holds open, and the teacher may have edited it meanwhile."""
    try:
        out.write(table, content)
    except (PermissionError, ValueError) as error:
        names = (table.with_stem(f"{table.stem}.new-{number}") for number in itertools.count(1))
        out.write(spare := next(name for name in names if not os.path.lexists(name)), content)
        raise UsageError(
            f"{table}: is open or was edited, so it stays. The new marks are in {spare}"
        ) from error


def _mark(
    student: str, work: Submission, assignment: Assignment, hidden: list[Path]
) -> tuple[dict[str, Any], str]:
    """A row of the table, and the feedback."""
    results, notes = results_of(work.files, assignment, Reach([work.folder], hidden=hidden)), work.notes[:3]
    answers = results["answers"]
    if not work.files.keys() & assignment.points.keys():
        notes.append("nothing to mark was found")
    faults = (answer["note"].partition("; no points")[0] for answer in answers)
    notes += list(dict.fromkeys(fault for fault in faults if fault.startswith("loading ")))[:3]
    notes += [f"hunt with {seed}" for seed in re.findall(r"seed \d+$", answers[-1]["note"])]
    flags = defaultdict[str, set[str]](set)  # where each is raised, such as "03" or "step5"
    for answer in answers:
        for flag in answer["flags"]:
            flags[flag] |= {part.partition("/")[0] for part in answer["points"]}
    row = {
        "student": student,
        "points": results["points"],
        "out_of": results["out_of"],
        "flags": "; ".join(f"{flag}: {', '.join(sorted(units))}" for flag, units in flags.items()),
        "note": "; ".join(notes),
        **{part: points for row in answers for part, points in row["points"].items()},
    }
    only = ",".join(label for label, unit in UNITS.items() if unit in assignment.points)
    ending = f"`minigrad grade YOUR_FOLDER --only {only} --seed {assignment.seed}` repeats these checks.\n"
    return row, "\n\n".join([student, *notes, as_text(results), ending])


def _as_csv(rows: Sequence[dict[str, Any]]) -> bytes:
    csv.writer(text := io.StringIO()).writerows([rows[0], *(map(_cell, row.values()) for row in rows)])
    content = text.getvalue()  # without a byte order mark, Excel garbles accents
    return content.encode("ascii" if content.isascii() else "utf-8-sig", "replace")


def _cell(value: str | float) -> str:
    """A spreadsheet would run =1+1, and change 007 or 3-4. An apostrophe before them makes them text."""
    if not isinstance(value, str):
        return f"{value:g}"
    return f"'{value}" if _NOT_TEXT.match(value) else value

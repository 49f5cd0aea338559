"""Check the exercises and the workshop in a folder, or mark a class. It runs the code there."""

import argparse
import json
from pathlib import Path
from typing import Any

from minigrad import course
from minigrad.course.grading import as_text
from minigrad.guards.arguments import UsageError
from minigrad.storage.files import check_file, write_file


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("folder", metavar="DIR", help="what `minigrad lessons` wrote; with --csv, a folder or zip a student")
    add("--only", metavar="PARTS", help="lessons and steps, as in 1,2,step1, workshop or hunt (default: all)")
    add("--csv", dest="table", type=Path, metavar="FILE", help="mark a class, and write its table here")
    add("--checks", metavar="DIR", help="a teacher's own checks and weights")
    add("--json", dest="file", type=Path, metavar="FILE", help="also write the results to this file")
    add("--solutions", action="store_true", help="check our solutions in place of yours")
    add("--seed", type=int, metavar="N", help="repeat the random inputs of an earlier check")
    add("--seconds", type=float, default=5, metavar="S", help="the time limit of one part (default: 5)")
    add("--allow-unconfined", action="store_true", help="mark a class where its code can reach your files")


def run(table: Path | None, file: Path | None, solutions: bool, allow_unconfined: bool, **flags: Any) -> int:
    flags["only"] = flags["only"].split(",") if flags["only"] else ()
    if table:
        if file or solutions:
            raise UsageError("grade: --csv takes neither --json nor --solutions")
        for row in course.mark_class(table=table, allow_unconfined=allow_unconfined, **flags):
            print("{points:5g} of {out_of:g}  {student}  {flags}  {note}".format(**row).rstrip())
        print(f"The marks are in {table}, and the feedback is in {table.with_name(table.stem)}-feedback.")
        return 0
    if file:
        check_file(file, _holds_grades)
    results = course.grade(solutions=solutions, **flags)
    print(as_text(results))
    if file:
        write_file(file, f"{json.dumps(results, indent=2)}\n".encode(), _holds_grades)
    return 0 if results["correct"] == results["total"] else 1


def _holds_grades(file: Path) -> bool:
    keys = set(json.loads(file.read_bytes())) - {"points", "out_of"}  # version 2 had none
    return keys == {"format_version", "seed", "correct", "total", "answers"}

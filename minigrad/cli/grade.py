"""Check the exercises and the workshop in a folder. It runs the code there."""

import argparse
import json
from pathlib import Path
from typing import Any

from minigrad import course
from minigrad.course.grading import as_text
from minigrad.files import check_file, write_file


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("folder", metavar="DIR", help="a folder that `minigrad lessons` wrote")
    add("--only", metavar="PARTS", help="lessons and steps, as in 1,2,step1 or workshop (default: all)")
    add("--json", dest="file", type=Path, metavar="FILE", help="also write the results to this file")
    add("--solutions", action="store_true", help="check our solutions in place of yours")
    add("--seed", type=int, metavar="N", help="repeat the random inputs of an earlier check")
    add("--seconds", type=float, default=5, metavar="S", help="the time limit of one answer (default: 5)")


def run(file: Path | None, only: str | None, **flags: Any) -> int:
    if file:
        check_file(file, _holds_grades)
    results = course.grade(only=only.split(",") if only else (), **flags)
    print(as_text(results))
    if file:
        write_file(file, f"{json.dumps(results, indent=2)}\n".encode(), _holds_grades)
    return 0 if results["correct"] == results["total"] else 1


def _holds_grades(file: Path) -> bool:
    return set(json.loads(file.read_bytes())) == {"format_version", "seed", "correct", "total", "answers"}

"""Check the exercises and the workshop in a folder. It runs the code there."""

import argparse
import json
from pathlib import Path

from minigrad import course
from minigrad.course.grading import as_text
from minigrad.files import check_file, write_file


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("folder", metavar="DIR", help="a folder that `minigrad lessons` wrote")
    add("--only", metavar="PARTS", help="lessons and steps, as in 1,2,step1 or workshop (default: all)")
    add("--json", type=Path, metavar="FILE", help="also write the results to this file")
    add("--solutions", action="store_true", help="check our solutions in place of yours")
    add("--seed", type=int, metavar="N", help="repeat the random inputs of an earlier check")
    add("--seconds", type=float, default=5, metavar="S", help="the time limit of one answer (default: 5)")


def run(args: argparse.Namespace) -> int:
    if args.json:
        check_file(args.json, _holds_grades)
    only = args.only.split(",") if args.only else ()
    results = course.grade(
        args.folder, solutions=args.solutions, only=only, seed=args.seed, seconds=args.seconds
    )
    print(as_text(results))
    if args.json:
        write_file(args.json, f"{json.dumps(results, indent=2)}\n".encode(), _holds_grades)
    return 0 if results["correct"] == results["total"] else 1


def _holds_grades(file: Path) -> bool:
    return set(json.loads(file.read_bytes())) == {"format_version", "seed", "correct", "total", "answers"}

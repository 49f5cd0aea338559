"""Check the exercises and the workshop in a folder. It runs the code there."""

import argparse
import json
from pathlib import Path

from minigrad import course
from minigrad.course.grading import as_text
from minigrad.files import write_atomically


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("folder", metavar="DIR", help="a folder that `minigrad lessons` wrote")
    add("--only", metavar="PARTS", help="lessons and steps, as in 1,2,step1 or workshop (default: all)")
    add("--json", type=Path, metavar="FILE", help="also write the results to this file")
    add("--solutions", action="store_true", help="check our solutions in place of yours")
    add("--seed", type=int, metavar="N", help="repeat the random inputs of an earlier check")
    add("--seconds", type=float, default=5, metavar="S", help="the time limit of one answer (default: 5)")


def run(args: argparse.Namespace) -> int:
    if args.json and args.json.suffix.lower() in (".py", ".ipynb"):
        raise ValueError(f"{args.json}: --json would overwrite it; name a file such as grades.json")
    only = args.only.split(",") if args.only else ()
    results = course.grade(
        args.folder, solutions=args.solutions, only=only, seed=args.seed, seconds=args.seconds
    )
    print(as_text(results))
    if args.json:
        args.json.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(args.json, f"{json.dumps(results, indent=2)}\n".encode())
    return 0 if results["correct"] == results["total"] else 1

"""Copy the lessons and the workshop into a folder, to work on."""

import argparse
from typing import Any

from minigrad import course


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("folder", metavar="DIR", help="where to put the lessons")
    add("--only", metavar="PARTS", help="lessons and steps, as in 3,step5, and what they need (default: all)")
    add("--hunt", type=int, metavar="SEED", help="write a bug hunt; the seed chooses the bugs")
    add("--notebooks", action="store_true", help="write .ipynb files too, for Jupyter and Colab")
    add("--solutions", action="store_true", help="add the solutions to the exercises")
    add("--teachers", action="store_true", help="add model answers and rubrics for the open questions")
    add("--take", type=int, metavar="STEP", help="only put our solution in the place of this workshop step")


def run(folder: str, only: str | None, take: int | None, **flags: Any) -> None:
    if take is not None:
        ours, *kept = course.take_solution(folder, take)
        print(f"{ours} is now our solution.", *(f"Yours is kept as {file}." for file in kept))
        return
    for path in course.copy_lessons(folder, only=only.split(",") if only else (), **flags):
        print(path)

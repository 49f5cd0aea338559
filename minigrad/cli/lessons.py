"""Copy the lessons and the workshop into a folder, to work on."""

import argparse

from minigrad import course


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", metavar="DIR", help="where to put the lessons")
    parser.add_argument(
        "--notebooks", action="store_true", help="write .ipynb files too, for Jupyter and Colab"
    )
    parser.add_argument("--solutions", action="store_true", help="add the solutions to the exercises")
    parser.add_argument(
        "--take", type=int, metavar="STEP", help="only put our solution in the place of this workshop step"
    )


def run(folder: str, notebooks: bool, solutions: bool, take: int | None) -> None:
    if take is not None:
        ours, *kept = course.take_solution(folder, take)
        print(f"{ours} is now our solution.", *(f"Yours is kept as {file}." for file in kept))
        return
    for path in course.copy_lessons(folder, notebooks, solutions):
        print(path)

"""Copy the course into a folder, as scripts or also as notebooks."""

import argparse

from minigrad import course


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", metavar="DIR", help="where to put the lessons")
    parser.add_argument(
        "--notebooks", action="store_true", help="write .ipynb files too, for Jupyter and Colab"
    )
    parser.add_argument("--solutions", action="store_true", help="add the solutions to the exercises")


def run(args: argparse.Namespace) -> None:
    for path in course.copy_lessons(args.folder, args.notebooks, args.solutions):
        print(path)

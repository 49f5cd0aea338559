"""Write a finished run, with its preprocessing and class names, as one ONNX file."""

import argparse

from minigrad import export
from minigrad.guards.arguments import UsageError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", metavar="DIR", help="a run folder")
    parser.add_argument("--out", metavar="FILE", required=True, help="the file to write, such as model.onnx")


def run(folder: str, out: str) -> None:
    try:
        export.to_onnx(folder, out)
    except ImportError as error:  # it says what to install, and needs no traceback
        raise UsageError(str(error)) from error
    print(out)

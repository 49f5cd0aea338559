"""Draw a run's pictures again, from its folder alone."""

import argparse

from minigrad import experiments
from minigrad.train.run_folders.folder import PICTURE_FORMATS


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", metavar="DIR", help="a run folder")
    parser.add_argument(
        "--format",
        dest="formats",
        choices=PICTURE_FORMATS,
        action="append",
        help="png by default; may be repeated",
    )
    parser.add_argument("--gif", action="store_true", help="also animate the activations, epoch by epoch")
    parser.add_argument("--out", metavar="DIR", help="where to write them (default: the run folder)")


def run(folder: str, formats: list[str] | None, out: str | None, gif: bool) -> None:
    for path in experiments.plot(folder, formats or ["png"], out, gif):
        print(path)

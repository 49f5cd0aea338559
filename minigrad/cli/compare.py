"""Find out whether a learned activation helps on a task, against fixed ones with as many parameters."""

import argparse
from typing import Any

from minigrad import experiments
from minigrad.cli.flags import add_target
from minigrad.experiments.comparison.arms import DEFAULT_ARMS
from minigrad.experiments.comparison.demonstrations import DEMONSTRATIONS


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    sources = f"a demonstration ({', '.join(DEMONSTRATIONS)}), images as for train, bikes, or a CSV table"
    add("--data", default="modular", metavar="NAME|PATH", help=f"{sources} (default: %(default)s)")
    add_target(parser)
    arms = f"default: {','.join(DEFAULT_ARMS)}, and on a table also columns"
    add("--activations", metavar="NAMES", help=arms)
    add("--judge", metavar="A,B", help="the arms of the verdict (default: the best learned and fixed one)")
    add("--seeds", type=int, metavar="N", help="runs of each judged arm (default: 5, or 10 on a small table)")
    add("--steps", type=int, metavar="N", help="of each run; the default suits the data")
    add("--width", type=int, metavar="N", help="of the network; the default suits the data")
    add("--batch-size", type=int, metavar="N")
    add("--rates", type=numbers, metavar="R1,R2,...", help="the learning rates from which the search starts")
    add("--resize", type=int, metavar="SIDE", help="stretch images to this size")
    add("--out", metavar="DIR", help="where the results go (default: a folder for this data under runs/)")
    add("--device", choices=["cpu", "cuda"], default="cpu")
    add("--jobs", type=int, metavar="N", help="runs at once (default: one for each core)")
    add("--quiet", action="store_true", help="print nothing but the verdict")


def run(quiet: bool, **flags: Any) -> None:
    results = experiments.compare(**flags, progress=not quiet)
    if quiet:
        print(results["verdict"])


def numbers(text: str) -> list[float]:
    return [float(part) for part in text.split(",")]

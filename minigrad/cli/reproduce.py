"""Rerun rows of the Fourier paper's tables, and print ours beside the paper's."""

import argparse
from typing import Any

from minigrad import experiments
from minigrad.cli.flags import add_settings
from minigrad.experiments.paper.rows import ROWS, SCALES
from minigrad.guards.arguments import UsageError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.formatter_class = argparse.RawDescriptionHelpFormatter
    rows = [f"  {row.name}{' (beyond the paper)' * (row.mean is None)}" for row in ROWS.values()]
    parser.epilog = "\n".join(["rows:", *rows])
    add = parser.add_argument
    add("rows", nargs="*", metavar="ROW", help="rows from the list below, or mnist, or cifar (default: all)")
    add("--scale", choices=SCALES, default="laptop", help="laptop by default")
    add("--seeds", type=int, default=3, metavar="N", help="run seeds 0 to N-1 (default: 3)")
    add("--mnist", metavar="PATH", help="where MNIST is (default: download it)")
    add("--cifar10", "--cifar", metavar="PATH", help="where CIFAR-10 is (default: download it)")
    add("--data", metavar="PATH", help="the same, if all the rows use one data set")
    add("--epochs", type=int, metavar="N", help="this many for every row; two stages share them")
    add("--device", choices=["cpu", "cuda"], default="cpu")
    add("--out", default="runs/reproduce", metavar="DIR", help="where runs are kept (default: %(default)s)")
    add("--jobs", type=int, metavar="N", help="runs at once (default: one per core at laptop scale, else 1)")
    add("--estimate", dest="estimate_only", action="store_true", help="only say how long it would take")
    add_settings(parser)
    add("--quiet", dest="progress", action="store_false", help="print nothing but the table")


def run(data: str | None, settings: list[tuple[str, Any]] | None, **flags: Any) -> None:
    paths = {name: path for name in ("mnist", "cifar10") if (path := flags.pop(name))}
    if paths and data:
        raise UsageError("give either --data, or --mnist and --cifar10")
    experiments.reproduce(data=data or paths, settings=dict(settings or ()), **flags)

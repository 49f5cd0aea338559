"""Train a network from a recipe, and draw the activations that it learned."""

import argparse
from typing import Any

from minigrad import experiments
from minigrad.cli.flags import add_settings, add_target
from minigrad.experiments.sources import NAMES
from minigrad.train.recipes.recipe import ACTIVATIONS


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "recipe",
        nargs="?",
        metavar="RECIPE",
        help="a TOML file, default, table, additive, cifar-fast, cifar-94, cifar-paper, "
        "or a row of `minigrad reproduce`",
    )
    add(
        "--data",
        metavar="NAME|PATH",
        help=f"a folder, file or archive, or one of {', '.join(NAMES)} (default: sample)",
    )
    add_target(parser)
    add("--activation", metavar="NAME", help=f"one of {', '.join(ACTIVATIONS)}")
    add(
        "--epochs",
        type=_epochs,
        default=(),
        metavar="STAGE1[,STAGE2]",
        help="epochs per stage; 5,0 skips stage 2",
    )
    add("--seed", type=int, metavar="N", help="fixes the starting weights, shuffling and dropout")
    add("--device", choices=["cpu", "cuda"], default="cpu")
    add("--out", metavar="DIR", help="the run's folder (default: a new one under runs/)")
    add("--resume", action="store_true", help="go on with the run in --out")
    add("--overwrite", action="store_true", help="replace the run in --out")
    add_settings(parser)
    add("--quiet", dest="progress", action="store_false", help="print no progress and no summary")


def run(settings: list[tuple[str, Any]] | None, **flags: Any) -> None:
    experiments.train(settings=dict(settings or ()), **flags)


def _epochs(text: str) -> list[int]:
    if not all(part.strip().isdecimal() for part in text.split(",")):
        raise argparse.ArgumentTypeError(f"needs one or two whole numbers, as in 8,4, not {text!r}")
    return [int(part) for part in text.split(",")]

"""The recipe `cifar-fast` and its control: stage 2 with and without the swap, from the same stage 1.

With --data it trains and stores one run of each for every seed. In any case it rewrites the report.
"""

import argparse
import json
import resource
from pathlib import Path
from typing import Any

import minigrad as mg
from benchmarks import pages, two_stages
from minigrad.experiments.text import markdown_table
from minigrad.train.run_folders.run_data import RunData

RESULTS, PAGE = pages.STORED / "cifar-fast", pages.REPORTS / "cifar-fast.md"
Run = dict[str, Any]


def train_pair(data: RunData, seed: int, out: Path) -> list[Run]:
    """The metrics of the recipe and of its control. Each also gets its error without the mirror image."""
    recipe = mg.train.load_recipe("cifar-fast").updated({"seed": seed})
    pair = two_stages.train_pair(recipe, data, out)
    for name, metrics in zip(("learned", "control"), pair, strict=True):
        unmirrored = mg.nn.Sequential(*mg.train.load_run(out / name).model)
        metrics["unmirrored_error"] = mg.train.evaluate(unmirrored, data.prepared()[1].test).error
        metrics["peak_gib"] = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20  # Linux counts KiB
    return pair


def stored() -> list[list[Run]]:
    return [json.loads(file.read_bytes()) for file in sorted(RESULTS.glob("seed-*.json"))]


def _cost(run: Run) -> list[str]:
    machine = run["environment"]["cpu"], str(run["threads"])
    return [str(run["seed"]), *machine, f"{run['seconds'] / 60:.1f}", f"{run['peak_gib']:.1f}"]


def sections() -> dict[str, str]:
    pairs = stored()
    ways = {"with the mirror image": "test_error", "without it": "unmirrored_error"}
    return {
        "errors": markdown_table(
            "test error, % | learned shapes | SiLU kept | lead of learned | learning helps",
            [[title, *two_stages.paired_cells(pairs, key)] for title, key in ways.items()],
        ),
        "cost": markdown_table(
            "seed | CPU | threads | minutes | peak GiB", [_cost(learned) for learned, _ in pairs]
        ),
    }


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.cifar_fast", description=__doc__)
    parser.add_argument("--data", metavar="NAME|PATH")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--out", type=Path, default="runs/cifar-fast", help="runs in it are resumed")
    args = parser.parse_args()
    if args.data:
        data = RunData(mg.train.load_recipe("cifar-fast").data, mg.data.load(args.data))
        for seed in args.seeds:
            pages.store(RESULTS / f"seed-{seed}.json", train_pair(data, seed, args.out / f"seed-{seed}"))
    if len(stored()) > 1:  # an interval needs two seeds
        pages.fill(PAGE, sections())


if __name__ == "__main__":
    main()

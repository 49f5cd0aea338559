"""The CIFAR recipes and their controls: stage 2 with and without the swap, from the same stage 1.

With --data it trains and stores one run of each for every seed. In any case it rewrites the reports.
"""

import argparse
import itertools
import resource
from pathlib import Path
from typing import Any

import minigrad as mg
from benchmarks import cifar_paper, pages, two_stages
from minigrad.experiments.text import markdown_table
from minigrad.train.run_folders.run_data import RunData

RESULTS, PAGE = pages.STORED / "cifar", pages.REPORTS / "cifar.md"
MODERN, DEVICES = ("cifar-94", "cifar-fast"), ("cpu", "cuda")
Run = dict[str, Any]


def train_pair(recipe: mg.train.Recipe, data: RunData, out: Path, device: str) -> list[Run]:
    """The metrics of the recipe and of its control. With `model.mirror`, also their errors without it."""
    pair = two_stages.train_pair(recipe, data, out, device)
    for name, metrics in zip(("learned", "control"), pair, strict=True):
        if recipe.model.mirror:
            unmirrored = mg.nn.Sequential(*mg.train.load_run(out / name, device).model)
            metrics["unmirrored_error"] = mg.train.evaluate(unmirrored, data.prepared()[1].test).error
        metrics["peak_gib"] = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20  # Linux counts KiB
    return pair


def stored(recipe: str, device: str) -> list[list[Run]]:
    return pages.by_seed(RESULTS, f"{recipe}-{device}")


def _cost(run: Run) -> list[str]:
    machine = run["environment"]["cpu"], str(run["threads"])
    return [str(run["seed"]), *machine, f"{run['seconds'] / 60:.1f}", f"{run['peak_gib']:.1f}"]


def sections() -> dict[str, str]:
    errors, costs = [], []
    for recipe, device in itertools.product(MODERN, DEVICES):
        if not (pairs := stored(recipe, device)):
            continue
        title = f"`{recipe}`" + " on a GPU" * (device == "cuda")
        errors.append([title, *two_stages.paired_cells(pairs)])
        errors.append(["without the mirror image", *two_stages.paired_cells(pairs, "unmirrored_error")])
        costs += [[title, *_cost(learned)] for learned, _ in pairs]
    header = "test error, % | learned shapes | SiLU kept | lead of learned | learning helps"
    return {
        "errors": markdown_table(header, errors),
        "cost": markdown_table("recipe | seed | CPU | threads | minutes | peak GiB", costs),
    }


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.cifar", description=__doc__)
    parser.add_argument("recipe", nargs="?", choices=[*MODERN, "cifar-paper"], default=MODERN[0])
    parser.add_argument("--relu", action="store_true", help="train the control with ReLU in every layer")
    parser.add_argument("--data", metavar="NAME|PATH")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--device", choices=DEVICES, default="cpu")
    parser.add_argument("--out", type=Path, default="runs/cifar-pairs", help="runs in it are resumed")
    args = parser.parse_args()
    if args.data:
        recipe = mg.train.load_recipe(args.recipe)
        data = RunData(recipe.data, mg.data.load(args.data))
        for seed in args.seeds:
            label = f"{args.recipe}{'-relu' * args.relu}-{args.device}-seed-{seed}"
            seeded, out = recipe.updated({"seed": seed}), args.out / label
            if args.relu:
                relu = seeded.with_activation("relu")
                runs = [mg.train.run_recipe(relu, data, out, device=args.device, resume=True)]
            else:
                runs = train_pair(seeded, data, out, args.device)
            pages.store(RESULTS / f"{label}.json", runs)
            if label == "cifar-paper-cpu-seed-0":
                cifar_paper.draw(out / "learned")
    pages.fill(PAGE, sections())
    pages.fill(cifar_paper.PAGE, cifar_paper.sections())


if __name__ == "__main__":
    main()

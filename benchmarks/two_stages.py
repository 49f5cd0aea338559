"""Stage 2 of the default recipe against its control, which keeps the ReLUs, from the same stage 1.

`python -m benchmarks.two_stages demo --seeds 0 1` trains and stores those pairs. In any case it rewrites the
tables of the report.
"""

import argparse
import statistics
from functools import partial
from pathlib import Path
from typing import Any

import minigrad as mg
from benchmarks import hand_over, pages, papers
from minigrad.experiments.text import markdown_table
from minigrad.train import Recipe, run_recipe
from minigrad.train.run_folders.folder import RunFolder
from minigrad.train.run_folders.run_data import RunData

RESULTS, PAGE = pages.STORED / "default", pages.REPORTS / "two-stages.md"
CHANGES: dict[str, dict[str, int]] = {"demo": {"train.epochs": 30, "stage2.epochs": 12}, "mnist": {}}
Run = dict[str, Any]


def train_pair(recipe: Recipe, data: RunData, out: Path, device: str = "cpu") -> list[Run]:
    """The metrics of the recipe and of its control. Their runs are in `out`, as `learned` and `control`."""
    first = RunFolder(out / "stage-1")
    run = partial(run_recipe, device=device, resume=True)
    run(recipe.first_stage(), data, first.path)
    arms = {"learned": recipe, "control": recipe.updated({"stage2.activation": "keep"})}
    return [run(arm, data, out / name, first_stage=first) for name, arm in arms.items()]


def stored(name: str) -> list[list[Run]]:
    return pages.by_seed(RESULTS, name)


def paired_cells(pairs: list[list[Run]], key: str = "test_error") -> list[str]:
    """The errors of both arms, and the lead of the learned one. An interval needs two seeds."""
    learned, control = ([run[key] for run in arm] for arm in zip(*pairs, strict=True))
    leads = [b - a for a, b in zip(learned, control, strict=True)]
    verdict = papers.judged(leads) if len(leads) > 1 else [f"{leads[0]:+.2f}", "one seed cannot tell"]
    return [mean_and_each(learned), mean_and_each(control), *verdict]


def mean_and_each(errors: list[float]) -> str:
    each = f" ({', '.join(f'{error:.2f}' for error in errors)})" if len(errors) > 1 else ""
    return f"**{statistics.mean(errors):.2f}**{each}"


def _line(name: str) -> list[str]:
    entering = [learned["stages"][1]["entering"]["test_error"] for learned, _ in stored(name)]
    return [name, f"{statistics.mean(entering):.2f}", *paired_cells(stored(name))]


def sections() -> dict[str, str]:
    header = "test error, % | after stage 1 | learned shapes | ReLU kept | lead of learned | learning helps"
    return {"pairs": markdown_table(header, list(map(_line, CHANGES))), **hand_over.sections()}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.two_stages", description=__doc__)
    parser.add_argument("name", nargs="?", choices=CHANGES)
    parser.add_argument("--data", metavar="NAME|PATH", help="by default the sample, or mnist")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2, 3, 4])
    parser.add_argument("--out", type=Path, default="runs/two-stages", help="runs in it are resumed")
    args = parser.parse_args()
    if args.name:
        recipe = mg.train.load_recipe().updated(CHANGES[args.name])
        data = RunData(recipe.data, mg.data.load(args.data or args.name.replace("demo", "sample")))
        for seed in args.seeds:
            label = f"{args.name}-seed-{seed}"
            pair = train_pair(recipe.updated({"seed": seed}), data, args.out / label)
            pages.store(RESULTS / f"{label}.json", pair)
    pages.fill(PAGE, sections())


if __name__ == "__main__":
    main()

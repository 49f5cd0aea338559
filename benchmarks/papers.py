"""Rewrite docs/reports/fourier-paper.md from the stored runs: `python -m benchmarks.papers [DIR]`.

DIR is the `--out` of `minigrad reproduce`. Its finished runs and its pictures are stored first.
"""

import json
import shutil
import statistics
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from benchmarks import pages
from minigrad.experiments.paper import results
from minigrad.experiments.paper.rows import ROWS, SCALES

PAGE = pages.REPORTS / "fourier-paper.md"
PICTURES = ("laptop/figure-2a.png", "laptop/figure-2b.png")  # Figure 1 is of `cifar-paper`
Seeds = Sequence[Mapping[str, Any]]
Runs = Mapping[str, Seeds]

_CLAIMS_HEADER = "claim | this row | against | lead | verdict"
_TRAINING_HEADER = "rows | runs at 0 | lowest, % | highest, %"

# For each claim, pairs of rows. If it holds, the first of a pair has the lower test error.
CLAIMS = {
    "Learned beats ReLU or tanh": [
        ("mnist-mlp-npf", "mnist-mlp-tanh"),
        ("mnist-mlp-npf", "mnist-mlp-relu"),
        ("mnist-mlp-npf-dropout", "mnist-mlp-relu-dropout"),
        ("mnist-cnn-relu-npf", "mnist-cnn-relu"),
        ("mnist-cnn-relu-npf-dropout", "mnist-cnn-relu-dropout"),
        ("mnist-cnn-npfc-npf", "mnist-cnn-relu"),
        ("mnist-cnn-npfc-npf-dropout", "mnist-cnn-relu-dropout"),
        ("cifar-relu-npf", "cifar-relu"),
        ("cifar-relu-npf-dropout", "cifar-relu-dropout"),
    ],
    "NPFC beats NPF": [
        ("mnist-cnn-npfc-npf", "mnist-cnn-npf-npf"),
        ("mnist-cnn-npfc-npf-dropout", "mnist-cnn-npf-npf-dropout"),
    ],
    "One stage fails": [
        ("cifar-relu", "cifar-npfc-npf"),
        ("cifar-relu-npf", "cifar-npfc-npf"),
        ("cifar-two-stage-dropout", "cifar-one-stage-dropout"),
        ("cifar-relu-batch-norm-dropout", "cifar-one-stage-batch-norm-dropout"),
    ],
    "Two stages win": [
        ("cifar-two-stage", "cifar-relu-npf"),
        ("cifar-two-stage-dropout", "cifar-relu-npf-dropout"),
        ("cifar-two-stage-dropout", "cifar-equal-epochs-dropout"),
    ],
    "Stage 2 should train everything": [("cifar-two-stage-dropout", "cifar-activations-only-dropout")],
    "Ours: learned beats SiLU": [
        ("cifar-relu-npf-dropout", "cifar-silu-dropout"),
        ("cifar-one-stage-batch-norm-dropout", "cifar-silu-batch-norm-dropout"),
    ],
    "Ours: learned beats its frozen start": [
        ("cifar-relu-npf-dropout", "cifar-relu-frozen-dropout"),
        ("cifar-one-stage-batch-norm-dropout", "cifar-frozen-batch-norm-dropout"),
    ],
    "Ours: the fitted hand-over is better": [
        ("cifar-fitted-hand-over-dropout", "cifar-two-stage-dropout"),
        ("cifar-fitted-hand-over-dropout", "cifar-equal-epochs-dropout"),
    ],
    "Ours: a start as ReLU beats tanh": [("mnist-cnn-relu-start-dropout", "mnist-cnn-npfc-npf-dropout")],
    "Ours: Fourier beats KAF": [
        ("mnist-mlp-npf-dropout", "mnist-mlp-kaf-dropout"),
        ("mnist-cnn-npfc-npf-dropout", "mnist-cnn-kaf-dropout"),
        ("cifar-two-stage-dropout", "cifar-two-stage-kaf-dropout"),
    ],
}
LEARNED_AND_FIXED = [
    ("mnist-mlp-npf", "mnist-mlp-relu"),
    ("mnist-cnn-npfc-npf", "mnist-cnn-relu"),
    ("cifar-relu-npf", "cifar-relu"),
]


def judged(leads: Sequence[float], digits: int = 2) -> list[str]:
    """The mean lead over the seeds with its 95% interval, and whether that lies above 0."""
    from scipy import stats

    mean = statistics.mean(leads)
    t = stats.t.ppf(0.975, df=len(leads) - 1)  # Student's t, with 2.5% left out on each side
    doubt = t * statistics.stdev(leads) / len(leads) ** 0.5
    verdict = "**holds**" if mean > doubt else "**does not**" if mean < -doubt else "within noise"
    return [f"{mean:+.{digits}f} ± {doubt:.{digits}f}", verdict]


def error_lead(first: Mapping[str, Any], second: Mapping[str, Any]) -> float:
    return second["test_error"] - first["test_error"]


def update_lead(first: Mapping[str, Any], second: Mapping[str, Any]) -> float:
    """How many fewer updates the first needs to reach the validation error that both reach."""
    level = max(run["validation_error"] for run in (first, second))
    own, other = (
        next(epoch["steps"] for epoch in run["history"] if epoch["validation_error"] <= level)
        for run in (first, second)
    )
    return other - own


def paired_leads(first: Seeds, second: Seeds, lead: Callable[..., float] = error_lead) -> list[float]:
    """The lead of the first on each seed that both have."""
    others = {run["seed"]: run for run in second}
    return [lead(run, others[run["seed"]]) for run in first if run["seed"] in others]


def comparisons(runs: Runs) -> list[list[str]]:
    """A line for each pair of rows that share two seeds or more."""

    def leads(first: str, second: str, lead: Callable[..., float] = error_lead) -> list[float]:
        return paired_leads(runs.get(first, ()), runs.get(second, ()), lead)

    rows: dict[str, list[list[str]]] = {}

    def add(claim: str, pair: tuple[str, str], values: Sequence[float], digits: int = 2) -> None:
        if len(values) > 1:
            rows.setdefault(claim, []).append([*pair, *judged(values, digits)])

    for claim, pairs in CLAIMS.items():
        for pair in pairs:
            add(claim, pair, leads(*pair))
    for without in LEARNED_AND_FIXED:
        dropout = f"{without[0]}-dropout", f"{without[1]}-dropout"
        added = [a - b for a, b in zip(leads(*dropout), leads(*without), strict=False)]
        add("Dropout adds to the gain", without, added)
        for pair in (without, dropout):
            add("No more updates", pair, leads(*pair, update_lead), digits=0)
    order = sorted(rows, key=lambda claim: claim.startswith("Ours"))
    return [[claim * (not i), *row] for claim in order for i, row in enumerate(rows[claim])]


def training_errors(runs: Runs) -> list[list[str]]:
    groups: dict[str, list[float]] = {}
    for name, seeds in runs.items():
        data = "MNIST" if ROWS[name].data == "mnist" else "CIFAR-10"
        errors = groups.setdefault(f"{data}, {'with' if name.endswith('dropout') else 'no'} dropout", [])
        errors += [run["train_error"] for run in seeds]
    return [
        [group, f"{errors.count(0)} of {len(errors)}", f"{min(errors):.2f}", f"{max(errors):.2f}"]
        for group, errors in groups.items()
    ]


def sections() -> dict[str, str]:
    tables = {}
    for scale in SCALES:
        stored = results.stored(pages.STORED / scale)
        runs = {name: results.read(files) for name, files in stored.items()}
        for data in ("mnist", "cifar10"):
            if chosen := {name: files for name, files in stored.items() if ROWS[name].data == data}:
                tables[f"{scale}-{data}"] = results.table(chosen)
        tables[f"{scale}-claims"] = results.markdown_table(_CLAIMS_HEADER, comparisons(runs), 3)
        tables[f"{scale}-training"] = results.markdown_table(_TRAINING_HEADER, training_errors(runs))
    return tables


def store(out: Path) -> None:
    for file in out.glob("*/*/seed-*.json"):
        pages.store(pages.STORED / file.relative_to(out), json.loads(file.read_bytes()))
    for picture in (out / name for name in PICTURES):
        if picture.exists():
            shutil.copyfile(picture, pages.IMAGES / picture.name)


if __name__ == "__main__":
    for folder in sys.argv[1:]:
        store(Path(folder))
    pages.fill(PAGE, sections())

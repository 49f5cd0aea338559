"""Rewrite docs/reproduction.md from the stored runs: `python -m benchmarks.papers [DIR]`.

DIR is the `--out` of `minigrad reproduce`. Its finished runs and its figures are stored first.
"""

import shutil
import statistics
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from benchmarks import pages
from minigrad.experiments.paper import results
from minigrad.experiments.paper.rows import ROWS, SCALES

PAGE = pages.DOCS / "reproduction.md"
Runs = Mapping[str, Sequence[Mapping[str, Any]]]

_T = {2: 12.71, 3: 4.30, 4: 3.18, 5: 2.78}  # Student's t for 95% on both sides, by the number of seeds

# For each claim, pairs of rows. If it holds, the first of a pair has the lower test error.
CLAIMS = {
    "Learned beats fixed": [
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
    "Ours: the fitted hand-over is better": [
        ("cifar-fitted-hand-over-dropout", "cifar-two-stage-dropout"),
        ("cifar-fitted-hand-over-dropout", "cifar-equal-epochs-dropout"),
    ],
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
    mean = statistics.mean(leads)
    doubt = _T[min(len(leads), max(_T))] * statistics.stdev(leads) / len(leads) ** 0.5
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


def comparisons(runs: Runs) -> list[list[str]]:
    def leads(first: str, second: str, lead: Callable[..., float] = error_lead) -> list[float]:
        others = {run["seed"]: run for run in runs[second]}
        return [lead(run, others[run["seed"]]) for run in runs[first] if run["seed"] in others]

    rows = {claim: [[*pair, *judged(leads(*pair))] for pair in pairs] for claim, pairs in CLAIMS.items()}
    for learned, fixed in LEARNED_AND_FIXED:
        dropout = f"{learned}-dropout", f"{fixed}-dropout"
        added = [a - b for a, b in zip(leads(*dropout), leads(learned, fixed), strict=False)]
        rows.setdefault("Dropout adds to the gain", []).append([learned, fixed, *judged(added)])
        for pair in ((learned, fixed), dropout):
            rows.setdefault("No more updates", []).append([*pair, *judged(leads(*pair, update_lead), 0)])
    order = sorted(rows, key=lambda claim: claim.startswith("Ours"))
    return [[claim * (not i), *row] for claim in order for i, row in enumerate(rows[claim])]


def training_errors(runs: Runs) -> list[list[str]]:
    groups: dict[str, list[float]] = {}
    for name, seeds in runs.items():
        data = "MNIST" if ROWS[name].data == "mnist" else "CIFAR-10, JPEG copy"
        errors = groups.setdefault(f"{data}, {'with' if name.endswith('dropout') else 'no'} dropout", [])
        errors += [run["train_error"] for run in seeds]
    return [
        [group, f"{errors.count(0)} of {len(errors)}", f"{min(errors):.2f}", f"{max(errors):.2f}"]
        for group, errors in groups.items()
    ]


def sections() -> dict[str, str]:
    laptop, paper = (results.stored(pages.STORED / scale) for scale in SCALES)
    runs = {name: results.read(files) for name, files in laptop.items()}
    return {
        "mnist": results.table({name: files for name, files in laptop.items() if ROWS[name].data == "mnist"}),
        "cifar": results.table({name: files for name, files in laptop.items() if ROWS[name].data != "mnist"}),
        "paper": results.table(paper),
        "claims": pages.table("claim | this row | against | lead | verdict", comparisons(runs), 3),
        "training": pages.table("rows | runs at 0 | lowest, % | highest, %", training_errors(runs)),
    }


def store(out: Path) -> None:
    for file in out.glob("*/*/seed-*.json"):
        target = pages.STORED / file.relative_to(out)
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, target)
    for figure in out.glob("laptop/figure-*.png"):
        shutil.copyfile(figure, pages.IMAGES / figure.name)


if __name__ == "__main__":
    for folder in sys.argv[1:]:
        store(Path(folder))
    pages.fill(PAGE, sections())

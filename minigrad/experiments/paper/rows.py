"""The rows of the paper's tables, those that we add, and how they shrink to a laptop."""

import difflib
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from minigrad.guards.arguments import UsageError
from minigrad.train.recipes.recipe import Recipe, load_recipe

SCALES = ("laptop", "paper")


@dataclass(frozen=True)
class Row:
    """A built-in recipe, and what the paper reports for it: the lowest test error of a run, in percent."""

    name: str
    best: float | None = None
    mean: float | None = None
    epochs: str = ""
    long: bool = False  # one stage that gets the epochs of two

    @property
    def data(self) -> str:
        return "mnist" if self.name.startswith("mnist") else "cifar10"


_ROWS = [
    Row("mnist-mlp-tanh", 1.66, 1.79),
    Row("mnist-mlp-relu", 1.65, 1.76),
    Row("mnist-mlp-relu-dropout", 1.35, 1.42),
    Row("mnist-cnn-relu", 0.88, 0.96),
    Row("mnist-cnn-relu-dropout", 0.78, 0.84),
    Row("mnist-mlp-npf", 1.60, 1.64, "35"),
    Row("mnist-mlp-npf-dropout", 1.10, 1.20, "119"),
    Row("mnist-cnn-relu-npf", 0.82, 0.87, "39"),
    Row("mnist-cnn-relu-npf-dropout", 0.66, 0.74, "72"),
    Row("mnist-cnn-npf-npf", 0.78, 0.86, "40"),
    Row("mnist-cnn-npf-npf-dropout", 0.77, 0.95, "80"),
    Row("mnist-cnn-npfc-npf", 0.77, 0.84, "37"),
    Row("mnist-cnn-npfc-npf-dropout", 0.64, 0.69, "81"),
    Row("mnist-mlp-kaf-dropout"),
    Row("mnist-cnn-kaf-dropout"),
    Row("mnist-cnn-relu-start-dropout"),
    Row("cifar-relu", 19.23, 19.46, "64"),
    Row("cifar-relu-dropout", 14.52, 15.20, "147"),
    Row("cifar-npfc-npf", 20.09, 20.35, "36"),
    Row("cifar-relu-npf", 18.58, 19.00, "68"),
    Row("cifar-relu-npf-dropout", 14.04, 14.77, "124"),
    Row("cifar-two-stage", 18.26, 18.79, "60 + 61"),
    Row("cifar-two-stage-dropout", 13.22, 13.56, "140 + 64"),
    Row("cifar-equal-epochs-dropout"),
    Row("cifar-fitted-hand-over-dropout"),
    Row("cifar-activations-only-dropout"),
    Row("cifar-two-stage-kaf-dropout"),
    Row("cifar-one-stage-dropout", long=True),
    Row("cifar-one-stage-batch-norm-dropout", long=True),
    Row("cifar-relu-batch-norm-dropout", long=True),
    Row("cifar-silu-batch-norm-dropout", long=True),
    Row("cifar-frozen-batch-norm-dropout", long=True),
    Row("cifar-silu-dropout"),
    Row("cifar-relu-frozen-dropout"),
]
ROWS = {row.name: row for row in _ROWS}


def select(names: Sequence[str], scale: str) -> list[Row]:
    """Rows by name; "mnist" and "cifar" stand for all of a data set's. No name stands for all.

    At the paper's scale, rows beyond the paper run only when they are named.
    """
    if scale not in SCALES:
        raise UsageError(f"the scale must be {' or '.join(SCALES)}, not {scale!r}")
    groups = {"mnist": "mnist", "cifar": "cifar10", "cifar10": "cifar10"}
    for name in names:
        if name not in ROWS and name not in groups:
            close = " or ".join(difflib.get_close_matches(name, ROWS, 2))
            hint = f"did you mean {close}?" if close else "`minigrad reproduce --help` lists them"
            raise UsageError(f"there is no row {name!r}; {hint}")
    whole = {groups[name] for name in names or groups if name in groups}
    usual = [row for row in _ROWS if row.data in whole and (scale == "laptop" or row.mean is not None)]
    return [row for row in _ROWS if row in usual or row.name in names]


def _for_a_laptop(recipe: Recipe, row: Row) -> dict[str, Any]:
    """One rule for all rows. The batch shrinks with the data, to keep the updates."""
    return {
        "model.channels": [width // 4 for width in recipe.model.channels],
        "model.hidden": [width // 4 for width in recipe.model.hidden],
        "data.limit": 10_000,  # for training and validation together
        "train.batch_size": 50,
        "train.epochs": 15 if row.long else 10,
        "stage2.epochs": 5 if recipe.stage2.epochs else 0,
    }


def recipe_at(row: Row, scale: str, epochs: int | None = None) -> Recipe:
    """The row's recipe at a scale. `epochs` is a total, which two stages share as they did before."""
    recipe = load_recipe(row.name)
    if scale == "laptop":
        recipe = recipe.updated(_for_a_laptop(recipe, row))
    if epochs is None:
        return recipe
    second = recipe.stage2.epochs
    second = second and max(1, round(Fraction(epochs * second, recipe.train.epochs + second)))
    if epochs <= second:
        raise UsageError(f"{row.name} needs at least one epoch for each stage, and {epochs} is too few")
    return recipe.updated({"train.epochs": epochs - second, "stage2.epochs": second})

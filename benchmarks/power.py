"""How often does `compare` name a winner, where the truth is known? `python -m benchmarks.compare KIND`.

Each kind is a hundred small tables. The networks are tiny and train briefly; all else is the default.
"""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

import minigrad as mg
from minigrad import nn
from minigrad.experiments.comparison.arms import arms_from
from minigrad.experiments.comparison.contest import hold
from minigrad.experiments.comparison.demonstrations import mlp
from minigrad.experiments.comparison.report import contrast_of
from minigrad.experiments.comparison.shelf import Shelf
from minigrad.experiments.comparison.task import task_for
from minigrad.storage.files import Folder

TABLES = 100
_HIDDEN_WEIGHT = (1 / 0.9**2 - 1) ** 0.5  # without this column, the best RMSE is 1/0.9 in place of 1


class Sees(nn.Activation):
    def forward(self, x: mg.Tensor) -> mg.Tensor:
        return x


class Copy(Sees):
    """It uses up a random number, so its network starts from other weights."""

    def __init__(self) -> None:
        mg.randn(1)


class Blind(Copy):
    """It hides the last column."""

    def forward(self, x: mg.Tensor) -> mg.Tensor:
        return x * np.float32([1, 1, 1, 0])


def behind_a_filter(activation: Any, width: int) -> nn.Module:
    return nn.Sequential(activation(), nn.Linear(4, width), nn.ReLU(), nn.Linear(width, 1))


def coin_flips(rng: np.random.Generator) -> dict[str, Any]:
    """The labels mean nothing. The pair is picked on validation data, as by default."""
    data = rng.normal(size=(300, 4)), rng.integers(2, size=300)
    return {"data": data, "model": mlp(4, 1, 2), "arms": "relu,tanh,prelu,fourier", "judge": (), "steps": 20}


def copies(rng: np.random.Generator) -> dict[str, Any]:
    x = rng.normal(size=(500, 4))
    y = abs(x[:, 0]) + x[:, 1] / 2 + _HIDDEN_WEIGHT * x[:, 3] + rng.normal(size=500)
    arms = {"arms": [Sees, Copy], "judge": ("sees", "copy")}
    return {"data": (x, y - y.mean()), "model": behind_a_filter, **arms, "steps": 60}


def planted(rng: np.random.Generator) -> dict[str, Any]:
    return {**copies(rng), "arms": [Sees, Blind], "judge": ("sees", "blind")}


KINDS = {"coin-flips": coin_flips, "copies": copies, "planted": planted}


def verdict(kind: str, table: int, folder: Path) -> dict[str, Any]:
    """A comparison without its references and pictures."""
    case = KINDS[kind](np.random.default_rng([table, list(KINDS).index(kind)]))
    task = task_for(mg.data.from_arrays(*case["data"]), case["model"], may_fold=True)
    task = replace(task, width=8, steps=case["steps"])
    arms, shelf = arms_from(case["arms"], case["judge"]), Shelf(Folder(folder), task, "cpu", None)
    standings = hold(task, arms, case["judge"], shelf, jobs=1, progress=False)
    contrast = contrast_of(standings)
    errors = [round(float(np.mean(entry.test_errors)), 4) for entry in standings.pair]
    return {"table": table, "errors": errors, "winner": contrast["winner"], "moving": contrast["moving"]}

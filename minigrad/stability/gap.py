"""The generalisation gap: how much worse the loss is on new examples than on those trained on."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from minigrad.backend import Array
from minigrad.data.dataset import Dataset
from minigrad.guards.arguments import UsageError, check_counts
from minigrad.nn.module import Module
from minigrad.optim.schedules import Schedule
from minigrad.stability.descent import MakeOptimizer, descend, draws
from minigrad.train.evaluation import check_data, evaluate
from minigrad.train.losses import Loss, default_loss


class Gap(NamedTuple):
    """The mean loss on the examples trained on, and on new ones."""

    train_loss: float
    test_loss: float

    @property
    def difference(self) -> float:
        """What stability bounds, on average over data sets."""
        return self.test_loss - self.train_loss

    @property
    def ratio(self) -> float:
        """What the KAF paper plots. It also grows when the training loss merely falls towards 0."""
        return self.test_loss / self.train_loss if self.train_loss else math.inf


@dataclass(frozen=True, eq=False)
class GapCurve:
    """The gap through training, after each of `steps`."""

    steps: Array
    gaps: Sequence[Gap]

    @property
    def difference(self) -> Array:
        return np.array([gap.difference for gap in self.gaps])

    @property
    def ratio(self) -> Array:
        return np.array([gap.ratio for gap in self.gaps])

    def onset(self, ratio: float = 1.1) -> int | None:
        """The step from which the ratio stays above this one, or None if it does not end there."""
        start = max(np.flatnonzero(~(self.ratio > ratio)), default=-1) + 1
        return int(self.steps[start]) if start < len(self.steps) else None


def generalisation_gap(model: Module, data: Dataset, loss: Loss | None = None) -> Gap:
    """The mean loss on the training part and on the test part, both without dropout."""
    train, test = (evaluate(model, part, loss, 1000).loss for part in (data.train, data.test))
    if train is None or test is None:
        raise UsageError("generalisation_gap: needs both training and test examples")
    return Gap(train, test)


def gap_curve(
    model: Module,
    data: Dataset,
    optimizer: MakeOptimizer,
    steps: int,
    *,
    batch_size: int = 32,
    loss: Loss | None = None,
    schedule: Schedule | None = None,
    every: int | None = None,
    seed: int = 0,
) -> GapCurve:
    """Train `model` with `optimizer(parameters)` on random batches, and measure the gap `every` few steps."""
    check_counts("gap_curve", steps=steps, batch_size=batch_size, every=1 if every is None else every)
    check_data("gap_curve", model, data, loss := loss or default_loss(data.train))
    batches = draws(len(data.train), steps, batch_size, seed)
    pauses = descend(model, data.train, optimizer, batches, loss, schedule, seed, every)
    gaps = {step: generalisation_gap(model, data, loss) for step in pauses}
    return GapCurve(np.array(list(gaps)), list(gaps.values()))

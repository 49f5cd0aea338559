"""The generalisation gap: how much worse the loss is on new examples than on those trained on."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from minigrad import backend
from minigrad.backend import Array
from minigrad.data.dataset import Dataset, Split
from minigrad.guards.arguments import UsageError, check_counts
from minigrad.nn.module import Module, Parameter
from minigrad.optim.optimizers import Optimizer
from minigrad.optim.schedules import Schedule, Scheduler, constant
from minigrad.train import loop
from minigrad.train.answers import evaluate
from minigrad.train.evaluation import default_loss
from minigrad.train.guards import check_data
from minigrad.train.own_losses import Loss

MakeOptimizer: TypeAlias = Callable[[list[Parameter]], Optimizer]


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
    pauses = pauses_in(model, data.train, optimizer, batches, loss, schedule, seed, every)
    gaps = {step: generalisation_gap(model, data, loss) for step in pauses}
    return GapCurve(np.array(list(gaps)), list(gaps.values()))


def draws(examples: int, steps: int, batch_size: int, seed: int) -> Array:
    """(steps, batch): which examples each step sees. As in the theorems, they are drawn with replacement."""
    return np.random.default_rng(seed).integers(examples, size=(steps, batch_size))


def pauses_in(
    model: Module,
    part: Split,
    make: MakeOptimizer,
    batches: Array,
    loss: Loss,
    schedule: Any,
    seed: int,
    every: Any,
) -> Iterator[int]:
    """Train, and pause to yield the step's number: at 0, after `every` steps (a fiftieth), and at the end."""
    optimizer, total = make(model.parameters()), len(batches)
    scheduler, every = Scheduler(optimizer, schedule or constant(), total), every or max(1, total // 50)
    updates = loop.steps(model, map(part.__getitem__, batches), loss, optimizer)
    yield 0
    for done in range(0, total, every):
        with loop.training(model, optimizer):
            for step in range(done + 1, min(done + every, total) + 1):
                with backend.seeded(seed, step):  # so that twins drop the same units
                    next(updates)
                scheduler.step()
        yield step

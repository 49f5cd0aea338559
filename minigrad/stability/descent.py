"""Training as the theorems have it: a number of steps, each on examples drawn at random."""

from collections.abc import Callable, Iterator
from typing import TypeAlias

import numpy as np

from minigrad import backend
from minigrad.data.dataset import Split
from minigrad.nn.module import Module, Parameter
from minigrad.optim.optimizers import Optimizer
from minigrad.optim.schedules import Schedule, Scheduler, constant
from minigrad.train.loop import train_step, training
from minigrad.train.losses import Loss

MakeOptimizer: TypeAlias = Callable[[list[Parameter]], Optimizer]


def draws(examples: int, steps: int, batch_size: int, seed: int) -> np.ndarray:
    """(steps, batch): which examples each step sees. They are drawn with replacement."""
    return np.random.default_rng(seed).integers(examples, size=(steps, batch_size))


def descend(
    model: Module,
    part: Split,
    make_optimizer: MakeOptimizer,
    batches: np.ndarray,
    loss: Loss,
    schedule: Schedule | None,
    seed: int,
    every: int | None,
) -> Iterator[int]:
    """Train, and pause to yield the step's number: at 0, after `every` steps (a fiftieth), and at the end."""
    optimizer, steps = make_optimizer(model.parameters()), len(batches)
    scheduler, every = Scheduler(optimizer, schedule or constant(), steps), every or max(1, steps // 50)
    yield 0
    for done in range(0, steps, every):
        with training(model, optimizer):
            for step, index in enumerate(batches[done : done + every], done + 1):
                with backend.seeded(seed, step):  # so that twins drop the same units
                    train_step(model, part[index], loss, optimizer)
                scheduler.step()
        yield step

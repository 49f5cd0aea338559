"""Training as the theorems have it: a number of steps, each on examples drawn at random."""

from collections.abc import Callable, Iterator
from typing import TypeAlias

import numpy as np

from minigrad import backend
from minigrad.core.modes import enable_grad
from minigrad.data.dataset import Split
from minigrad.nn.module import Module, Parameter
from minigrad.nn.running import in_mode
from minigrad.optim.optimizers import Optimizer
from minigrad.optim.schedules import Schedule, Scheduler, constant
from minigrad.train.evaluation import Loss, loss_on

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
    scheduler, done = Scheduler(optimizer, schedule or constant(), steps), 0
    yield 0
    while done < steps:
        run = batches[done : done + (every or max(1, steps // 50))]
        with in_mode(model, training=True), enable_grad():
            for index in run:
                batch, done = part[index], done + 1
                optimizer.zero_grad()
                with backend.seeded(seed, done):  # so that twins drop the same units
                    loss_on(model, batch, loss).backward()
                optimizer.step()
                scheduler.step()
        yield done

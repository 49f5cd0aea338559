"""Learning-rate schedules.

A schedule is a function (step, total steps) -> the factor on each group's learning rate, with steps
counted from 0. It holds no state, so a resumed run needs only the step number. Ours are made of
this module's functions, so they can be pickled.
"""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import TypeAlias

from minigrad.optim.optimizers import Optimizer
from minigrad.optim.rates import initial_rate, unschedule, was_changed

Schedule: TypeAlias = Callable[[int, int], float]


def constant() -> Schedule:
    """Leave the rates as they are."""
    return step_decay(milestones=())


def cosine(warmup: float = 0.0, *, end: float = 0.0) -> Schedule:
    """Rise in a line over the first `warmup` share of the steps, then fall to `end` as half a cosine."""
    _check_shares("cosine", warmup, end)
    return partial(_rise_and_fall, warmup=warmup, end=end, curved=True)


def linear(warmup: float = 0.0, *, end: float = 0.0) -> Schedule:
    """The same, but it falls in a line."""
    _check_shares("linear", warmup, end)
    return partial(_rise_and_fall, warmup=warmup, end=end, curved=False)


def step_decay(milestones: Sequence[float] = (0.5, 0.75), factor: float = 0.1) -> Schedule:
    """Multiply by `factor` at each of these shares of the steps."""
    milestones = tuple(milestones)
    if not all(0 <= share <= 1 for share in milestones):
        raise ValueError(f"step_decay: milestones are shares of the steps, from 0 to 1, not {milestones}")
    if not 0 <= factor < math.inf:
        raise ValueError(f"step_decay: factor must be 0 or more, not {factor}")
    return partial(_decayed, milestones=milestones, factor=factor)


def inverse_time() -> Schedule:
    """1/t, which the stability bounds assume."""
    return _inverse_time


def _rise_and_fall(step: int, total: int, warmup: float, end: float, curved: bool) -> float:
    rising = min(int(_steps_in(warmup, total)), total - 1)
    if step < rising:
        return (step + 1) / (rising + 1)
    done = min(1, (step - rising) / (total - rising))
    return end + (1 - end) * ((1 + math.cos(math.pi * done)) / 2 if curved else 1 - done)


def _decayed(step: int, total: int, milestones: Sequence[float], factor: float) -> float:
    return factor ** sum(step >= _steps_in(share, total) for share in milestones)


def _inverse_time(step: int, total: int) -> float:
    return 1 / (step + 1)


def _steps_in(share: float, total: int) -> float:
    return round(float(share) * total, 6)  # in floats, 0.55 · 100 is a little more than 55


def _check_shares(name: str, warmup: float, end: float) -> None:
    if not 0 <= warmup < 1:
        raise ValueError(f"{name}: warmup is a share of the steps, from 0 to below 1, not {warmup}")
    if not 0 <= end <= 1:
        raise ValueError(f"{name}: end is a share of the rate, from 0 to 1, not {end}")


class Scheduler:
    """Applies a schedule in your own loop: call `step()` after each of the optimiser's.

    Each group keeps its rate before the schedule as "initial_lr", so a saved optimiser is never scaled
    twice. If you change a group's "lr" meanwhile, the schedule goes on from your value.
    """

    def __init__(self, optimizer: Optimizer, schedule: Schedule, total_steps: int, start: int = 0) -> None:
        if total_steps < 1:
            raise ValueError(f"Scheduler: total_steps must be 1 or more, not {total_steps}")
        if start < 0:
            raise ValueError(f"Scheduler: start must be 0 or more, not {start}")
        self.optimizer, self.schedule, self.total_steps = optimizer, schedule, total_steps
        for group in optimizer.param_groups:
            if was_changed(group):  # before this schedule began, so it is the rate to start from
                unschedule(group, group["lr"])
        self.steps = start - 1
        self.step()

    def step(self) -> None:
        self.steps += 1
        factor = self.schedule(self.steps, self.total_steps)
        for group in self.optimizer.param_groups:
            rate = initial_rate(group)
            group.update(lr=rate * factor, initial_lr=rate, lr_factor=factor)

    def restore(self) -> None:
        """Give the optimiser back the rates that it has without a schedule."""
        for group in self.optimizer.param_groups:
            unschedule(group, initial_rate(group))

"""Which seeds have failed, and which rates their arm tries then."""

from dataclasses import replace

from minigrad.experiments.comparison.task import Task
from minigrad.train.answers import guess_error

_GENTLE_RATE = 0.001  # Adam's usual one


def chance_level(task: Task) -> float:
    """The validation error that a run must end below, to be clearly better than any constant answer."""
    rows = task.data.validation
    assert rows is not None
    best_constant = guess_error(replace(task.data, train=rows, test=rows), task.unit)
    share = max(1 - 2 / len(rows) ** 0.5, 0.5)  # for coin flips, that is two standard errors
    return best_constant * (share if task.data.classes else share**0.5)


def lower_rates(rate: float) -> list[float]:
    """They are few, since some tasks cannot be learned at any rate."""
    lower = rate / 3, rate / 10, rate / 30, min(rate / 100, _GENTLE_RATE)
    return [float(f"{each:.0e}") for each in lower]

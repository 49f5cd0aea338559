"""Is the learned arm's lead over the fixed one more than chance?"""

import math
from dataclasses import dataclass

import numpy as np

from minigrad.backend import Array


@dataclass(frozen=True)
class Lead:
    """The fixed arm's error minus the learned arm's, within ± `margin` at 95%."""

    mean: float
    margin: float

    @property
    def winner(self) -> str | None:
        return None if abs(self.mean) <= self.margin else "learned" if self.mean > 0 else "fixed"


def lead_of(learned: Array, fixed: Array, classifying: bool) -> Lead:
    """From each arm's costs (seeds, test examples): 0 or 100 for classes, and otherwise squared errors.

    Chance enters twice: other seeds would train other networks, and another test part would ask other
    questions. All seeds answer the same questions, so their spread alone cannot show the second. We take
    Student's interval over the seeds and that over the examples, and add them as squares.
    """
    if not classifying:
        learned, fixed = _shares_of_rmse(learned), _shares_of_rmse(fixed)
    leads = fixed - learned
    by_seed, by_example = leads.mean(1), leads.mean(0)
    if classifying:  # one win for each side, or arms that differ on no example would leave no doubt at all
        by_example = np.append(by_example, [-100, 100])
    return Lead(float(leads.mean()), math.hypot(_margin(by_seed), _margin(by_example)))


def _shares_of_rmse(squares: Array) -> Array:
    """√m is near its tangent (r + m/r)/2 at m = r². So these have the RMSE r as their mean."""
    rmse = np.sqrt(squares.mean(1, keepdims=True))
    return (rmse + squares / np.where(rmse > 0, rmse, 1)) / 2


def _margin(values: Array) -> float:
    from scipy.special import stdtrit

    if len(values) < 2:
        return math.inf
    return float(stdtrit(len(values) - 1, 0.975) * values.std(ddof=1) / math.sqrt(len(values)))

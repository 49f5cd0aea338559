"""Is one arm's lead over another more than chance? docs/compare.md gives the reasons for each step."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from minigrad.backend import Array
from minigrad.experiments.comparison.task import FOLDS


@dataclass(frozen=True)
class Lead:
    """The second arm's error minus the first's, and the ends of its 95% interval."""

    mean: float
    low: float
    high: float

    @property
    def is_clear(self) -> bool:
        return self.low > 0 or self.high < 0


def lead_of(
    first: Sequence[Array], second: Sequence[Array], classifying: bool, rows: Sequence[Array] | None = None
) -> Lead:
    """From each seed's costs on its test examples: 0 or 100 for classes, and otherwise squared errors.

    In a cross-validation, `rows` says which rows each seed was tested on.
    """
    errors = np.asarray if classifying else _shares_of_rmse
    ours, theirs = [errors(each) for each in first], [errors(each) for each in second]
    lead = float(np.mean([(b - a).mean() for a, b in zip(ours, theirs, strict=True)]))
    if len(ours) < 2:
        return Lead(lead, -math.inf, math.inf)

    def largest_lead(ahead: Sequence[Array], behind: Sequence[Array]) -> float:
        """No error is below 0. So a lead is at most the whole error of the arm behind, and at most 100%."""
        gap = -_least([a - b for a, b in zip(ahead, behind, strict=True)], classifying, rows)
        if gap <= np.mean([b.mean() for b in behind]):
            return gap
        whole_error = -_least([-b for b in behind], classifying, rows)
        return min(gap, whole_error, 100.0 if classifying else math.inf)

    return Lead(lead, -largest_lead(theirs, ours), largest_lead(ours, theirs))


def is_ahead(first: Sequence[float], second: Sequence[float]) -> bool:
    """From the seeds' errors alone, as a reference has no more. The variance is Nadeau and Bengio's."""
    from scipy.special import stdtrit

    leads, count = np.subtract(second, first), len(first)
    share = 1 / count + 1 / (FOLDS - 1)
    return count > 1 and bool(leads.mean() > stdtrit(count - 1, 0.975) * leads.std(ddof=1) * share**0.5)


def _shares_of_rmse(squares: Array) -> Array:
    """√m is near its tangent (r + m/r)/2 at m = r². So these have the RMSE r as their mean."""
    rmse = np.sqrt(squares.mean())
    return (rmse + squares / (rmse or 1)) / 2


def _least(leads: Sequence[Array], classifying: bool, rows: Sequence[Array] | None) -> float:
    """The interval's lower end. Chance enters twice: through the seeds, and through the test examples."""
    from scipy.special import stdtrit

    # A very large lead would add more to the spread than to the mean. So it counts as the next largest.
    by_seed = np.array([each.mean() for each in leads])
    kept = np.argsort(by_seed)[: len(leads) - min(len(leads) // 5, 2)]
    by_seed = by_seed.clip(None, by_seed[kept[-1]])

    if rows is None:
        by_example, examples = np.mean([leads[seed] for seed in kept], axis=0), len(leads[0])
    else:  # one fold's test rows train the other folds, so the rows count as fewer
        which = np.unique(np.concatenate([rows[seed] for seed in kept]), return_inverse=True)[1]
        by_example = np.bincount(which, np.concatenate([leads[seed] for seed in kept])) / np.bincount(which)
        examples = len(np.unique(np.concatenate(rows))) * (FOLDS - 1) // FOLDS
    if classifying:  # one win for each side, or arms that differ on no example would leave no doubt at all
        by_example = np.append(by_example, [-100, 100])

    of_seeds = stdtrit(len(kept) - 1, 0.975) * by_seed.std(ddof=1) / len(leads) ** 0.5
    of_examples = stdtrit(len(by_example) - 1, 0.975) * by_example.std(ddof=1) / examples**0.5
    return float(by_seed.mean() - math.hypot(of_seeds, of_examples))

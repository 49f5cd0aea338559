"""Each number's rank among the training rows, worked out from raw values in float64."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

import numpy as np

from minigrad.backend import Array
from minigrad.nn.columns import REACH

MARK = 4.0  # for an empty cell. With 1, its one weight would learn far more slowly than a curve's many
STEP = 2.0  # the height of a step
_PIECES, _MOST_KNOTS = 48, 200


@dataclass(frozen=True, eq=False)
class Ranking:
    """A rank runs in straight lines between knots, and stays at its end beyond them."""

    ranked: Array  # the positions of the columns with over two different numbers
    knots: Array  # (ranked, most knots); a shorter row repeats its last knot
    levels: Array  # the rank at each knot
    blanks: Array  # the rank of an empty cell, which is that of the mean
    gappy: Array  # the positions of the columns that had empty cells,
    shares: Array  # and the share of those. Less that, their marks have a mean of 0
    stepped: Array = field(default_factory=lambda: np.zeros(0, np.int64))  # each step's column,
    steps: Array = field(default_factory=lambda: np.zeros((2, 0)))  # its threshold, and the share above that

    @classmethod
    def fit(cls, values: Array, means: Array) -> Ranking:
        """`values` are the training rows, with NaN for an empty cell. A column of text has no mean either."""
        numeric = ~np.isnan(means)
        found = {i: _knots(values[:, i]) for i in np.flatnonzero(numeric)}
        found = {i: pair for i, pair in found.items() if pair.size}
        most = max((pair.shape[1] for pair in found.values()), default=0)
        padded = [np.pad(pair, [(0, 0), (0, most - pair.shape[1])], "edge") for pair in found.values()]
        knots, levels = np.reshape(padded, (len(found), 2, most)).swapaxes(0, 1)
        gappy = np.flatnonzero(numeric & np.isnan(values).any(0))
        blanks = np.array([np.interp(means[i], *pair) for i, pair in found.items()])
        return cls(
            np.array(list(found), np.int64), knots, levels, blanks, gappy, np.isnan(values[:, gappy]).mean(0)
        )

    def with_steps(self, values: Array, found: list[tuple[int, float]]) -> Ranking:
        """The same, with a step at each of these columns and values."""
        stepped, limits = np.array([i for i, _ in found], np.int64), np.array([value for _, value in found])
        return replace(self, stepped=stepped, steps=np.array([limits, (values[:, stepped] > limits).mean(0)]))

    def __call__(self, values: Array) -> Array:
        """(rows, ranked + gappy + stepped): the ranks, a mark for each empty cell, and the steps."""
        cells, ranks = values[:, self.ranked], np.empty((len(values), len(self.ranked)))
        for i, (knots, levels) in enumerate(zip(self.knots, self.levels, strict=True)):
            ranks[:, i] = np.interp(cells[:, i], knots, levels)
        ranks = np.where(np.isnan(cells), self.blanks, ranks)
        marks = MARK * (np.isnan(values[:, self.gappy]) - self.shares)
        steps = STEP * ((values[:, self.stepped] > self.steps[0]) - self.steps[1])
        return np.hstack([ranks, marks, steps], dtype=np.float32)


def _knots(column: Array) -> Array:
    """(2, count): the knots, and their ranks. It is empty for a column with too few different numbers."""
    filled = column[~np.isnan(column)]
    distinct = np.unique(filled)
    if len(distinct) < 3:
        return np.zeros((2, 0))
    quantiles = np.unique(np.quantile(filled, np.linspace(0, 1, _PIECES + 1), method="nearest"))
    chosen = np.searchsorted(distinct, quantiles)
    levels = np.interp(np.arange(len(distinct)), chosen, np.linspace(-REACH, REACH, len(chosen)))
    # One far value would squeeze all others of its piece into a point. So knots go where lines miss the rank.
    while len(chosen) < _MOST_KNOTS:
        misses = abs(np.interp(distinct, distinct[chosen], levels[chosen]) - levels)
        if misses.max() < REACH / _PIECES:
            break
        chosen = np.union1d(chosen, [misses.argmax()])
    return np.stack([distinct[chosen], levels[chosen]])

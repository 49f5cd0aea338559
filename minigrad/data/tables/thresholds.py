"""The values of a column at which the target changes at once, as at a lab test's limit.

A curve is smooth, so a network blurs such a limit, where a decision tree hits it. So we grow one small tree,
keep only its sharpest thresholds, and give the network a step at each.
"""

import numpy as np

from minigrad.backend import Array

_SHARP = 0.2  # the share of its node's variance that a threshold must explain
_MOST_CELLS, _MOST_CLASSES = 2_000_000, 32


def thresholds(values: Array, targets: Array, most_splits: int) -> list[tuple[int, float]]:
    """Each as a column and a value. `values` are (rows, columns) with no NaN. Whole targets are classes."""
    rows = np.random.default_rng(0).permutation(len(values))[: max(_MOST_CELLS // values.shape[1], 1000)]
    values, targets = values[rows], targets[rows].reshape(len(rows), -1)
    if targets.dtype.kind == "i":
        targets = targets % _MOST_CLASSES == np.unique(targets % _MOST_CLASSES)
    nodes, found = [np.arange(len(rows))], []
    for node in nodes:
        if len(nodes) > 2 * most_splits or len(node) < 8:
            continue
        column, value, share = _best_split(values[node], targets[node])
        if share * len(node) > 2 * np.log(values[node].size):  # more than the best of so many tries by chance
            above = values[node, column] > value
            nodes += [node[~above], node[above]]
            found += [(column, value)] * (share > max(_SHARP, _slope(values[node, column], targets[node])))
    return list(dict.fromkeys(found))


def _best_split(values: Array, targets: Array) -> tuple[int, float, float]:
    """The column and the value that part the targets best, and the share of variance that they explain."""
    count, centred = len(values), targets - targets.mean(0, float)
    order, below = values.argsort(0), np.arange(1, count)[:, None]
    ordered = np.take_along_axis(values, order, 0)
    gains = sum(own[order].cumsum(0)[:-1] ** 2 for own in centred.T) * (count / (below * (count - below)))
    gains *= ordered[1:] > ordered[:-1]
    row, column = np.unravel_index(gains.argmax(), gains.shape)
    # Not the very middle, where a later value may well lie, and float32 would round it to either side
    value = 0.5063 * ordered[row, column] + 0.4937 * ordered[row + 1, column]
    return int(column), float(value), float(gains[row, column] / max((centred**2).sum(), 1e-12))


def _slope(values: Array, targets: Array) -> float:
    """The share of variance that a straight line in the ranks explains. A step must do better."""
    centred = (targets - targets.mean(0, float))[values.argsort()]
    ranks = np.arange(len(values)) - (len(values) - 1) / 2
    return float(((ranks @ centred) ** 2).sum() / (ranks @ ranks) / (centred**2).sum())

"""Which rows train, validate and test. Each function takes and gives the numbers of rows."""

import math
from collections.abc import Mapping

import numpy as np

from minigrad.backend import Array
from minigrad.data.dataset import Split
from minigrad.guards.arguments import check_share


def originals(columns: list[Array]) -> Array:
    """For each row, the first that it is a copy of, or else itself.

    Rows that must come again are no copies: where the columns allow few different rows, or one is common.
    """
    seen: dict[bytes, int] = {}
    firsts = np.array([seen.setdefault(row.tobytes(), i) for i, row in enumerate(np.column_stack(columns))])
    own = np.arange(len(firsts))
    if len(seen) == len(own):
        return own
    few_possible = math.prod(len(np.unique(column)) for column in columns) < len(own) / 2
    return np.where(few_possible | (np.bincount(firsts)[firsts] > max(len(own) / 10, 3)), own, firsts)


def at_random(rows: Array, share: float, firsts: Array, targets: Array, seed: int) -> tuple[Array, Array]:
    """(the rest, a `share`). Classes keep their proportions, and a copy goes where its first goes."""
    distinct = np.unique(firsts[rows])
    chosen = np.isin(firsts[rows], Split(distinct, targets[distinct]).divide(share, seed)[1].inputs)
    return rows[~chosen], rows[chosen]


def latest(rows: Array, share: float, times: Array) -> tuple[Array, Array]:
    """(the rest, about the latest `share`). Equal times stay together, and rows without one in the rest."""
    check_share(share, len(rows))
    own = times[rows]
    distinct, counts = np.unique(own[~np.isnan(own)], return_counts=True)
    if not share or len(distinct) < 2:
        return rows, rows[:0]
    from_there_on = np.cumsum(counts[::-1])[::-1]
    chosen = own >= distinct[1 + abs(from_there_on[1:] - share * len(rows)).argmin()]
    return rows[~chosen], rows[chosen]


def most_followed(dates: Mapping[str, Array]) -> str | None:
    """The column whose order the rows follow most, up or down. It must date most rows, and not all alike."""

    def following(name: str) -> float:
        times = dates[name][~np.isnan(dates[name])]
        ranks = np.unique(times, return_inverse=True)[1]
        return abs(np.corrcoef(ranks, np.arange(len(ranks)))[0, 1])

    able = [name for name, t in dates.items() if np.isnan(t).mean() < 0.5 and np.nanmin(t) < np.nanmax(t)]
    return max(able, key=following, default=None)

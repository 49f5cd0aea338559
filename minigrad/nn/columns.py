"""A first layer for tables, which learns functions of each column (after Gorishniy et al., 2203.05556)."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from minigrad import functional as F
from minigrad.backend import Array, to_host
from minigrad.core.forms import fast_or_plain
from minigrad.core.tensor import Tensor, floating
from minigrad.nn.basis import BasisActivation
from minigrad.nn.learned import Units
from minigrad.nn.module import Buffer, Module

REACH = 3**0.5  # ranks spread evenly over ±REACH have a variance of 1


def ramps(x: Tensor, knots: Any) -> Tensor:
    """On a new last axis, a function for each two neighbouring knots. It rises from -½ to ½ between them."""
    starts, ends = knots[..., :-1], knots[..., 1:]
    return F.clip((x[..., None] - (starts + ends) / 2) / (ends - starts), -0.5, 0.5)


def rank_curves(ranks: Tensor, weights: Tensor, reach: float) -> Tensor:
    """(N, columns) -> (N, columns, curves). A column's curves share their ramps, so one product gives all."""
    basis = ramps(ranks.T, np.linspace(-reach, reach, weights.shape[-1] + 1))
    return (basis @ weights.swapaxes(1, 2)).swapaxes(0, 1)


class Polyline(BasisActivation):
    """`size` straight pieces on ±`boundary`. Each weight is one piece's rise, so weight decay smooths it."""

    _built_for = ("units", "size")

    def __init__(self, units: Units, size: int, **options: Any) -> None:
        self.size = size
        super().__init__(units, **options)

    def basis(self, x: Tensor) -> Tensor:
        return ramps(x, np.linspace(-self.boundary, self.boundary, self.size + 1))


class RankCurves(Module):
    """Passes `inputs` numbers on, with `curves` learned functions of each of those at the places `ranks`.

    `marks` has, for some of the ranks, the place of an input that is above 0 for an empty cell. Its curves
    are 0, or what it means would bend them.
    """

    def __init__(
        self, inputs: int, ranks: range, curves: int, pieces: int = 48, marks: Mapping[int, int] | None = None
    ) -> None:
        units, self._inputs, self._ranks = (len(ranks), curves), inputs, slice(ranks.start, ranks.stop)
        self.shapes = Polyline(units, pieces, boundary=REACH, init="random") if all(units) else None
        self.marks = Buffer(np.array([marks.get(i, -1) for i in range(len(ranks))])) if marks else None
        self.out_features = inputs + len(ranks) * curves

    def forward(self, x: Tensor) -> Tensor:
        if x.shape[1:] != (self._inputs,):
            raise ValueError(
                f"a table's network takes rows of {self._inputs} inputs with their ranks, not {x.shape}. "
                "A run's `predict` takes raw values"
            )
        if self.shapes is None:
            return x
        curves = fast_or_plain(
            "rank_curves", rank_curves, x[:, self._ranks], self.shapes.weights, reach=REACH
        )
        if self.marks is not None:
            curves = curves * ((x[:, self.marks] <= 0) | (self.marks < 0))[..., None]
        return F.concatenate([x, curves.reshape(len(x), self.out_features - self._inputs)], axis=1)

    def extra_repr(self) -> str:
        return f"{self._inputs}, {self.out_features}"


class ColumnCurves(RankCurves):
    """Passes a table's inputs on, with each numeric column's rank and `curves` learned functions of it.

    `rows` are the training rows, (N, inputs). A column is numeric if it has over two different values there.
    Its rank runs in straight lines between up to `pieces` + 1 of its quantiles. Beyond the training rows'
    range, every input stays at its end. The next layer takes `out_features` inputs.
    """

    def __init__(self, rows: Any, curves: int = 8, pieces: int = 48) -> None:
        rows = to_host(rows).astype(np.float32)
        if rows.ndim != 2 or not rows.size or not np.isfinite(rows).all():
            raise ValueError(f"ColumnCurves: needs training rows (N, inputs) with no NaN, not {rows.shape}")
        if curves < 0 or pieces < 2:
            raise ValueError(f"ColumnCurves: needs curves >= 0 and pieces >= 2, not {curves} and {pieces}")
        numeric, levels = numeric_columns(rows), np.linspace(0, 1, pieces + 1)
        knots, shares = np.zeros((len(numeric), pieces + 1)), np.zeros((len(numeric), pieces))
        for i, values in enumerate(rows.T[numeric]):
            own = np.unique(np.quantile(values, levels, method="nearest"))
            count = len(own) - 1  # the knots after these only fill the row
            knots[i] = np.append(own, own[-1] + (1 + abs(own[-1])) * np.arange(1, pieces + 1 - count))
            shares[i, :count] = 2 * REACH / max(count, 1)
        self.low, self.high, self.numeric = Buffer(rows.min(0)), Buffer(rows.max(0)), Buffer(numeric)
        self.knots, self.shares = Buffer(knots.astype(np.float32)), Buffer(shares.astype(np.float32))
        self.had_zeros = Buffer(np.zeros(len(numeric), np.float32))  # in weights of format 3, 0 may be empty
        width = rows.shape[1]
        super().__init__(width + 2 * len(numeric), range(width, width + len(numeric)), curves, pieces)

    def ranks(self, x: Tensor) -> Tensor:
        """(N, numeric columns), from -REACH to REACH."""
        return (ramps(x[:, self.numeric], self.knots) * self.shares).sum(-1)

    def forward(self, x: Tensor) -> Tensor:
        x = floating(x)
        if x.shape[1:] != self.low.shape:
            raise ValueError(f"ColumnCurves: was made for rows of {len(self.low)} inputs, not {x.shape}")
        held, empty = F.minimum(F.maximum(x, self.low), self.high), (x[:, self.numeric] == 0) * self.had_zeros
        return super().forward(F.concatenate([held, self.ranks(x), empty], axis=1))

    def extra_repr(self) -> str:
        return f"{len(self.low)}, {self.out_features}"


def numeric_columns(rows: Array) -> Array:
    """The positions of the columns that have a value between their lowest and their highest."""
    return np.flatnonzero(((rows.min(0) < rows) & (rows < rows.max(0))).any(0))

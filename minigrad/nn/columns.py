"""A first layer for tables, which learns functions of each column (after Gorishniy et al., 2203.05556)."""

from typing import Any

import numpy as np

from minigrad import functional as F
from minigrad.backend import Array, to_host
from minigrad.core.tensor import Tensor, floating
from minigrad.nn.basis import BasisActivation
from minigrad.nn.learned import Units
from minigrad.nn.module import Buffer, Module

REACH = 3**0.5  # ranks spread evenly over ±REACH have a variance of 1


def ramps(x: Tensor, knots: Any) -> Tensor:
    """On a new last axis, a function for each two neighbouring knots. It rises from -½ to ½ between them."""
    starts, ends = knots[..., :-1], knots[..., 1:]
    return F.clip((x[..., None] - (starts + ends) / 2) / (ends - starts), -0.5, 0.5)


class Polyline(BasisActivation):
    """`size` straight pieces on ±`boundary`. Each weight is one piece's rise, so weight decay smooths it."""

    _built_for = ("units", "size")

    def __init__(self, units: Units, size: int, **options: Any) -> None:
        self.size = size
        super().__init__(units, **options)

    def basis(self, x: Tensor) -> Tensor:
        return ramps(x, np.linspace(-self.boundary, self.boundary, self.size + 1))


class ColumnCurves(Module):
    """Passes a table's inputs on, with each numeric column's rank and `curves` learned functions of it.

    `rows` are the training rows, (N, inputs). A column is numeric if it has over two different values there.
    Its rank runs in straight lines between up to `pieces` + 1 of its quantiles. Beyond the training rows'
    range, every input stays at its end. An empty cell is 0 in a standardised table, so in a column that had
    zeros, a zero also sets an input of its own. The next layer takes `out_features` inputs.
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
            own = np.unique(np.quantile(values[values != 0], levels, method="nearest"))
            count = len(own) - 1  # the knots after these only fill the row
            knots[i] = np.append(own, own[-1] + (1 + abs(own[-1])) * np.arange(1, pieces + 1 - count))
            shares[i, :count] = 2 * REACH / count
        self.low, self.high, self.numeric = Buffer(rows.min(0)), Buffer(rows.max(0)), Buffer(numeric)
        self.knots, self.shares = Buffer(knots.astype(np.float32)), Buffer(shares.astype(np.float32))
        self.had_zeros = Buffer((rows[:, numeric] == 0).any(0).astype(np.float32))
        units = len(numeric), curves
        self.shapes = Polyline(units, pieces, boundary=REACH, init="random") if all(units) else None
        self.out_features = rows.shape[1] + len(numeric) * (2 + curves)

    def ranks(self, x: Tensor) -> Tensor:
        """(N, numeric columns), from -REACH to REACH."""
        return (ramps(x[:, self.numeric], self.knots) * self.shares).sum(-1)

    def forward(self, x: Tensor) -> Tensor:
        x = floating(x)
        if x.shape[1:] != self.low.shape:
            raise ValueError(f"ColumnCurves: was made for rows of {len(self.low)} inputs, not {x.shape}")
        ranks, empty = self.ranks(x), (x[:, self.numeric] == 0) * self.had_zeros
        parts = [F.minimum(F.maximum(x, self.low), self.high), ranks, empty]
        if self.shapes is not None:  # a column's curves share their basis, so one product gives them all
            basis, weights = self.shapes.basis(ranks.T), self.shapes.weights
            curves = basis @ weights.swapaxes(1, 2)  # (columns, N, curves)
            parts.append(curves.swapaxes(0, 1).reshape(len(x), weights.size // self.shapes.size))
        return F.concatenate(parts, axis=1)

    def extra_repr(self) -> str:
        return f"{len(self.low)}, {self.out_features}"


def numeric_columns(rows: Array) -> Array:
    """The positions of the columns that have a value between their lowest and their highest."""
    return np.flatnonzero(((rows.min(0) < rows) & (rows < rows.max(0))).any(0))

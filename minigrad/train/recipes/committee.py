"""A committee for a table: several small networks that train apart, and answer together.

Each has its own start, batches and curves, so their mistakes partly cancel. They are stacked on a first axis,
and one call of NumPy serves all of them.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from minigrad import backend, nn
from minigrad import functional as F
from minigrad.backend import Array, xp
from minigrad.core.forms import fast_or_plain
from minigrad.core.tensor import Tensor, floating
from minigrad.data.dataset import Split
from minigrad.data.tables.columns import Columns
from minigrad.nn.columns import REACH, ramps, rank_curves

SOFT = 3.0  # standardised numbers bend softly towards ±SOFT, so that no far value rules
GAIN = 4.0  # the inputs' factors learn so much faster than other weights
_KNOTS = np.linspace(-REACH, REACH, 49)


class Committee(nn.Sequential):
    """Its layers take (members, N, features). In training, the members take the rows of a batch in turn.

    After `eval()` all answer for every row. With `mixes`, logits are those of their mean probabilities.
    """

    _printed = "members={members}"

    def __init__(self, members: int, mixes: bool, *layers: nn.Module) -> None:
        self.members, self.mixes = members, mixes
        super().__init__(*layers)

    def each(self, x: Any) -> Tensor:
        """(members, N, outputs)"""
        return super().forward(floating(x).broadcast_to((self.members, *x.shape)))

    def forward(self, x: Any) -> Tensor:
        if not self.training:
            outputs = self.each(x)
            if not self.mixes:
                return outputs.mean(0)
            return F.logsumexp(F.log_softmax(outputs), 0) - math.log(self.members)
        rows = F.pad(x, [(0, -len(x) % self.members), (0, 0)]) if len(x) % self.members else floating(x)
        outputs = super().forward(rows.reshape(-1, self.members, x.shape[1]).swapaxes(0, 1))
        return outputs.swapaxes(0, 1).reshape(len(rows), -1)[: len(x)]


class Waves(nn.BasisActivation):
    """A Fourier series of a rank, drawn with straight pieces, so that `rank_curves` can look it up.

    The higher waves are smaller. So they start small, learn slowly, and weight decay smooths the curve.
    """

    def __init__(self, units: Any, order: int) -> None:
        rates = np.pi / 4 * np.arange(1, order + 1)
        angles = np.outer(rates, _KNOTS)
        sizes = np.exp(-(rates**2) / 28) + 0.15
        self.rises = np.diff(np.vstack([np.cos(angles), np.sin(angles)]) * np.tile(sizes, 2)[:, None])
        super().__init__(units, REACH, init="random")

    def basis(self, x: Tensor) -> Tensor:
        return (ramps(x, _KNOTS)[..., None, :] * self.rises).sum(-1)


class OwnCurves(nn.Module):
    """`RankCurves` for each member, with a learned factor on every input. Decay turns useless ones down."""

    def __init__(self, members: int, columns: Columns, curves: int, order: int) -> None:
        ranks, marks = columns.ranks, columns.marks
        self.inputs, self._ranks = columns.width, slice(ranks.start, ranks.stop)
        self.shapes = Waves((members * len(ranks), curves), order) if ranks and curves else None
        self.marks = nn.Buffer(np.array([marks.get(i, -1) for i in range(len(ranks))])) if marks else None
        self.out_features = self.inputs + len(ranks) * curves
        self.factors = nn.Parameter(np.full((members, 1, self.out_features), 1 / GAIN, np.float32))

    def forward(self, x: Tensor) -> Tensor:
        if x.shape[2:] != (self.inputs,):
            raise ValueError(
                f"a table's network takes rows of {self.inputs} inputs with their ranks, not {x.shape[1:]}. "
                "A run's `predict` takes raw values"
            )
        (members, count, _), first, last = x.shape, self._ranks.start, self._ranks.stop
        numbers = x[..., :first]
        parts = [numbers / (1 + numbers * numbers / SOFT**2).sqrt(), x[..., first:]]
        if self.shapes is not None:
            ranks = x[..., first:last].swapaxes(0, 1).reshape(count, members * (last - first))
            rises = self.shapes.weights @ self.shapes.rises
            curves = fast_or_plain("rank_curves", rank_curves, ranks, rises, reach=REACH)
            curves = curves.reshape(count, members, (last - first), rises.shape[1]).swapaxes(0, 1)
            if self.marks is not None:
                curves = curves * ((x[..., self.marks] <= 0) | (self.marks < 0))[..., None]
            parts.append(curves.reshape(members, count, self.out_features - self.inputs))
        return F.concatenate(parts, -1) * (GAIN * self.factors)

    def extra_repr(self) -> str:
        return f"{self.inputs}, {self.out_features}"


class Linears(nn.Module):
    """A linear layer for each member. The last of a network starts at 0."""

    _printed = "{in_features}, {out_features}"

    def __init__(self, members: int, in_features: int, out_features: int, is_last: bool) -> None:
        self.in_features, self.out_features, normal = in_features, out_features, backend.rng().standard_normal
        size = 0 if is_last else 1
        self.weight = nn.Parameter(
            size * in_features**-0.5 * normal((members, in_features, out_features), np.float32)
        )
        self.bias = nn.Parameter(size * 0.3 * normal((members, 1, out_features), np.float32))

    def forward(self, x: Tensor) -> Tensor:
        return x @ self.weight + self.bias


@dataclass(frozen=True, eq=False, repr=False)
class Drawn(Split):
    """A training part in which an epoch has a pass for each member. `rows` lists each one's rows."""

    rows: Array

    @classmethod
    def of(cls, part: Split, members: int, bootstrap: bool, seed: int, weights: Array | None = None) -> Drawn:
        """A row comes as often as its weight says. With `bootstrap`, each member has a sample of its own."""
        count, weights = len(part), np.ones(len(part)) if weights is None else weights
        if bootstrap:
            rows = np.random.default_rng(seed).choice(count, (members, count), p=weights / weights.sum())
        else:
            rows = np.tile(cls.in_proportion(weights, members * count), (members, 1))
        return cls(part.inputs, part.targets, rows)

    @staticmethod
    def in_proportion(weights: Array, count: int) -> Array:
        """So many rows' numbers, each as often as its weight says, give or take one."""
        ends = np.cumsum(weights)
        return np.searchsorted(ends, (np.arange(count) + 0.5) / count * ends[-1])

    def __len__(self) -> int:
        return len(self.rows) * len(self.inputs)

    def __getitem__(self, index: Any) -> Split:
        if not isinstance(index, slice):
            member = xp(self.rows).arange(len(index)) % len(self.rows)
            index = self.rows[member, index % self.rows.shape[1]]
        return Split(self.inputs, self.targets)[index]

    def each(self, change: Callable[[Array], Array]) -> Drawn:
        return Drawn(change(self.inputs), change(self.targets), change(self.rows))

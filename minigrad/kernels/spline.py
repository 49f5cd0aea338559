"""A spline by looking up four numbers, where the plain form sums a bump for every knot.

Between two knots only four B-splines are above 0. Multiplied out, they are one cubic in t, the place
between those knots. So each piece gets its cubic's coefficients, and each x looks up those of its piece.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from minigrad.backend import Array
from minigrad.kernels import blocked
from minigrad.kernels.graph import Result

_CUBIC = np.array([[1, 4, 1, 0], [-3, 0, 3, 0], [3, -6, 3, 0], [-1, 3, -3, 1]]) / 6  # weights -> coefficients


def activate(x: Array, weights: Array, scale: Any, known: Any, boundary: float) -> Result:
    return blocked.activate(Cubics(boundary, weights.shape[-1] - 3), x, weights, scale, known)


@dataclass(frozen=True)
class Cubics:
    boundary: float
    pieces: int

    def tables(self, weights: Array, count: int) -> Array:  # (size, columns) -> (4, pieces, columns)
        neighbours = np.array([weights[j : j + self.pieces] for j in range(4)])
        return np.einsum("ij,jpc->ipc", _CUBIC.astype(weights.dtype), neighbours, order="C")

    def values(self, x: Array, tables: Array, out: Array) -> Array:
        t, at = self._places(x)
        tables[3].take(at, out=out, mode="clip")
        for table in tables[2::-1]:
            out *= t
            out += table.take(at, mode="clip")
        return out

    def gradients(self, x: Array, y: Any, tables: Array, grad: Array, dx: Any, wants_dw: bool) -> Any:
        t, at = self._places(x)
        if dx is not None:
            slopes = [power * self.pieces / (2 * self.boundary) * tables[power] for power in (1, 2, 3)]
            slopes[2].take(at, out=dx, mode="clip")
            for table in slopes[1::-1]:
                dx *= t
                dx += table.take(at, mode="clip")
            dx *= grad
            dx *= abs(x) <= self.boundary
        if wants_dw:
            dw, power = np.zeros((self.pieces + 3, x.shape[1]), x.dtype), grad.copy()
            for row in _CUBIC:
                sums = np.bincount(at.ravel(), power.ravel(), tables[0].size).reshape(self.pieces, -1)
                for j in np.flatnonzero(row):
                    dw[j : j + self.pieces] += row[j] * sums
                power *= t
            return dw

    def _places(self, x: Array) -> tuple[Array, Array]:
        """t, and where its piece lies in a flat table."""
        t = x * (self.pieces / (2 * self.boundary))
        t += self.pieces / 2
        piece = np.fmin(
            np.floor(t.clip(0, self.pieces, out=t)), np.full(x.shape[1], self.pieces - 1, x.dtype)
        )
        t -= piece
        at = piece.astype(np.intp)
        at *= x.shape[1]
        at += np.arange(x.shape[1])
        return t, at

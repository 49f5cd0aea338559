"""A short Fourier series as two real polynomials.

With c = cos t and s = sin t, cos jt is a polynomial in c, and sin jt is s times another (Chebyshev).
So 1, c, s, c², s·c, c³, s·c² … span the same functions, and one small matrix gives their weights:

    f = w₀ + c·(w₁ + w₃·c + w₅·c² + …) + s·(w₂ + w₄·c + w₆·c² + …)

Horner's rule sums both brackets at once, and c and s are never interleaved into complex numbers. But the
terms cancel, and rounding errors grow 2.4-fold with each order. So longer series go to `fourier.py`.
"""

import functools
from dataclasses import dataclass
from typing import Any

import numpy as np

from minigrad.backend import Array
from minigrad.kernels import parallel

MOST_ORDER = 5


@dataclass(frozen=True)
class Powers:
    """The series on [-edge, edge], constant beyond."""

    half_period: float
    edge: float

    def tables(self, weights: Array, count: int) -> Array:
        change = _change(len(weights) // 2, self.half_period, weights.dtype)
        return parallel.matmul(change[: count * len(weights)], weights).reshape(count, *weights.shape)

    def values(self, x: Array, tables: Array, out: Any = None) -> Array:
        return _horner(self._circle(x.clip(-self.edge, self.edge, out=out)), tables[0], out)

    def gradients(self, x: Array, y: Any, tables: Array, grad: Array, dx: Any, wants_dw: bool) -> Any:
        clipped = x.clip(-self.edge, self.edge)
        inside = clipped == x
        circle, size = self._circle(clipped), tables.shape[1]
        if dx is not None:
            _horner(circle, tables[1], dx)
            dx *= grad
            dx *= inside
        if wants_dw:
            sums, ones, power = np.empty((size, x.shape[1]), x.dtype), np.ones(len(x), x.dtype), grad * circle
            sums[0], sums[1:3] = ones @ grad, ones @ power
            for j in range(3, size, 2):
                power *= circle[0]
                sums[j : j + 2] = ones @ power
            return _change(size // 2, self.half_period, x.dtype)[:size].T @ sums

    def _circle(self, clipped: Array) -> Array:
        """c and s, using `clipped` as scratch."""
        clipped *= np.pi / self.half_period
        circle = np.empty((2, *clipped.shape), clipped.dtype)
        np.cos(clipped, out=circle[0])
        np.sin(clipped, out=circle[1])
        return circle


@functools.lru_cache(maxsize=64)
def _change(order: int, half_period: float, dtype: Any) -> Array:
    """The matrix from a₀ … aₖ, b₁ … bₖ to the powers' weights, on top of that for the slope."""
    eye = np.eye(2 * order + 1)
    times_c = np.column_stack([eye[1], np.eye(len(eye), k=-2)[:, 1:]])
    cos, sin = [eye[0], eye[1]], [0 * eye[0], eye[2]]
    for waves in (cos, sin) * (order - 1):  # both follow one recurrence
        waves.append(2 * times_c @ waves[-1] - waves[-2])
    rates = np.pi / half_period * np.arange(order + 1)[:, None]
    values, slopes = np.vstack([cos, sin[1:]]), np.vstack([-rates * sin, (rates * cos)[1:]])
    return np.vstack([values.T, slopes.T]).astype(dtype)


def _horner(circle: Array, weights: Array, out: Any) -> Array:
    pairs = weights[1:].reshape(-1, 2, 1, weights.shape[1])[::-1]  # the highest powers first
    factors = [circle[0]] * (len(pairs) - 1) + [circle]
    total = pairs[0] * factors[0]
    for pair, factor in zip(pairs[1:], factors[1:], strict=True):
        total += pair
        total *= factor
    out = np.add(total[0], total[1], out=out)
    out += weights[0]
    return out

"""A Fourier series from one cosine and one sine.

With z = cos t + i·sin t, the series is the real part of a polynomial:

    a₀ + Σⱼ aⱼ cos jt + bⱼ sin jt = Re Σⱼ (aⱼ - i·bⱼ)·zʲ

Horner's rule sums that with one multiplication and one addition per order. Since |z| = 1, errors do
not grow with the order, as they do for a polynomial in cos t. The slope is the same polynomial with
each coefficient times i·j·π/L, and the powers of z are the coefficients' gradients.

Up to the usual order, `powers.py` is faster.
"""

import functools
from dataclasses import dataclass
from typing import Any

import numpy as np

from minigrad.backend import Array
from minigrad.kernels import blocked, small
from minigrad.kernels.graph import Result
from minigrad.kernels.memory import column_sums
from minigrad.kernels.powers import MOST_ORDER, Powers


def activate(
    x: Array, weights: Array, scale: Any, known: Any, half_period: float, edge: float, smoothing: float
) -> Result:
    if not smoothing and small.suits(x, weights):
        return small.activate(Fourier(half_period, edge), x, weights, scale)
    kind = Powers if weights.shape[-1] // 2 <= MOST_ORDER else Fourier
    series = kind(half_period, edge + smoothing)  # with smoothing, λ is 0 further out
    function = Smoothed(series, edge, smoothing) if smoothing else series
    return blocked.activate(function, x, weights, scale, known)


@dataclass(frozen=True)
class Fourier:
    """The series on [-edge, edge], constant beyond."""

    half_period: float
    edge: float

    def tables(self, weights: Array, count: int) -> Array:  # (2k + 1, columns) -> (count, k + 1, columns)
        order = len(weights) // 2
        out = np.zeros((count, order + 1, weights.shape[1]), np.result_type(weights.dtype, np.complex64))
        out[0].real, out[0, 1:].imag = weights[: order + 1], -weights[order + 1 :]
        rates = np.arange(order + 1, dtype=weights.dtype)[:, None] * (1j * np.pi / self.half_period)
        np.multiply(out[0], rates, out=out[1:])
        return out

    def values(self, x: Array, tables: Array, out: Any = None) -> Array:
        return _horner(self._circle(x.clip(-self.edge, self.edge), tables), tables[0], out)

    def gradients(self, x: Array, y: Any, tables: Array, grad: Array, dx: Any, wants_dw: bool) -> Any:
        clipped = x.clip(-self.edge, self.edge)
        inside = clipped == x
        z = self._circle(clipped, tables)
        if dx is not None:
            _horner(z, tables[1], dx)
            dx *= grad
            dx *= inside
        if wants_dw:
            order = tables.shape[1] - 1
            dw = np.empty((2 * order + 1, x.shape[1]), x.dtype)
            dw[0], power = grad.sum(0), grad.astype(z.dtype, order="C")
            for j in range(1, order + 1):
                power *= z  # grad·(cos jt + i·sin jt)
                dw[j], dw[order + j] = column_sums(power.view(x.dtype)).reshape(-1, 2).T
            return dw

    def whole(self, x: Array, weights: Array) -> tuple[Array, Array, Array]:
        order = weights.shape[1] // 2
        rates, to_slope = _constants(order, self.half_period, x.dtype)
        clipped = x.clip(-self.edge, self.edge)
        angles, basis = rates * clipped, np.empty((2 * order + 1, *x.shape), x.dtype)
        basis[0] = 1
        np.cos(angles, out=basis[1 : order + 1])
        np.sin(angles, out=basis[order + 1 :])
        basis = basis.swapaxes(0, 1)
        sums = (weights @ to_slope).reshape(len(x), 2, -1) @ basis
        return sums[:, 0], sums[:, 1] * (clipped == x), basis

    def _circle(self, clipped: Array, tables: Array) -> Array:
        """z, using `clipped` as scratch."""
        clipped *= np.pi / self.half_period
        z = np.empty(clipped.shape, tables.dtype)
        z.real = np.cos(clipped)
        z.imag = np.sin(clipped, out=clipped)
        return z


@functools.lru_cache(maxsize=64)
def _constants(order: int, half_period: float, dtype: Any) -> tuple[Array, Array]:
    """The rates jπ/L, and a matrix that turns coefficients into themselves and those of the slope."""
    rates = np.pi / half_period * np.arange(1, order + 1)
    slope = np.zeros((2 * order + 1,) * 2)
    slope[1:, 1:] = np.kron([[0, -1], [1, 0]], np.diag(rates))  # cos′ = -sin, and sin′ = cos
    return rates.astype(dtype)[:, None, None], np.hstack([np.eye(len(slope)), slope]).astype(dtype)


def _horner(z: Array, coefficients: Array, out: Any = None) -> Array:
    total = z * coefficients[-1]
    for coefficient in coefficients[-2:0:-1]:
        total += coefficient
        total *= z
    return np.add(total.real, coefficients[0].real, out=out)


class Smoothed:
    """λ·M(x) + (1 - λ)·M(±edge), from two runs of the plain series M."""

    def __init__(self, series: Fourier | Powers, edge: float, smoothing: float) -> None:
        self.series, self.tables, self.edge, self.width = series, series.tables, edge, 2 * smoothing

    def values(self, x: Array, tables: Array, out: Array) -> Array:
        share = ((self.series.edge - abs(x)) / self.width).clip(0, 1)
        inner, outer = self.series.values(x, tables), self.series.values(np.sign(x) * self.edge, tables)
        return np.add(share * inner, (1 - share) * outer, out=out)

    def gradients(self, x: Array, y: Any, tables: Array, grad: Array, dx: Any, wants_dw: bool) -> Any:
        ramp, ends = (self.series.edge - abs(x)) / self.width, np.sign(x) * self.edge
        share = ramp.clip(0, 1)
        dw = self.series.gradients(x, None, tables, grad * share, dx, wants_dw)
        if dx is not None:
            gap = self.series.values(x, tables) - self.series.values(ends, tables)
            dx -= grad * gap * np.sign(x) * (ramp == share) / self.width
        if wants_dw:
            return dw + self.series.gradients(ends, None, tables, grad * (1 - share), None, True)

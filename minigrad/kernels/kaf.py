"""A mix of Gaussians from two exponentials per group of neighbours.

Measure x and the dictionary from the middle of an evenly spaced group, in units of 1/√γ, as t and
eⱼ = e₀ + j·δ. Then each Gaussian is the one before times a common ratio:

    exp(-(t - eⱼ)²) = exp(t·(2e₀ - t)) · rʲ · exp(-eⱼ²),        r = exp(2δt)

The last factor is a constant that joins αⱼ, which leaves a polynomial in r for Horner's rule. The
first two factors are tiny and huge by turns, so groups are narrow and t is clipped, and neither can
overflow or sink into the slow denormal numbers. Beyond the clip a group gives 0, where its Gaussians
are below 1e-10 in float32 and 1e-190 in float64. An uneven dictionary gets groups of one point.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from minigrad.backend import Array, like, xp
from minigrad.kernels import parallel
from minigrad.kernels.memory import column_sums

_HALF_WIDTH = 1.9  # of a group, in units of 1/√γ


class _Group(NamedTuple):
    points: slice
    middle: float
    first: float  # e₀
    step: float  # δ
    reach: float  # the clip on t


class Gaussians:
    def __init__(self, dictionary: Array, gamma: float, dtype: Any) -> None:
        self.root = math.sqrt(gamma)
        gaps = np.diff(dictionary)
        tolerance = 4 * np.finfo(dtype).eps * abs(dictionary).max()
        even = len(gaps) > 0 and np.ptp(gaps) <= tolerance and gaps[0] != 0
        step = self.root * float(gaps.mean()) if even else 0.0
        most = int(2 * _HALF_WIDTH / abs(step)) + 1 if even else 1
        exponent = 0.8 * -math.log(np.finfo(dtype).tiny)  # the first factor stays above exp(-exponent)
        self.groups, self.offsets = [], np.empty(len(dictionary))
        for points in parallel.split(len(dictionary), -(-len(dictionary) // most)):
            count = points.stop - points.start
            first = -step * (count - 1) / 2
            reach = math.sqrt(exponent + first**2) - abs(first)
            middle = float(dictionary[points].mean())
            self.groups.append(_Group(points, middle, first, step if count > 1 else 0.0, reach))
            self.offsets[points] = first + step * np.arange(count)

    def tables(self, weights: Array) -> Array:  # (D, columns) -> (D, αⱼ or αⱼ·eⱼ, 1, columns)
        damping = np.exp(-(self.offsets**2))
        factors = like(np.stack([damping, damping * self.offsets], axis=1), weights)
        return factors[:, :, None, None] * weights[:, None, None]

    def values(self, x: Array, tables: Array, out: Array) -> Array:
        out[...] = 0
        for group in self.groups:
            _, envelope, ratio = self._factors(x, group)
            envelope *= _horner(ratio, tables[group.points, 0])
            out += envelope
        return out

    def gradients(self, x: Array, tables: Array, grad: Array, wanted: Sequence[bool]) -> tuple[Any, Any]:
        dx = xp(x).zeros_like(x) if wanted[0] else None
        dw = xp(x).empty((len(tables), x.shape[1]), x.dtype) if wanted[1] else None
        for group in self.groups:
            t, envelope, ratio = self._factors(x, group)
            envelope *= grad
            if dx is not None:  # df/dx = 2√γ·Σⱼ αⱼ·(eⱼ - t)·κⱼ
                t *= _horner(ratio, tables[group.points, 0])
                t -= _horner(ratio, tables[group.points, 1])
                t *= envelope
                dx += t
            if dw is not None:
                dw[group.points.start] = column_sums(envelope)
                for j in range(group.points.start + 1, group.points.stop):
                    envelope *= ratio
                    dw[j] = column_sums(envelope)
        if dx is not None:
            dx *= -2 * self.root
        if dw is not None:
            dw *= like(np.exp(-(self.offsets**2))[:, None], x)
        return dx, dw

    def _factors(self, x: Array, group: _Group) -> tuple[Array, Array, Array]:
        """t, the first factor, and r."""
        unclipped = x - group.middle
        unclipped *= self.root
        t = unclipped.clip(-group.reach, group.reach)
        envelope = 2 * group.first - t
        envelope *= t
        xp(x).exp(envelope, out=envelope)
        envelope *= t == unclipped
        ratio = xp(x).multiply(t, 2 * group.step, out=unclipped)
        return t, envelope, xp(x).exp(ratio, out=ratio)


def _horner(ratio: Array, coefficients: Array) -> Array:
    if len(coefficients) == 1:
        return coefficients[0]
    total = ratio * coefficients[-1]
    for coefficient in coefficients[-2:0:-1]:
        total += coefficient
        total *= ratio
    total += coefficients[0]
    return total

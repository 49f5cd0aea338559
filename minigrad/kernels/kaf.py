"""A mix of Gaussians from two exponentials.

Measure x from the middle point of an evenly spaced dictionary, in units of 1/√γ, as t. The points
then lie at j·δ, and each Gaussian is its neighbour times a common ratio:

    exp(-(t - jδ)²) = exp(-t²) · rʲ · exp(-j²δ²),        r = exp(2δt)

The last factor is a constant that joins αⱼ. That leaves a polynomial in r for the points above the
middle, and one in 1/r for those below, both for Horner's rule.

Far out the first factor is tiny and the second huge. So t is clipped before either can overflow or
sink into the slow denormal numbers, and a wide dictionary is cut into groups, each with its own
middle. Beyond the clip a group gives 0, where its Gaussians are below 2e-8 in float32 and 1e-160 in
float64. An uneven dictionary gets groups of one point.
"""

import functools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from minigrad.backend import Array, like
from minigrad.kernels import blocked, parallel, small
from minigrad.kernels.graph import Result
from minigrad.kernels.memory import column_sums

_HALF_WIDTH = 4.1  # of a group, in units of 1/√γ


def activate(x: Array, alpha: Array, scale: Any, known: Any, dictionary: Array, gamma: float) -> Result:
    series = Gaussians(tuple(dictionary.tolist()), gamma, x.dtype)
    if small.suits(x, alpha):
        return small.activate(series, x, alpha, scale)
    return blocked.activate(series, x, alpha, scale, known)


@functools.lru_cache(maxsize=64)
class Gaussians:
    def __init__(self, points: tuple[float, ...], gamma: float, dtype: Any) -> None:
        dictionary = np.array(points)
        self.dictionary, self.root, count = dictionary, math.sqrt(gamma), len(dictionary)
        self.reach = math.sqrt(0.8 * -math.log(np.finfo(dtype).tiny))  # the clip on t
        gaps = np.diff(dictionary)
        even = count > 1 and gaps[0] != 0 and np.ptp(gaps) <= 4 * np.finfo(dtype).eps * abs(dictionary).max()
        step = self.root * float(gaps.mean()) if even else math.inf
        most = 2 * int(_HALF_WIDTH / abs(step)) + 1
        self.step = step if most > 1 else 0.0  # δ
        self.groups = [range(count)[run] for run in parallel.split(count, -(-count // most))]
        offsets = self.step * np.concatenate([np.arange(len(g)) - len(g) // 2 for g in self.groups])
        self.damping = np.exp(-(offsets**2))
        self.centre, self.far = float(dictionary.mean()), float(np.ptp(dictionary)) + self.reach / self.root
        self.moments = np.stack([np.ones(count), dictionary - self.centre]).astype(dtype)
        self.dampers = self.damping.astype(dtype)[:, None, None]

    def tables(self, weights: Array, count: int) -> Array:
        """(D, columns) -> (count, D, columns): αⱼ and αⱼ·(dⱼ - centre), each times exp(-j²δ²)."""
        factors = np.stack([self.damping, self.damping * (self.dictionary - self.centre)])
        return np.multiply(like(factors[:count, :, None], weights), weights, order="C")

    def values(self, x: Array, tables: Array, out: Array) -> Array:
        for group in self.groups:
            envelope, ratios = self._factors(x, group)
            if group is self.groups[0]:
                np.multiply(envelope, _polynomial(ratios, tables[0], group), out=out)
            else:
                out += envelope * _polynomial(ratios, tables[0], group)
        return out

    def gradients(self, x: Array, y: Array, tables: Array, grad: Array, dx: Any, wants_dw: bool) -> Any:
        """df/dx = 2γ·(Σ αⱼ·dⱼ·κⱼ - x·y), with x and dⱼ measured from the dictionary's centre."""
        dw = np.zeros(tables.shape[1:], x.dtype)
        if dx is not None:
            (self.centre - x).clip(-self.far, self.far, out=dx)  # y is 0 out there, but ∞·0 is not
            dx *= y
        for group in self.groups:
            envelope, ratios = self._factors(x, group)
            if dx is not None:
                dx += envelope * _polynomial(ratios, tables[1], group)
            if wants_dw:
                envelope *= grad
                dw[_middle(group)] = column_sums(envelope)
                for ratio, points in zip(ratios, _sides(group), strict=True):
                    power = None
                    for j in points:
                        power = np.multiply(envelope if power is None else power, ratio, out=power)
                        dw[j] = column_sums(power)
        if dx is not None:
            dx *= grad
            dx *= 2 * self.root**2
        return dw * like(self.damping[:, None], x)

    def whole(self, x: Array, weights: Array) -> tuple[Array, Array, Array]:
        basis = np.empty((len(self.dictionary), *x.shape), x.dtype)
        for group in self.groups:
            basis[_middle(group)], ratios = self._factors(x, group)
            for ratio, points in zip(ratios, _sides(group), strict=True):
                for j in points:
                    np.multiply(basis[j - points.step], ratio, basis[j])
        basis *= self.dampers
        basis = basis.swapaxes(0, 1)
        sums = (weights[:, None] * self.moments) @ basis
        slopes = (self.centre - x).clip(-self.far, self.far) * sums[:, 0] + sums[:, 1]
        return sums[:, 0], slopes * (2 * self.root**2), basis

    def _factors(self, x: Array, group: range) -> tuple[Array, tuple[Array, Array]]:
        """exp(-t²), and r with 1/r."""
        scratch = x - float(self.dictionary[_middle(group)])
        scratch *= self.root
        # Mostly nothing is that far out, and looking is cheaper than clipping.
        near = -self.reach <= scratch.min() and scratch.max() <= self.reach
        t = scratch if near else scratch.clip(-self.reach, self.reach)
        envelope = -t
        envelope *= t
        np.exp(envelope, out=envelope)
        if not near:
            envelope *= t == scratch
        ratio = np.exp(np.multiply(t, 2 * self.step, out=scratch), out=scratch)
        return envelope, (ratio, 1 / ratio)


def _middle(group: range) -> int:
    return group[len(group) // 2]


def _sides(group: range) -> tuple[range, range]:
    """The points above the middle and those below, each from the middle outwards."""
    return range(_middle(group) + 1, group.stop), range(_middle(group) - 1, group.start - 1, -1)


def _polynomial(ratios: Sequence[Array], coefficients: Array, group: range) -> Array:
    total = coefficients[_middle(group)]
    for ratio, points in zip(ratios, _sides(group), strict=True):
        if points:
            side = ratio * coefficients[points[-1]]
            for j in points[-2::-1]:
                side += coefficients[j]
                side *= ratio
            side += total
            total = side
    return total

"""Batch normalisation in four passes over memory. With x̂ = (x - mean)/σ and means per channel:

    y = weight·x̂ + bias,        dx = weight/σ·(grad - mean(grad) - x̂·mean(grad·x̂))

The last two terms are there only in training, when the mean and σ are the batch's own.

x̂ is never made. It is a line in x, so the mean and σ go into a few numbers for each channel, and the
variance is mean(x²) - mean(x)². Both lose digits where the mean is over 8σ from 0. Then x is centred first.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from minigrad.backend import Array, surely_finite
from minigrad.core.tensor import Tensor
from minigrad.kernels import parallel
from minigrad.kernels.blocked import Layout
from minigrad.kernels.graph import Gradients, Result, Wanted, suits, without_unused
from minigrad.kernels.memory import column_sums


class _Channels(Layout):
    """An array like x (N, C, …) in blocks, whose columns each belong to one channel."""

    @classmethod
    def of(cls, x: Array) -> Any:
        return cls.known(x.shape, x.strides, (1, x.shape[1], *[1] * (x.ndim - 1)))

    def fill(self, work: Callable[..., Any], arrays: Sequence[Array], values: Sequence[Array]) -> Array:
        """A new array, which `work(out, *arrays, *values of the channels)` writes block by block."""
        out, rows = self.empty(arrays[0]), self.folded(np.array(values))

        def one_slab(slab: slice) -> None:
            for columns, *blocks in self.blocks(slab, out, *arrays):
                work(*blocks, *rows[:, columns])

        parallel.each(one_slab, self.slabs, out, products=False)
        return out

    def means(self, a: Array, b: Array) -> Array:
        """Each channel's mean of a, and of a·b."""

        def one_slab(slab: slice) -> Array:
            sums = np.zeros((2, self.width), a.dtype)
            for columns, first, second in self.blocks(slab, a, b):
                sums[:, columns] += column_sums(first), np.einsum("ij,ij->j", first, second)
            return sums.reshape(2, self.fold, -1).sum(1, "float64")

        total = sum(parallel.each(one_slab, self.slabs, a, products=a.size > parallel.UNSHARED_PRODUCT))
        return (total * np.float64(self.functions / a.size)).astype(a.dtype)


def _is_far(mean: Array, variance: Array) -> bool:
    return not (mean * mean <= 64 * variance).all()


def _centred(x: Array, mean: Array) -> Array:
    return _Channels.of(x).fill(lambda out, x, mean: np.subtract(x, mean, out=out), [x], [mean])


def moments(plain: Any, x: Tensor) -> tuple[Tensor, Tensor] | None:
    if not suits(x):
        return None
    mean, square = _Channels.of(x.data).means(x.data, x.data)
    variance = square - mean * mean
    if _is_far(mean, variance):
        centred = _centred(x.data, mean)
        variance = _Channels.of(centred).means(centred, centred)[1]
    return Tensor(mean), Tensor(variance)


def normalize(
    x: Array, weight: Array, bias: Array, moments: tuple[Tensor, Tensor], eps: float, training: bool
) -> Result:
    mean, variance = (moment.data for moment in moments)
    if _is_far(mean, variance):
        x, mean = _centred(x, mean), 0 * mean
    channels, inverse = _Channels.of(x), (variance + eps) ** -0.5
    factor = weight * inverse

    def line(out: Array, x: Array, slope: Array, offset: Array) -> None:
        np.multiply(x, slope, out=out)
        out += offset

    def gradient(out: Array, x: Array, grad: Array, slope: Array, offset: Array, factor: Array) -> None:
        line(out, x, slope, offset)
        out += grad
        out *= factor

    def backward(grad: Array, wanted: Wanted) -> Gradients:
        shift, product = channels.means(grad, x)
        if not surely_finite(product):
            product = channels.means(grad, without_unused(x, grad))[1]
        tilt = (product - mean * shift) * inverse  # mean(grad·x̂)
        slope, count, dx = -tilt * inverse, x.size // len(weight), None
        if wanted[0] and training:
            dx = channels.fill(gradient, [x, grad], [slope, -mean * slope - shift, factor])
        elif wanted[0]:
            dx = channels.fill(lambda out, grad, factor: np.multiply(grad, factor, out=out), [grad], [factor])
        return dx, tilt * count, shift * count

    return channels.fill(line, [x], [factor, bias - mean * factor]), backward

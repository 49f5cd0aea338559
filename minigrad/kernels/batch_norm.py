"""Batch normalisation in blocks. With x̂ = (x - mean)/σ, y = weight·x̂ + bias, and means per channel:

dx = weight/σ·(grad - mean(grad) - x̂·mean(grad·x̂))

The last two terms are there only in training, when the mean and σ are the batch's own.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from minigrad.backend import Array
from minigrad.core.tensor import Tensor
from minigrad.kernels import parallel
from minigrad.kernels.blocked import Layout
from minigrad.kernels.graph import Backward, Gradients, Wanted, suits
from minigrad.kernels.memory import column_sums


class _Channels:
    """Runs `work(*blocks of arrays, *rows of per-channel values)` over an array like x (N, C, …)."""

    def __init__(self, x: Array) -> None:
        # The passes are so cheap that threads would queue for the GIL on blocks of the usual size.
        self.x, self.layout = x, Layout(x, (1, x.shape[1], *[1] * (x.ndim - 1)), 4 * parallel.BLOCK)

    def run(self, work: Callable[..., Any], arrays: Sequence[Array], values: Sequence[Array] = ()) -> Array:
        """Returns the mean per channel of what `work` returns, if anything."""
        layout = self.layout
        rows = [np.tile(value, layout.fold) for value in values]

        def slab_sums(slab: slice) -> Array:
            sums = np.zeros(layout.width, self.x.dtype)
            for columns, *blocks in layout.blocks(slab, *arrays):
                if (result := work(*blocks, *(row[columns] for row in rows))) is not None:
                    sums[columns] += column_sums(result)
            return sums

        sums = np.stack(parallel.each(slab_sums, layout.slabs, self.x)).reshape(-1, layout.functions)
        return (sums.sum(0, "float64") * (layout.functions / self.x.size)).astype(self.x.dtype)


def moments(plain: Any, x: Tensor) -> tuple[Tensor, Tensor] | None:
    if not suits(x):
        return None
    channels = _Channels(x.data)
    mean = channels.run(lambda x: x, [x.data])
    return Tensor(mean), Tensor(channels.run(lambda x, mean: np.square(x - mean), [x.data], [mean]))


def normalize(
    x: Array, weight: Array, bias: Array, moments: tuple[Tensor, Tensor], eps: float, training: bool
) -> tuple[Array, Backward]:
    mean, variance = (moment.data for moment in moments)
    channels, inverse = _Channels(x), (variance + eps) ** -0.5

    def forward_block(x: Array, y: Array, mean: Array, factor: Array, bias: Array) -> None:
        np.subtract(x, mean, out=y)
        y *= factor
        y += bias

    def backward_block(
        x: Array, grad: Array, dx: Array, mean: Array, tilt: Array, shift: Array, factor: Array
    ) -> None:
        np.subtract(mean, x, out=dx)
        dx *= tilt
        dx -= shift
        dx += grad
        dx *= factor

    def backward(grad: Array, wanted: Wanted) -> Gradients:
        shift = channels.run(lambda grad: grad, [grad])
        tilt = channels.run(lambda x, grad, mean: (x - mean) * grad, [x, grad], [mean]) * inverse
        dx, count = channels.layout.empty(x), x.size // len(weight)
        if wanted[0]:
            values = [mean, tilt * inverse * training, shift * training, weight * inverse]
            channels.run(backward_block, [x, grad, dx], values)
        return dx, tilt * count, shift * count

    y = channels.layout.empty(x)
    channels.run(forward_block, [x, y], [mean, weight * inverse, bias])
    return y, backward

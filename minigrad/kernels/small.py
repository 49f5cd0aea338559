"""A learned activation on a small input, where each call of NumPy costs more than its arithmetic.

So the whole basis is built as one array, and kept for backward. Each function's values, its slopes and
its weights' gradient are then products with that array, and all functions share one call. There are no
blocks and no threads.
"""

from typing import Protocol

from minigrad.backend import Array
from minigrad.kernels.graph import Gradients, Result, Wanted

_MOST_VALUES = 1 << 18  # of the basis, so that it stays in cache
_MOST_FUNCTIONS = 64  # each is a product of its own, which must have enough to do


class Whole(Protocol):
    def whole(self, x: Array, weights: Array) -> tuple[Array, Array, Array]:
        """For x (functions, rows) and weights (functions, basis): f, f′, and the basis on the middle axis."""


def suits(x: Array, weights: Array) -> bool:
    """One function for each column of a matrix, or one for all."""
    few = weights.size <= _MOST_FUNCTIONS * weights.shape[-1] and x.size * weights.shape[-1] <= _MOST_VALUES
    return few and x.ndim == 2 and len(weights) == 1


def activate(series: Whole, x: Array, weights: Array, scale: Array | None) -> Result:
    functions = weights.shape[1]

    def by_function(array: Array) -> Array:
        return array.T.copy().reshape(functions, -1)

    def like_x(array: Array) -> Array:
        return array.reshape(x.shape[::-1]).T

    y, slopes, basis = series.whole(by_function(x if scale is None else x * scale), weights[0])

    def backward(grad: Array, wanted: Wanted) -> Gradients:
        grad = by_function(grad)
        dx, dw = like_x(grad * slopes), basis @ grad[:, :, None]
        return dx if scale is None else dx * scale, dw.reshape(weights.shape)

    return like_x(y), backward

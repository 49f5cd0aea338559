"""Softmax and layer norm, a block of rows at a time.

Their plain forms are many passes over the whole input. Here a block stays in cache through all of them, and
each sum along a row is a product. NumPy is slow to find the maxima of short rows, too. But softmax needs only
*some* shift that keeps its exponentials in range, and mostly the block's maximum serves all its rows.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from minigrad.backend import Array
from minigrad.core.tensor import Tensor
from minigrad.kernels import memory, parallel
from minigrad.kernels.graph import Gradients, Plain, Result, Wanted, recorded, suits
from minigrad.kernels.learned import checked


def by_rows(work: Callable[..., Any], x: Array, *others: Array) -> list[Any]:
    """`work` on each block of rows of a matrix and of the arrays beside it."""
    if x.size <= parallel.BLOCK // 2:
        return [work(x, *others)]
    runs = parallel.spans(len(x), x.shape[1], x, parallel.BLOCK // 2)
    return parallel.each(lambda s: work(x[s], *(a[s] for a in others)), runs, x)


def exponentials(x: Array) -> tuple[Array, Array, Array] | None:
    """exp(x - shift), and as columns each row's shift and sum. None if a row has no finite maximum."""
    powers, (shifts, sums) = np.empty_like(x), np.empty((2, len(x), 1), x.dtype)
    ones = memory.ones(x.shape[1], x.dtype)[:, None]

    def work(x: Array, powers: Array, shifts: Array, sums: Array) -> bool:
        for axis in (None, 1):
            shifts[...] = largest = x.max(axis, keepdims=True)
            if not math.isfinite(largest.item() if axis is None else abs(largest).max()):
                return False
            np.matmul(np.exp(np.subtract(x, largest, out=powers), out=powers), ones, out=sums)
            if sums.min() > 1e-5:
                break
        return True

    return (powers, shifts, sums) if all(by_rows(work, x, powers, shifts, sums)) else None


def softmax(x: Array, axis: int) -> Result | None:
    if not x.ndim or axis not in (-1, x.ndim - 1) or not (found := exponentials(x.reshape(-1, x.shape[-1]))):
        return None
    y, _, sums = found
    by_rows(lambda y, sums: np.divide(y, sums, out=y), y, sums)

    def gradient(y: Array, grad: Array, dx: Array) -> None:
        np.subtract(grad, np.vecdot(grad, y)[:, None], out=dx)
        dx *= y

    def backward(grad: Array, wanted: Wanted) -> Gradients:
        by_rows(gradient, y, grad.reshape(y.shape), dx := np.empty_like(y))
        return [dx.reshape(x.shape)]

    return y.reshape(x.shape), backward


def layer_norm(x: Array, weight: Array, bias: Array, eps: float) -> Result:
    """With x̂ = (x - mean)/σ and h = weight·grad:  dx = (h - mean(h) - x̂·mean(h·x̂))/σ."""
    size = weight.size
    rows, factors, share = x.reshape(-1, size), weight.reshape(size), np.full((size, 1), 1 / size, x.dtype)
    y, normed, inverse = (
        np.empty(rows.shape, x.dtype),
        np.empty(rows.shape, x.dtype),
        np.empty((len(rows), 1), x.dtype),
    )

    def forward(x: Array, normed: Array, inverse: Array, y: Array) -> None:
        np.subtract(x, x @ share, out=normed)
        inverse[:, 0] = 1 / np.sqrt(np.vecdot(normed, normed) / size + eps)
        normed *= inverse
        np.multiply(normed, factors, out=y)
        y += bias.reshape(size)

    def gradients(normed: Array, inverse: Array, grad: Array, dx: Array) -> Array:
        ones, product = np.ones(len(grad), x.dtype), grad * normed
        sums, means = np.array([ones @ product, ones @ grad]), factors[:, None] * share
        np.multiply(grad, factors, out=dx)
        dx -= grad @ means
        dx -= np.multiply(normed, product @ means, out=product)
        dx *= inverse
        return sums

    def backward(grad: Array, wanted: Wanted) -> Gradients:
        sums: Any = sum(by_rows(gradients, normed, inverse, grad.reshape(y.shape), dx := np.empty_like(y)))
        return dx.reshape(x.shape), *sums.reshape(2, *weight.shape)

    by_rows(forward, rows, normed, inverse, y)
    return y.reshape(x.shape), backward


def with_check(
    op: str, kernel: Callable[..., Result | None], plain: Plain, *inputs: Tensor, **settings: Any
) -> Any:
    """As `on_arrays`, for a kernel that leaves an ∞ or a NaN in a gradient to the plain form."""
    if not suits(*inputs) or not (result := kernel(*(t.data for t in inputs), **settings)):
        return None
    plain = partial(plain, **settings)
    return recorded(op, result[0], partial(checked, result[1], plain, inputs), plain, inputs)

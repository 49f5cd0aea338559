"""Ops that reduce along axes. They take `axis` and `keepdims` as NumPy does."""

import math

import numpy as np

from minigrad.backend import xp
from minigrad.core.engine import record
from minigrad.core.interop import implements
from minigrad.core.tensor import Axis, Tensor, as_tensor, axes_of, floating
from minigrad.ops.elementwise import exp, log, sqrt, where
from minigrad.ops.shapes import concatenate, flip, moveaxis


@implements(np.sum)
def sum(x: Tensor, axis: Axis = None, keepdims: bool = False) -> Tensor:
    return as_tensor(x).sum(axis, keepdims)


@implements(np.mean)
def mean(x: Tensor, axis: Axis = None, keepdims: bool = False) -> Tensor:
    return as_tensor(x).mean(axis, keepdims)


@implements(np.max, np.amax)
def max(x: Tensor, axis: Axis = None, keepdims: bool = False) -> Tensor:
    """The gradient goes to the largest element, and ties share it evenly."""
    return _extreme("max", as_tensor(x), axis, keepdims)


@implements(np.min, np.amin)
def min(x: Tensor, axis: Axis = None, keepdims: bool = False) -> Tensor:
    """The gradient goes to the smallest element, and ties share it evenly."""
    return _extreme("min", as_tensor(x), axis, keepdims)


def _extreme(name: str, x: Tensor, axis: Axis, keepdims: bool) -> Tensor:
    axes = axes_of(x, axis)
    best = getattr(x.data, name)(axes, keepdims=True)

    def rule(grad: Tensor, y: Tensor) -> Tensor:
        winners = (x == best) | (x != x)  # a NaN wins, although it equals nothing
        return where(winners, grad.reshape(best.shape) / winners.sum(axes, keepdims=True), 0)

    return record(best if keepdims else best.squeeze(axes), [x], [rule], name)


@implements(np.var)
def var(x: Tensor, axis: Axis = None, *, ddof: int = 0, keepdims: bool = False) -> Tensor:
    """Σ (x - mean)² / (n - ddof). As in NumPy, and unlike PyTorch, ddof is 0 by default."""
    x = floating(x)
    centred = x - x.mean(axis, keepdims=True)
    return (centred * centred).sum(axis, keepdims) / (math.prod(x.shape[i] for i in axes_of(x, axis)) - ddof)


@implements(np.std)
def std(x: Tensor, axis: Axis = None, *, ddof: int = 0, keepdims: bool = False) -> Tensor:
    """√var. Where all values are equal the gradient is 0, and not the root's 0·∞."""
    variance = var(x, axis, ddof=ddof, keepdims=keepdims)
    return where(variance == 0, 0, sqrt(variance + (variance == 0)))


@implements(np.prod)
def prod(x: Tensor, axis: Axis = None, keepdims: bool = False) -> Tensor:
    """Multiplies halves until one row is left. The shortcut y/x for the gradient would fail at 0."""
    x = as_tensor(x)
    axes = axes_of(x, axis)
    kept = [1 if i in axes else size for i, size in enumerate(x.shape)]
    rows = moveaxis(x, axes, range(len(axes))).reshape(math.prod(x.shape[i] for i in axes), *kept)
    while len(rows) > 1:
        half = len(rows) // 2
        rows = concatenate([rows[:half] * rows[half : 2 * half], rows[2 * half :]])
    product = rows[0] if len(rows) else rows.sum(0) + 1
    return product if keepdims else product.squeeze(axes)


@implements(np.cumsum)
def cumsum(x: Tensor, axis: int | None = None) -> Tensor:
    """yᵢ = Σ xⱼ over j ≤ i, so the gradient is the same sum from the other end."""
    x, axis = (as_tensor(x).flatten(), 0) if axis is None else (as_tensor(x), axis)
    return record(x.data.cumsum(axis), [x], [lambda grad, y: flip(cumsum(flip(grad, axis), axis), axis)])


def logsumexp(x: Tensor, axis: Axis = None, keepdims: bool = False) -> Tensor:
    """ln Σ eˣ. Taking the largest x out first changes nothing, and keeps eˣ from overflowing."""
    x = floating(x)
    shift = finite_max(x, axis)
    y = log(exp(x - shift).sum(axis, keepdims=True)) + shift
    return y if keepdims else y.squeeze(axes_of(x, axis))


def finite_max(x: Tensor, axis: Axis) -> Tensor:
    """The maximum as a constant, or 0 where it is infinite."""
    largest = x.data.max(axes_of(x, axis), keepdims=True)
    return Tensor(xp(x).where(xp(x).isfinite(largest), largest, 0))

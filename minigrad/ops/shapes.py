"""Ops that move elements without changing them. The gradient moves them back."""

import functools
import itertools
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from minigrad.backend import xp
from minigrad.core.tensor import Axis, Rule, Tensor, as_tensor, axes_of, operands, record, where
from minigrad.guards.ops import takes_axis


def reshape(x: Tensor, shape: Any) -> Tensor:
    return as_tensor(x).reshape(shape)


def transpose(x: Tensor, axes: Sequence[int] | None = None) -> Tensor:
    return as_tensor(x).transpose(axes)


@takes_axis
def expand_dims(x: Tensor, axis: int | Sequence[int]) -> Tensor:
    x = as_tensor(x)
    return x.reshape(np.expand_dims(np.empty(x.shape, []), axis).shape)


def moveaxis(x: Tensor, source: int | Sequence[int], destination: int | Sequence[int]) -> Tensor:
    x = as_tensor(x)
    source, destination = normalize_axis_tuple(source, x.ndim), normalize_axis_tuple(destination, x.ndim)
    value = xp(x).moveaxis(x.data, source, destination)
    return record(value, [x], [lambda grad, y: moveaxis(grad, destination, source)])


@takes_axis
def flip(x: Tensor, axis: Axis = None) -> Tensor:
    x = as_tensor(x)
    axes = axes_of(x, axis)
    return x[tuple(slice(None, None, -1 if i in axes else 1) for i in range(x.ndim))]


@takes_axis
def concatenate(tensors: Iterable[Any], axis: int | None = 0) -> Tensor:
    """Join along an axis. Each part's gradient is its own slice of the whole's."""
    parts = alike(list(tensors))
    if axis is None:
        parts, axis = [part.flatten() for part in parts], 0
    axis = normalize_axis_index(axis, parts[0].ndim)
    value = xp(parts[0]).concatenate([part.data for part in parts], axis)
    edges = itertools.accumulate((part.shape[axis] for part in parts), initial=0)

    def rule(start: int, stop: int) -> Rule:
        return lambda grad, y: grad[(slice(None),) * axis + (slice(start, stop),)]

    return record(value, parts, [rule(start, stop) for start, stop in itertools.pairwise(edges)])


@takes_axis
def stack(tensors: Iterable[Any], axis: int = 0) -> Tensor:
    """Join along a new axis."""
    return concatenate([expand_dims(part, axis) for part in alike(list(tensors))], axis)


def alike(parts: list[Any]) -> list[Tensor]:
    """All parts as tensors, under the same rules for dtypes and devices as arithmetic."""
    if not parts:
        raise ValueError("concatenate and stack need at least one tensor")
    leaders = [part for part in parts if isinstance(part, Tensor)] or [as_tensor(parts[0])]
    leader = functools.reduce(lambda a, b: a if a.dtype.kind == "f" else b, leaders)
    return [operands(leader, part)[1] for part in parts]


def pad(x: Tensor, pad_width: Any, *, constant_values: float = 0) -> Tensor:
    """Surround with a constant. `pad_width` gives (before, after) for each axis, as in NumPy."""
    x = as_tensor(x)
    widths = np.broadcast_to(pad_width, (x.ndim, 2)).tolist()
    inside = tuple(slice(before, before + size) for (before, _), size in zip(widths, x.shape, strict=True))
    value = xp(x).pad(x.data, widths, constant_values=constant_values)
    return record(value, [x], [lambda grad, y: grad[inside]])


@takes_axis
def take_along_axis(x: Tensor, indices: Any, axis: int | None = -1) -> Tensor:
    """y[…, i, …] = x[…, indices[…, i, …], …]. It is indexing, so repeated indices add up."""
    x, axis = (as_tensor(x).flatten(), 0) if axis is None else (as_tensor(x), axis)
    indices, axis = as_tensor(indices), normalize_axis_index(axis, x.ndim)
    if indices.ndim != x.ndim or indices.dtype.kind not in "iu":
        raise ValueError(
            f"take_along_axis: indices must be integers with the {x.ndim} axes of the input {x.shape}, "
            f"not {indices.dtype} of shape {indices.shape}"
        )
    grid = xp(x).ix_(*(xp(x).arange(size) for size in x.shape))
    return x[(*grid[:axis], indices, *grid[axis + 1 :])]


@takes_axis
def split(x: Tensor, indices_or_sections: Any, axis: int = 0) -> list[Tensor]:
    """Cut into this many equal parts, or at these positions. PyTorch's `split` takes sizes instead."""
    x = as_tensor(x)
    axis = normalize_axis_index(axis, x.ndim)
    parts = np.split(np.arange(x.shape[axis]), indices_or_sections)
    runs = [slice(part[0], part[-1] + 1) if len(part) else slice(0) for part in parts]
    return [x[(slice(None),) * axis + (run,)] for run in runs]


def tril(x: Tensor, k: int = 0) -> Tensor:
    """Zeros above the k-th diagonal of the last two axes."""
    x = as_tensor(x)
    return where(np.tri(x.shape[-2], x.shape[-1], k, bool), x, np.zeros((), x.dtype))


def triu(x: Tensor, k: int = 0) -> Tensor:
    """Zeros below the k-th diagonal of the last two axes."""
    x = as_tensor(x)
    return where(np.tri(x.shape[-2], x.shape[-1], k - 1, bool), np.zeros((), x.dtype), x)


def tile(x: Tensor, reps: Any) -> Tensor:
    """Copies of the whole, side by side: a new axis in front of each is stretched, and merged with it."""
    x, reps = as_tensor(x), np.atleast_1d(reps).tolist()
    sizes, reps = [1] * (len(reps) - x.ndim) + [*x.shape], [1] * (x.ndim - len(reps)) + reps
    pairs = list(zip(reps, sizes, strict=True))
    copies = x.reshape([n for size in sizes for n in (1, size)]).broadcast_to(
        [n for pair in pairs for n in pair]
    )
    return (copies * np.ones((), x.dtype)).reshape(
        [count * size for count, size in pairs]
    )  # * makes the copies


@takes_axis
def repeat(x: Tensor, repeats: Any, axis: int | None = None) -> Tensor:
    """Copies of each element, side by side."""
    x, axis = (as_tensor(x).flatten(), 0) if axis is None else (as_tensor(x), axis)
    axis = normalize_axis_index(axis, x.ndim)
    return x[(slice(None),) * axis + (np.repeat(np.arange(x.shape[axis]), np.asarray(repeats)),)]

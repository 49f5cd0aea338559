"""The gradient of indexing, which waits to be written.

Its plain form is an array of zeros for every slice, and each is then added whole. A loop over T steps in time
pays T² for that. Here adding only joins the lists of parts, and the first reader writes them into one array.

Rows that an array of indices picked, as in an embedding, are summed by a product with a sparse matrix.
"""

import functools
from typing import Any

import numpy as np

from minigrad.backend import Array
from minigrad.core.modes import modes
from minigrad.core.tensor import Tensor
from minigrad.kernels.memory import axes_by_stride, contiguous

_FEW = 1 << 16  # values. SciPy is slow to start on fewer


def scatter(plain: Any, values: Tensor, index: tuple[Any, ...], like: Array) -> Tensor | None:
    if modes.recording or values.dtype.char not in "fd" or like.size < 400:
        return None
    return Scattered(like, ((index, values.data),), values.data.size)


class Scattered(Tensor):
    """Zeros like an array, plus `parts`, each of which is values at an index. They are `held` in number."""

    def __init__(self, like: Array, parts: tuple[tuple[Any, Array], ...], held: int) -> None:
        self.like, self.parts, self.held = like, parts, held

    shape = property(lambda self: self.like.shape)
    dtype = property(lambda self: self.like.dtype)

    def __add__(self, other: Any) -> Tensor:
        if (
            not isinstance(other, Tensor)
            or other.requires_grad
            or (other.shape, other.dtype) != (self.shape, self.dtype)
        ):
            return super().__add__(other)
        other = (
            other
            if isinstance(other, Scattered)
            else Scattered(self.like, (((...,), other.data),), other.data.size)
        )
        both = Scattered(self.like, self.parts + other.parts, self.held + other.held)
        return both if both.held <= 3 * self.like.size else Tensor(both.data)  # which bounds the memory

    def __radd__(self, other: Any) -> Tensor:
        return self + other

    @functools.cached_property
    def _data(self) -> Array:  # type: ignore[override]
        out = np.zeros_like(self.like, order="C" if 0 in self.like.strides else "K")
        for index, values in self.parts:
            axes = [axis for axis, part in enumerate(index) if type(part) is np.ndarray]
            if all(index[axis].dtype == bool for axis in axes):  # no place comes twice
                out[index] += values
            elif all(type(p) is slice and p == slice(None) for p in index[:-1]):
                _add_rows(np.moveaxis(out, axes[0], 0), index[-1], values, axes[0])
            else:
                _add_anywhere(out, index, values)
        self.parts, self.held = (((...,), out),), out.size
        return out


def _add_anywhere(out: Array, index: tuple[Any, ...], values: Array) -> None:
    """`np.add.at` is many times faster on one axis, and indexing the places gives that axis."""
    if values.size < out.size // 16:
        return np.add.at(out, index, values)
    places, sums = np.arange(out.size).reshape(out.shape)[index], np.zeros(out.size, out.dtype)
    np.add.at(sums, places.ravel(), values.ravel())
    out += sums.reshape(out.shape)


def _add_rows(out: Array, picked: Array, values: Array, axis: int) -> None:
    """out[picked] += values, whose axes of `picked` start at `axis`."""
    values = np.moveaxis(values, range(axis, axis + picked.ndim), range(picked.ndim))
    picked, width = picked.astype(np.intp) % max(len(out), 1), out[:1].size
    if values.size < max(_FEW, out.size // 4) and out.flags.c_contiguous:
        places = picked.reshape(-1, 1) * width + np.arange(width)
        return np.add.at(out.reshape(-1), places.ravel(), values.ravel())
    if values.size < _FEW:
        return np.add.at(out, picked, values)
    from scipy.sparse import csr_array

    # Behind a sum or a mean, many picks share one row of values. That row is read in place of its copies.
    values = values[tuple(slice(None if step else 1) for step in values.strides[: picked.ndim])]
    order = axes_by_stride(out.strides[1:])
    rows = contiguous(values.transpose(*range(picked.ndim), *(picked.ndim + a for a in order))).reshape(
        -1, width
    )
    sources = np.broadcast_to(np.arange(len(rows)).reshape(values.shape[: picked.ndim]), picked.shape)
    picks = csr_array(
        (np.ones(picked.size, out.dtype), (picked.ravel(), sources.ravel())), (len(out), len(rows))
    )
    target = out.transpose(0, *(1 + a for a in order))
    target += (picks @ rows).reshape(target.shape)

"""Running a learned activation block by block, so that no array of input × basis size exists.

The input is viewed as a matrix whose columns each have one function, and whose rows share it. Only
the input is kept for backward, which computes the basis again while the block is in cache.
"""

import functools
import math
from collections.abc import Iterator, Sequence
from typing import Any, Protocol

import numpy as np

from minigrad.backend import Array, xp
from minigrad.kernels import parallel
from minigrad.kernels.graph import Gradients, Result, Wanted
from minigrad.kernels.memory import axes_by_stride, contiguous, inverse

_WIDTH = 3072  # NumPy pays for each row that it starts, so short rows are laid side by side
_TABLE = 1 << 17  # but no more of them than keeps the repeated weights within this many elements
_STRIP = 1 << 14  # longer rows are cut, so that their weights stay in cache


class Series(Protocol):
    """f(x; w) on one block. x is (rows, columns), and weights are (basis, columns)."""

    def tables(self, weights: Array, count: int) -> Array:
        """(count, …, columns): the weights in the form that gives f, and then in that which gives f′."""

    def values(self, x: Array, tables: Array, out: Array) -> Any:
        """Writes f(x) into `out`. It returns that, or whatever else `gradients` gets as `kept`."""

    def gradients(self, x: Array, kept: Any, tables: Array, grad: Array, dx: Any, wants_dw: bool) -> Any:
        """Writes x's gradient into `dx`, unless that is None. Returns the weights', summed over the rows."""


class Layout:
    """How to see an array like x as a matrix, one slab of its outermost axis at a time.

    A slab is a view where the axes that share a function are outermost in memory, as behind a
    convolution or a linear layer. Otherwise it is a copy, but never one of the whole array.
    """

    def __init__(self, shape: Sequence[int], strides: Sequence[int], weight_shape: Sequence[int]) -> None:
        axes, size = axes_by_stride(strides), math.prod(shape)
        own = [axis for axis in axes if weight_shape[axis] > 1]
        shared = [axis for axis in axes if axis not in own and shape[axis] > 1]
        self.order = shared + [axis for axis in axes if shape[axis] == 1] + own
        self.shape = [shape[axis] for axis in self.order]
        self.functions, basis = math.prod(weight_shape[:-1]), weight_shape[-1]
        rows = size // self.functions
        most = min(_WIDTH, _TABLE // basis) // self.functions
        if len(shared) > 1:
            self.fold, self.outer = _divisor(rows // self.shape[0], min(most, rows // 16)), self.shape
        else:
            self.fold = _divisor(rows, min(most, rows // 16))
            self.outer = [rows // self.fold, self.fold, *self.shape[len(shared) :]]
        self.back = inverse(self.order)
        self.width = self.functions * self.fold
        self.strips = parallel.spans(self.width, 1, None, _STRIP)
        self.slabs = parallel.spans(self.outer[0], size // self.outer[0] // len(self.strips), None)

    @classmethod
    @functools.lru_cache(maxsize=256)
    def known(cls, *sizes: Sequence[int]) -> "Layout":
        """Made once for each layer, since that takes as long as a small layer's arithmetic."""
        return cls(*sizes)

    def empty(self, like: Array) -> Array:
        return xp(like).empty(self.shape, like.dtype).transpose(self.back)

    def folded(self, rows: Array) -> Array:
        """A value for each function -> one for each column."""
        return (
            rows if self.fold == 1 else rows[..., None, :].repeat(self.fold, -2).reshape(*rows.shape[:-1], -1)
        )

    def blocks(self, slab: slice, *arrays: Array) -> Iterator[tuple[Any, ...]]:
        """Each block of a slab: its columns, and that block of each array. Those of `empty` are views."""
        parts = [array.transpose(self.order).reshape(self.outer)[slab] for array in arrays]
        matrices = [np.ascontiguousarray(part).reshape(-1, self.width) for part in parts]
        for columns in self.strips:
            if matrices[0].size <= parallel.BLOCK and len(self.strips) == 1:
                yield columns, *matrices
                return
            for rows in parallel.spans(len(matrices[0]), columns.stop - columns.start, None):
                yield columns, *(matrix[rows, columns] for matrix in matrices)


def activate(series: Series, x: Array, weights: Array, scale: Array | None, known: Array | None) -> Result:
    """f(scale·x). Weights are (*x.shape, basis) and scale x.shape, with 1 on the axes that share."""
    basis, layout = weights.shape[-1], Layout.known(x.shape, x.strides, weights.shape)
    order, fold = layout.order, layout.fold
    threads = max(2, x.size // (8 * parallel.BLOCK))  # so that all their scratch arrays stay near x's size
    scales = None if scale is None else layout.folded(scale.transpose(order).reshape(-1))

    def tables_for(count: int) -> Array:
        tables = series.tables(weights.transpose(x.ndim, *order).reshape(basis, -1), count)
        return layout.folded(tables)

    def scaled(block: Array, columns: slice) -> Array:
        return block if scales is None else block * scales[columns]

    def forward_slab(slab: slice) -> list[Any]:
        blocks = layout.blocks(slab, x, y)
        return [series.values(scaled(block, at), table[..., at], out) for at, block, out in blocks]

    if known is None:
        y, table = layout.empty(x), tables_for(1)
        kept = parallel.each(forward_slab, layout.slabs, x, threads, products=False)
    else:
        y, kept = known, [[block for _, block in layout.blocks(slab, known)] for slab in layout.slabs]

    def backward(grad: Array, wanted: Wanted) -> Gradients:
        dx, tables = layout.empty(x), tables_for(2)

        def backward_slabs(run: slice) -> Any:
            total = np.zeros((basis, layout.width), x.dtype)
            for slab, notes in zip(layout.slabs[run], kept[run], strict=True):
                for (at, block, g, out), note in zip(layout.blocks(slab, x, grad, dx), notes, strict=True):
                    given = scaled(block, at), note, tables[..., at], g
                    sums = series.gradients(*given, out if wanted[0] else None, wanted[1])
                    if wanted[0] and scales is not None:
                        out *= scales[at]
                    if wanted[1]:
                        total[:, at] += sums
            return total.reshape(basis, fold, -1).sum(1) if wanted[1] else 0

        runs = parallel.split(len(layout.slabs), min(16, max(2, x.size // (8 * basis * layout.functions))))
        dw = np.asarray(
            sum(parallel.each(backward_slabs, runs, x, threads, products=x.size > parallel.BLOCK // 8))
        ).T
        if not wanted[1]:
            return dx, None
        dw = dw.reshape([weights.shape[axis] for axis in (*order, x.ndim)])
        return dx, contiguous(dw.transpose(*inverse(order), x.ndim))

    return y, backward


def _divisor(number: int, most: int) -> int:
    """The largest divisor that is at most `most`, or 1."""
    candidates = np.arange(1, max(most, 1) + 1)
    return int(candidates[number % candidates == 0][-1])

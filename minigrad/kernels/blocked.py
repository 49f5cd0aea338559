"""Running a learned activation block by block, so that no array of input × basis size exists.

The input is viewed as a matrix whose columns each have one function, and whose rows share it. Only
the input is kept for backward, which computes the basis again while the block is in cache.
"""

import math
from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np

from minigrad.backend import Array, xp
from minigrad.kernels import parallel
from minigrad.kernels.memory import Backward, axes_by_stride, contiguous, inverse

_WIDTH = 8192  # NumPy pays for each row that it starts, so short rows are laid side by side


class Series(Protocol):
    """f(x) = Σⱼ wⱼ·φⱼ(x) on one block. x is (rows, columns), and weights are (basis, columns)."""

    def tables(self, weights: Array) -> Array:
        """The weights in the form that the other two use, with the columns still last."""

    def values(self, x: Array, tables: Array) -> Array: ...

    def gradients(self, x: Array, tables: Array, grad: Array, wanted: Sequence[bool]) -> tuple[Any, Any]:
        """The gradient of x, and that of the weights summed over the rows; None if not wanted."""


def activate(series: Series, x: Array, weights: Array, scale: Array | None) -> tuple[Array, Backward]:
    """f(scale·x). Weights are (*x.shape, basis) and scale x.shape, with 1 on the axes that share."""
    module, basis = xp(x), weights.shape[-1]
    own = [axis for axis in range(x.ndim) if weights.shape[axis] > 1]
    shared = [axis for axis in range(x.ndim) if axis not in own]
    order = axes_by_stride(x, shared) + axes_by_stride(x, own)
    functions = math.prod(weights.shape[:-1])
    fold = _fold(x.size // functions, functions)
    shape = (x.size // functions // fold, functions * fold)

    def as_matrix(array: Array) -> Array:
        return contiguous(array.transpose(order)).reshape(shape)

    def as_input(matrix: Array) -> Array:
        return matrix.reshape([x.shape[axis] for axis in order]).transpose(inverse(order))

    inputs = as_matrix(x)
    tables = series.tables(contiguous(weights.transpose(x.ndim, *order)).reshape(basis, functions))
    tables = module.tile(tables, fold) if fold > 1 else tables
    scales = None if scale is None else module.tile(scale.transpose(order).reshape(-1), fold)
    strips = parallel.spans(shape[1], 1, x, 2 * _WIDTH)
    runs = parallel.spans(shape[0], strips[0].stop, x)

    def scaled(rows: slice, columns: slice) -> Array:
        return inputs[rows, columns] if scales is None else inputs[rows, columns] * scales[columns]

    def forward_block(block: tuple[slice, slice]) -> None:
        y[block] = series.values(scaled(*block), tables[..., block[1]])

    y = module.empty(shape, x.dtype)
    parallel.each(forward_block, [(rows, columns) for columns in strips for rows in runs], x)

    def backward(grad: Array, wanted: Sequence[bool]) -> Sequence[Array | None]:
        grad = grad.transpose(order)
        grad = (grad if not any(grad.strides) else contiguous(grad)).reshape(shape)  # a sum's is one number
        dx = module.empty(shape, x.dtype) if wanted[0] else None
        groups = [runs[part] for part in parallel.split(len(runs), -(-16 // len(strips)))]
        dw = module.zeros((len(groups), basis, shape[1]), x.dtype) if wanted[1] else None

        def backward_group(task: tuple[int, slice]) -> None:
            k, columns = task
            for rows in groups[k]:
                slope, sums = series.gradients(
                    scaled(rows, columns), tables[..., columns], grad[rows, columns], wanted
                )
                if dx is not None:
                    dx[rows, columns] = slope if scales is None else slope * scales[columns]
                if dw is not None:
                    dw[k, :, columns] += sums

        parallel.each(backward_group, [(k, columns) for columns in strips for k in range(len(groups))], x)
        if dw is not None:
            dw = dw.sum(0).reshape(basis, fold, functions).sum(1).T
            dw = dw.reshape([weights.shape[axis] for axis in (*order, x.ndim)])
            dw = contiguous(dw.transpose(*inverse(order), x.ndim))
        return None if dx is None else as_input(dx), dw

    return as_input(y), backward


def _fold(rows: int, width: int) -> int:
    """How many rows to lay side by side: it must divide them, and leave enough to be worth the tables."""
    counts = np.arange(1, max(1, min(_WIDTH // width, rows // 32)) + 1)
    return int(counts[rows % counts == 0][-1])

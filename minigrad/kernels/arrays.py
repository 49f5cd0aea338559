"""Fast forms of what every program does: element-wise ops, sums and products. They work on bare arrays.

Waking another thread takes as long as adding a million numbers. So only large or slow work is shared.
A sum is a product with ones, since NumPy's own pays for each short row and BLAS does not.
"""

import math
import operator
from typing import Any

import numpy as np

from minigrad.backend import Array
from minigrad.core.threads import thread_count
from minigrad.kernels import memory, parallel, ufuncs
from minigrad.kernels.memory import axes_by_stride, inverse

_CHEAP: Any = {
    operator.add: np.add,
    operator.sub: np.subtract,
    operator.mul: np.multiply,
    operator.truediv: np.divide,
}
_POWERS: Any = {0.5: np.sqrt, 1: np.positive, 1.5: lambda a: a * np.sqrt(a), 2: np.square}
_POWERS |= {3: lambda a: a * a * a, 4: lambda a: np.square(a * a)}


def _are_floats(*arrays: Any) -> bool:
    first, last = arrays[0], arrays[-1]
    return type(first) is type(last) is np.ndarray and first.dtype == last.dtype and first.dtype.char in "fd"


def elementwise(function: Any, *arrays: Array) -> Array | None:
    """Each thread takes a part of the axis that is outermost in memory."""
    first, last = arrays[0], arrays[-1]
    if not _are_floats(first, last) or not (first.size and last.size):
        return None
    in_step = first.strides == last.strides or not (first.ndim and last.ndim)
    if function in _CHEAP and max(first.size, last.size) < (1 << 20 if in_step else 1 << 18):
        return None
    out = np.nditer([*arrays, None]).operands[-1]  # as NumPy would lay it out
    axis = next(axis for axis in axes_by_stride(out.strides) if out.shape[axis] > 1)
    given = [np.broadcast_to(a, out.shape).swapaxes(0, axis) if a.ndim else a for a in arrays]
    target = out.swapaxes(0, axis)
    ufunc: Any = _CHEAP.get(function) or ufuncs.OURS.get(function.__name__, function)

    def work(run: slice) -> None:
        ufunc(*(a[run] if a.ndim else a for a in given), out=target[run])

    parts = max(thread_count(), 1 if function in _CHEAP else out.size // parallel.BLOCK)
    parallel.each(work, parallel.split(len(target), parts), out, products=False)
    return out


def power(plain: Any, a: Array, b: Array) -> Array | None:
    """NumPy's general power takes thirty times as long as a product, and ten times as long as a root."""
    if b.ndim or a.size < 512 or not _are_floats(a, b) or abs(exponent := b.item()) not in _POWERS:
        return None
    result = _POWERS[abs(exponent)](a)
    return result if exponent > 0 else np.divide(1, result, out=result)


def where(plain: Any, mask: Array, a: Array, b: Array) -> Array | None:
    return (
        ufuncs.where(mask, a, b)
        if mask.size > 512 and mask.shape in (a.shape, b.shape) and _are_floats(a, b)
        else None
    )


def total(plain: Any, x: Array, axes: tuple[int, ...], keepdims: bool) -> Array | None:
    """For axes that are neighbours in memory. x is then a stack of matrices, whose rows are summed."""
    if x.size < 8192 or not axes or not _are_floats(x):
        return None
    order = axes_by_stride(x.strides)
    first, count = min(map(order.index, axes)), math.prod(x.shape[axis] for axis in axes)
    lying, outer = x.transpose(order), math.prod(x.shape[axis] for axis in order[:first])
    if not lying.flags.c_contiguous or {*order[first : first + len(axes)]} != {*axes}:
        return None
    stack, ones = lying.reshape(outer, count, -1), memory.ones(count, x.dtype)
    if stack.shape[2] == 1 and count > 256:  # NumPy sums a long row in pairs, which rounds less
        return None
    product = _product(*((stack[..., 0], ones[:, None]) if stack.shape[2] == 1 else (ones[None], stack)))
    sums = product.reshape([1 if axis in axes else x.shape[axis] for axis in order]).transpose(inverse(order))
    return sums if keepdims else sums.squeeze(axes)


def matmul(plain: Any, a: Array, b: Array) -> Array | None:
    return _product(a, b) if _are_floats(a, b) and a.size * b.size > 1 << 14 else None


def _product(a: Array, b: Array) -> Array:
    """A stack times one matrix is one product. The threads share any other stack."""
    if a.ndim == b.ndim == 2:
        return parallel.matmul(a, b)
    if b.ndim == 2:
        return parallel.matmul(a.reshape(-1, len(b)), b).reshape(*a.shape[:-1], -1)
    stack = np.broadcast_shapes(a.shape[:-2], b.shape[:-2])
    if math.prod(stack) == 1:
        return _product(a, b.reshape(b.shape[-2:])).reshape(*stack, a.shape[-2], b.shape[-1])
    out = np.empty((*stack, a.shape[-2], b.shape[-1]), a.dtype)
    if out.size * a.shape[-1] < parallel.UNSHARED_PRODUCT:
        return np.matmul(a, b, out=out)
    a, b = (np.broadcast_to(factor, (*stack, *factor.shape[-2:])) for factor in (a, b))
    runs = parallel.split(len(out), parallel.parts_for(out.size * a.shape[-1] + 16 * (a.size + b.size)))
    parallel.each(lambda s: np.matmul(a[s], b[s], out=out[s]), runs, out)
    return out

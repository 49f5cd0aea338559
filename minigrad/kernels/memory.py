"""How arrays lie in memory."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from minigrad.backend import Array, device_of, xp
from minigrad.kernels import parallel


def swap_layout(images: Array) -> Array:
    """View (N, C, H, W) as (H, W, N, C), or the other way: the permutation undoes itself."""
    return images.transpose(2, 3, 0, 1)


def contiguous(array: Array) -> Array:
    """The array in C order: itself if it is so already, or a copy made by all threads."""
    if array.flags.c_contiguous:
        return array
    if array.size <= parallel.BLOCK or device_of(array) != "cpu":
        return xp(array).ascontiguousarray(array)
    out = xp(array).empty(array.shape, array.dtype)
    parts: Any = parallel.spans(len(out), out[0].size, out)
    if array.ndim == 4 and array.shape[3] >= 16 and array.strides[3] > array.itemsize:
        # Each channel of each image comes from a cache line of its own, so take few images at a time.
        parts = [(..., run, slice(None)) for run in parallel.spans(out.shape[2], out.shape[3], out, 256)]
    parallel.each(lambda part: xp(out).copyto(out[part], array[part]), parts, out)
    return out


def zeros(shape: Sequence[int], like: Array) -> Array:
    """Written by all threads: reused memory is not cleared by the system."""
    if math.prod(shape) <= parallel.BLOCK or device_of(like) != "cpu":
        return xp(like).zeros(shape, like.dtype)
    out = xp(like).empty(shape, like.dtype)
    parallel.each(lambda s: out.reshape(-1)[s].fill(0), parallel.spans(out.size, 1, out), out)
    return out


def axes_by_stride(strides: Sequence[int]) -> list[int]:
    """The axes from the outermost in memory to the innermost."""
    return sorted(range(len(strides)), key=lambda axis: -abs(strides[axis]))


def inverse(order: Sequence[int]) -> list[int]:
    """The permutation that undoes `order`."""
    return [order.index(axis) for axis in range(len(order))]


def in_memory_order(work: Callable[..., Array], first: Array, *others: Array) -> Array:
    """Element-wise `work` on flat arrays. The result lies in memory as `first` does."""
    order = axes_by_stride(first.strides)
    result = work(*(contiguous(array.transpose(order)).reshape(-1) for array in (first, *others)))
    return result.reshape([first.shape[axis] for axis in order]).transpose(inverse(order))


@functools.lru_cache(maxsize=64)
def _ones(count: int, dtype: Any) -> Array:
    return np.ones(count, dtype)


def ones(count: int, dtype: Any) -> Array:
    """A vector that is only to be read."""
    return _ones(count, dtype) if count <= 1 << 12 else np.ones(count, dtype)


def column_sums(matrix: Array) -> Array:
    """`matrix.sum(0)` as a product with ones, which is faster and as accurate."""
    return (ones if xp(matrix) is np else xp(matrix).ones)(len(matrix), matrix.dtype) @ matrix


def channel_sums(images: Array) -> Array:
    """The sum of each channel of contiguous (H, W, N, C) images."""
    pixels = images.reshape(-1, images[0, 0].size)
    runs = parallel.spans(len(pixels), pixels.shape[1], images)
    first, *others = parallel.each(lambda run: column_sums(pixels[run]), runs, images)
    return sum(others, first).reshape(images.shape[2:]).sum(0)

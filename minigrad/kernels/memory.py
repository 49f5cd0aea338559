"""How arrays lie in memory."""

from collections.abc import Sequence

from minigrad.backend import Array, xp
from minigrad.kernels import parallel


def swap_layout(images: Array) -> Array:
    """View (N, C, H, W) as (H, W, N, C), or the other way: the permutation undoes itself."""
    return images.transpose(2, 3, 0, 1)


def contiguous(array: Array) -> Array:
    """The array in C order: itself if it is so already, or a copy made by all threads."""
    if array.flags.c_contiguous:
        return array
    if array.size <= parallel.BLOCK:
        return xp(array).ascontiguousarray(array)
    out = xp(array).empty(array.shape, array.dtype)
    rows = parallel.spans(len(out), out[0].size, out)
    parallel.each(lambda s: xp(out).copyto(out[s], array[s]), rows, out)
    return out


def axes_by_stride(array: Array, axes: Sequence[int]) -> list[int]:
    """These axes from the outermost in memory to the innermost."""
    return sorted(axes, key=lambda axis: -abs(array.strides[axis]))


def inverse(order: Sequence[int]) -> list[int]:
    """The permutation that undoes `order`."""
    return [order.index(axis) for axis in range(len(order))]


def column_sums(matrix: Array) -> Array:
    """`matrix.sum(0)` as a product with ones, which is faster and as accurate."""
    return xp(matrix).ones(len(matrix), matrix.dtype) @ matrix

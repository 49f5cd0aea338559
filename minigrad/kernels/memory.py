"""How arrays lie in memory."""

from collections.abc import Callable, Sequence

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
    rows = parallel.spans(len(out), out[0].size, out)
    parallel.each(lambda s: xp(out).copyto(out[s], array[s]), rows, out)
    return out


def axes_by_stride(array: Array, axes: Sequence[int]) -> list[int]:
    """These axes from the outermost in memory to the innermost."""
    return sorted(axes, key=lambda axis: -abs(array.strides[axis]))


def inverse(order: Sequence[int]) -> list[int]:
    """The permutation that undoes `order`."""
    return [order.index(axis) for axis in range(len(order))]


def in_memory_order(work: Callable[..., Array], first: Array, *others: Array) -> Array:
    """Element-wise `work` on flat arrays. The result lies in memory as `first` does."""
    order = axes_by_stride(first, range(first.ndim))
    result = work(*(contiguous(array.transpose(order)).reshape(-1) for array in (first, *others)))
    return result.reshape([first.shape[axis] for axis in order]).transpose(inverse(order))


def column_sums(matrix: Array) -> Array:
    """`matrix.sum(0)` as a product with ones, which is faster and as accurate."""
    return xp(matrix).ones(len(matrix), matrix.dtype) @ matrix

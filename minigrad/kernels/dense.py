"""The linear layer and ReLU."""

from collections.abc import Callable, Sequence
from typing import Any

from minigrad.backend import Array, xp
from minigrad.kernels import parallel
from minigrad.kernels.graph import Backward
from minigrad.kernels.memory import axes_by_stride, contiguous, inverse


def linear(x: Array, weight: Array, bias: Array) -> tuple[Array, Backward]:
    """x·weightᵀ + bias. The weight's gradient comes out in the weight's own order, ready to apply."""
    y = parallel.matmul(x, weight.T)
    y += bias

    def backward(grad: Array, wanted: Sequence[bool]) -> Sequence[Array | None]:
        grad = contiguous(grad)
        dx = parallel.matmul(grad, weight) if wanted[0] else None
        dw = parallel.matmul(grad.T, x) if wanted[1] else None
        return dx, dw, grad.sum(0) if wanted[2] else None

    return y, backward


def relu(x: Array) -> tuple[Array, Backward]:
    """Backward multiplies the gradient's *bits* by the mask, as integers.

    That is many times faster than `where`, and unlike a product of floats it turns infinity into 0.
    """
    module, bits = xp(x), f"i{x.itemsize}"
    y = _elementwise(lambda out, x: module.maximum(x, module.zeros_like(x), out=out), x)

    def backward(grad: Array, wanted: Sequence[bool]) -> Sequence[Array | None]:
        def mask(out: Array, y: Array, grad: Array) -> None:
            module.multiply(grad.view(bits), y != 0, out=out.view(bits))

        return [_elementwise(mask, y, grad)]

    return y, backward


def _elementwise(work: Callable[..., Any], first: Array, *others: Array) -> Array:
    """Have `work(out, first, *others)` fill, in blocks, an array that lies in memory as `first` does."""
    order = axes_by_stride(first, range(first.ndim))
    flat = [contiguous(array.transpose(order)).reshape(-1) for array in (first, *others)]
    out = xp(first).empty_like(flat[0])
    if out.size <= parallel.BLOCK:
        work(out, *flat)
    else:
        parallel.each(lambda s: work(out[s], *(a[s] for a in flat)), parallel.spans(out.size, 1, out), out)
    return out.reshape([first.shape[axis] for axis in order]).transpose(inverse(order))

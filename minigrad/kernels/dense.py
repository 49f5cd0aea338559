"""The linear layer, ReLU and dropout's mask."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from minigrad import backend
from minigrad.backend import Array, xp
from minigrad.kernels import parallel
from minigrad.kernels.cuda.launch import launch
from minigrad.kernels.memory import Backward, axes_by_stride, contiguous, inverse, swap_layout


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


def dropout_mask(x: Array, p: float) -> Array:
    """0 with chance p, and 1/(1 - p) otherwise. Sixteen random bits decide each element.

    An image's mask is drawn in the order (H, W, N, C), whatever the order of `x` itself.
    """
    threshold = min(round(p * 2**16), 2**16 - 1)
    if xp(x) is np:
        bits = backend.rng().bit_generator.random_raw(-(-x.size // 4)).view(np.uint16)[: x.size]
        mask = (bits >= threshold).astype(x.dtype)
    else:
        mask = xp(x).empty(x.size, np.float32)
        launch("dropout.cu", "keep_or_drop", x.size, mask, int(backend.rng().integers(2**63)), threshold)
        mask = mask.astype(x.dtype, copy=False)
    mask *= 1 / (1 - p) if p < 1 else 0
    return swap_layout(mask.reshape(swap_layout(x).shape)) if x.ndim == 4 else mask.reshape(x.shape)

"""The fixed activations and large sums, in blocks."""

from collections.abc import Callable
from typing import Any

import numpy as np

from minigrad.backend import Array, special
from minigrad.kernels import parallel
from minigrad.kernels.graph import Gradients, Result, Wanted, without_unused
from minigrad.kernels.memory import in_memory_order


def add(plain: Any, a: Array, b: Array) -> Array | None:
    """The sum of a residual block waits for memory, and each core can fetch only so much."""
    if a.size > parallel.BLOCK and (a.shape, a.strides, a.dtype) == (b.shape, b.strides, b.dtype):
        return _elementwise(lambda out, a, b: np.add(a, b, out=out), a, b)
    return None


def relu(x: Array) -> Result:
    """Backward multiplies the gradient's *bits* by the mask, as integers.

    That is many times faster than `where`, and unlike a product of floats it turns infinity into 0.
    """
    bits = f"i{x.itemsize}"
    y = _elementwise(lambda out, x: np.maximum(x, np.zeros_like(x), out=out), x)

    def backward(grad: Array, wanted: Wanted) -> Gradients:
        def mask(out: Array, y: Array, grad: Array) -> None:
            np.multiply(grad.view(bits), y != 0, out=out.view(bits))

        return [_elementwise(mask, y, grad)]

    return y, backward


def silu(x: Array) -> Result:
    """The plain form takes two exponentials, so that none overflows. Here one may: 1/∞ is the right 0.

    With s = sigmoid x, the slope is s + y·(1 - s), so backward needs no exponential at all.
    """

    def sigmoid(s: Array, x: Array) -> None:
        with np.errstate(over="ignore"):
            np.exp(np.negative(x, out=s), out=s)
        s += 1
        np.reciprocal(s, out=s)

    def gradient(out: Array, s: Array, y: Array, grad: Array) -> None:
        np.subtract(1, s, out=out)
        out *= y
        out += s
        np.multiply(without_unused(out, grad), grad, out=out)

    s = _elementwise(sigmoid, x)
    y = _elementwise(lambda out, x, s: np.multiply(x, s, out=out), x, s)
    return y, lambda grad, wanted: [_elementwise(gradient, s, y, grad)]


def gelu(x: Array) -> Result:
    """The formula's own steps, shared among the threads. Φ is slow, so backward uses it again."""

    def gradient(out: Array, x: Array, cdf: Array, grad: Array) -> None:
        slope = cdf + x * np.exp(-0.5 * x * x) * (2 * np.pi) ** -0.5
        np.multiply(without_unused(slope, grad), grad, out=out)

    cdf = _elementwise(lambda out, x: special(x).ndtr(x, out=out), x)
    y = _elementwise(lambda out, x, cdf: np.multiply(x, cdf, out=out), x, cdf)
    return y, lambda grad, wanted: [_elementwise(gradient, x, cdf, grad)]


def _elementwise(work: Callable[..., Any], *arrays: Array) -> Array:
    """Have `work(out, *arrays)` fill a new array, in blocks."""

    def fill(*flat: Array) -> Array:
        out = np.empty_like(flat[0])
        if out.size <= parallel.BLOCK:
            work(out, *flat)
        else:
            runs = parallel.spans(out.size, 1, out)
            parallel.each(lambda s: work(out[s], *(a[s] for a in flat)), runs, out)
        return out

    return in_memory_order(fill, *arrays)

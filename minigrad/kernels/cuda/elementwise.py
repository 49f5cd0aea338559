"""Element-wise work that keeps its input's order in memory.

CuPy's own operators write C order. Behind a convolution, that would cost a copy there and a copy back.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from minigrad.backend import Array, xp
from minigrad.kernels.cuda.launch import launch
from minigrad.kernels.graph import Backward
from minigrad.kernels.memory import axes_by_stride, inverse

KINDS = ("relu", "silu", "gelu")


def activate(name: str, x: Array) -> tuple[Array, Backward]:
    def run(kernel: str, *arrays: Array) -> Array:
        out = xp(x).empty_like(arrays[0])
        launch("fixed.cu", kernel, x.size, *arrays, out, KIND=KINDS.index(name))
        return out

    def backward(grad: Array, wanted: Sequence[bool]) -> list[Array]:
        return [_in_order(partial(run, "gated_backward"), x, grad)]

    return _in_order(partial(run, "gated"), x), backward


def masked(x: Array, mask: Array) -> tuple[Array, Backward]:
    """Dropout's product. The mask is a constant."""
    multiply = xp(x).multiply
    return _in_order(multiply, mask, x), lambda grad, wanted: [_in_order(multiply, mask, grad), None]


def added(a: Array, b: Array) -> tuple[Array, Backward]:
    """A learned activation's base and its series, which have one shape."""
    return _in_order(xp(a).add, a, b), lambda grad, wanted: [grad, grad]


def _in_order(work: Callable[..., Any], first: Array, *others: Array) -> Array:
    order = axes_by_stride(first, range(first.ndim))
    result = work(*(xp(first).ascontiguousarray(array.transpose(order)) for array in (first, *others)))
    return result.reshape([first.shape[axis] for axis in order]).transpose(inverse(order))

"""Element-wise work that keeps its input's order in memory.

CuPy's own operators write C order. Behind a convolution, that would cost a copy there and a copy back.
"""

from functools import partial
from typing import Any

from minigrad.backend import Array, rng, xp
from minigrad.core.tensor import Tensor
from minigrad.kernels.cuda.launch import launch
from minigrad.kernels.graph import Gradients, Result, Wanted
from minigrad.kernels.memory import in_memory_order

KINDS = ("relu", "silu", "gelu")


def activate(name: str, x: Array) -> Result:
    def run(kernel: str, *arrays: Array) -> Array:
        out = xp(x).empty_like(arrays[0])
        launch("fixed.cu", kernel, x.size, *arrays, out, KIND=KINDS.index(name))
        return out

    def backward(grad: Array, wanted: Wanted) -> Gradients:
        return [in_memory_order(partial(run, "gated_backward"), x, grad)]

    return in_memory_order(partial(run, "gated"), x), backward


def mask(plain: Any, x: Tensor, threshold: int) -> Array:
    """Dropout's mask, drawn on the GPU."""
    kept = xp(x).empty(x.size, "float32")
    launch("dropout.cu", "keep_or_drop", x.size, kept, int(rng().integers(2**63)), threshold)
    return kept.astype(x.dtype, copy=False)


def masked(x: Array, mask: Array) -> Result:
    """Dropout's product. The mask is a constant."""
    times_mask = partial(in_memory_order, xp(x).multiply, mask)
    return times_mask(x), lambda grad, wanted: [times_mask(grad), None]


def added(a: Array, b: Array) -> Result:
    """A learned activation's base and its series, which have one shape."""
    return in_memory_order(xp(a).add, a, b), lambda grad, wanted: [grad, grad]

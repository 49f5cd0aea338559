"""Element-wise work that keeps its input's order in memory.

CuPy's own operators write C order. Behind a convolution, that would cost a copy there and a copy back.
"""

from functools import partial
from typing import Any

from minigrad.backend import Array, rng, xp
from minigrad.core.tensor import Tensor
from minigrad.kernels.cuda.launch import launch
from minigrad.kernels.graph import Result
from minigrad.kernels.memory import in_memory_order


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
    return in_memory_order(xp(a).add, b, a), lambda grad, wanted: [grad, grad]

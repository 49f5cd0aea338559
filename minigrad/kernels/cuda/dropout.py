"""Dropout's mask, drawn on the GPU."""

from typing import Any

from minigrad import backend
from minigrad.core.tensor import Tensor
from minigrad.kernels.cuda.launch import launch


def mask(plain: Any, x: Tensor, threshold: int) -> backend.Array:
    kept = backend.xp(x).empty(x.size, "float32")
    launch("dropout.cu", "keep_or_drop", x.size, kept, int(backend.rng().integers(2**63)), threshold)
    return kept.astype(x.dtype, copy=False)

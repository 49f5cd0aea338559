"""The mean cross-entropy in one launch and a sum, where the plain form makes dozens of calls."""

import math

from minigrad.backend import Array, xp
from minigrad.core.tensor import Tensor
from minigrad.kernels.cuda.launch import launch
from minigrad.kernels.graph import Result


def cross_entropy(
    logits: Array, labels: Tensor, reduction: str, weight: Tensor | None, smoothing: float
) -> Result | None:
    if reduction != "mean" or weight is not None:
        return None
    cupy, (count, classes) = xp(logits), logits.shape
    inputs = cupy.ascontiguousarray(logits), cupy.ascontiguousarray(labels.data, "int64")
    losses, slopes = cupy.empty(count, logits.dtype), cupy.empty(logits.shape, logits.dtype)
    launch("loss.cu", "cross_entropy", count, *inputs, classes, smoothing, math.nan, losses, slopes)
    return losses.sum(), lambda grad, wanted: [grad * slopes]

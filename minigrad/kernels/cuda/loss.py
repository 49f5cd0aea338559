"""The mean cross-entropy in one launch and a sum, where the plain form makes dozens of calls."""

import math
from functools import partial
from typing import Any

from minigrad.backend import xp
from minigrad.core.tensor import Tensor
from minigrad.kernels.cuda.launch import launch
from minigrad.kernels.graph import Plain, recorded, suits


def cross_entropy(plain: Plain, logits: Tensor, labels: Tensor, **settings: Any) -> Tensor | None:
    if not suits(logits) or settings["reduction"] != "mean" or settings["weight"] is not None:
        return None
    cupy, (count, classes) = xp(logits), logits.shape
    inputs = cupy.ascontiguousarray(logits.data), cupy.ascontiguousarray(labels.data, "int64")
    losses, slopes = cupy.empty(count, logits.dtype), cupy.empty(logits.shape, logits.dtype)
    launch(
        "loss.cu",
        "cross_entropy",
        count,
        *inputs,
        classes,
        float(settings["smoothing"]),
        math.nan,
        losses,
        slopes,
    )
    replay = partial(plain, labels=labels, **settings)
    return recorded("cross_entropy", losses.sum(), lambda grad, wanted: [grad * slopes], replay, [logits])

"""Cross-entropy on bare arrays. On a tiny network, the plain form's tensors are much of a step.

With the probabilities p, the gradient of one example's logits is p - 1 at its label, and p elsewhere.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from minigrad.backend import Array
from minigrad.core.tensor import Tensor
from minigrad.kernels.graph import Backward


def cross_entropy(logits: Array, labels: Tensor, **settings: Any) -> tuple[Array, Backward] | None:
    if settings != {"reduction": "mean", "weight": None, "smoothing": 0}:
        return None
    largest = logits.max(1, keepdims=True)
    if not np.isfinite(largest).all():
        return None
    scores, chosen = logits - largest, (np.arange(len(largest)), labels.data)
    scores -= np.log(np.exp(scores).sum(1, keepdims=True))

    def backward(grad: Array, wanted: Sequence[bool]) -> list[Array]:
        share = grad / len(scores)
        dx = np.exp(scores) * share
        dx[chosen] -= share
        return [dx]

    return np.asarray(-scores[chosen].sum() / len(scores)), backward

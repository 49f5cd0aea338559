"""Cross-entropy as one op, where the plain form records eight. On a tiny network that is a third of a step.

With the probabilities p, the gradient of one example's logits is p - 1 at its label, and p elsewhere.
"""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from minigrad.backend import Array
from minigrad.core.tensor import Tensor
from minigrad.kernels.graph import Plain, recorded, suits


def cross_entropy(plain: Plain, logits: Tensor, labels: Tensor, **settings: Any) -> Tensor | None:
    if not suits(logits) or settings != {"reduction": "mean", "weight": None, "smoothing": 0}:
        return None
    largest = logits.data.max(1, keepdims=True)
    if not np.isfinite(largest).all():
        return None
    scores, chosen = logits.data - largest, (np.arange(len(largest)), labels.data)
    scores -= np.log(np.exp(scores).sum(1, keepdims=True))

    def backward(grad: Array, wanted: Sequence[bool]) -> list[Array]:
        share = grad / len(scores)
        dx = np.exp(scores) * share
        dx[chosen] -= share
        return [dx]

    value = np.asarray(-scores[chosen].sum() / len(scores))
    return recorded("cross_entropy", value, backward, partial(plain, labels=labels, **settings), [logits])

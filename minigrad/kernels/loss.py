"""Cross-entropy on bare arrays. On a tiny network, the plain form's tensors are much of a step.

With the probabilities p, the gradient of one example's logits is p - 1 at its label, and p elsewhere.
"""

import numpy as np

from minigrad.backend import Array
from minigrad.core.tensor import Tensor
from minigrad.kernels.graph import Backward, Gradients, Wanted


def cross_entropy(
    logits: Array, labels: Tensor, reduction: str, weight: Tensor | None, smoothing: float
) -> tuple[Array, Backward] | None:
    if weight is not None or smoothing or reduction not in ("mean", "sum", "none"):
        return None
    largest = logits.max(1, keepdims=True)
    if not np.isfinite(largest).all():
        return None
    scores, chosen = logits - largest, (np.arange(len(largest)), labels.data)
    scores -= np.log(np.exp(scores).sum(1, keepdims=True))
    losses, count = -scores[chosen], len(scores) if reduction == "mean" else 1

    def backward(grad: Array, wanted: Wanted) -> Gradients:
        share = grad / count
        dx = np.exp(scores) * share[..., None]
        dx[chosen] -= share
        return [dx]

    return losses if reduction == "none" else np.asarray(losses.sum() / count), backward

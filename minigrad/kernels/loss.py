"""Cross-entropy on bare arrays, with no array of targets. On a tiny network, tensors are much of a step.

A target t has a peak at the label and, if it is smoothed, a floor under all classes. With the probabilities
p, the gradient of one example's logits is p·Σ t - t.
"""

import numpy as np

from minigrad.backend import Array
from minigrad.core.tensor import Tensor
from minigrad.kernels.graph import Gradients, Result, Wanted


def cross_entropy(
    logits: Array, labels: Tensor, reduction: str, weight: Tensor | None, smoothing: float
) -> Result | None:
    count, classes = logits.shape
    logits = np.asfortranarray(logits) if classes < 32 else logits  # NumPy pays for each short row
    largest = logits.max(1, keepdims=True)
    if reduction not in ("mean", "sum", "none") or not np.isfinite(largest).all():
        return None
    if weight is not None and (weight.requires_grad or weight.dtype != logits.dtype):
        return None
    log_p, chosen = logits - largest, (np.arange(count), labels.data)
    log_p -= np.log(np.exp(log_p).sum(1, keepdims=True))
    of_class, of_label = (1, 1) if weight is None else (weight.data, weight.data[labels.data])
    divisor = 1 if reduction != "mean" else count if weight is None else np.sum(of_label)
    peak, floor = (1 - smoothing) * of_label, smoothing / classes * of_class
    losses = -peak * log_p[chosen]
    if smoothing:
        losses -= (log_p * floor).sum(1)

    def backward(grad: Array, wanted: Wanted) -> Gradients:
        share = grad / divisor
        total = peak + smoothing * np.mean(of_class, dtype=log_p.dtype) if smoothing else peak  # Σ t
        dx = np.exp(log_p) * (share * total)[..., None]
        dx[chosen] -= share * peak
        return [dx - share[..., None] * floor if smoothing else dx]

    return losses if reduction == "none" else np.asarray(losses.sum() / divisor), backward

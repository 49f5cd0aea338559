"""Cross-entropy on bare arrays, with no array of targets. On a tiny network, tensors are much of a step.

A target t has a peak at the label and, if it is smoothed, a floor under all classes. With the probabilities
p, the gradient of one example's logits is p·Σ t - t.
"""

import numpy as np

from minigrad.backend import Array
from minigrad.core.tensor import Tensor
from minigrad.kernels import rows
from minigrad.kernels.graph import Gradients, Result, Wanted


def cross_entropy(
    logits: Array, labels: Tensor, reduction: str, weight: Tensor | None, smoothing: float
) -> Result | None:
    if reduction not in ("mean", "sum", "none"):
        return None
    if weight is not None and (weight.requires_grad or weight.dtype != logits.dtype):
        return None
    count, classes = logits.shape
    logits = np.asfortranarray(logits) if classes < 32 else logits  # NumPy pays for each short row
    if not (found := rows.exponentials(logits)):
        return None
    (powers, shifts, sums), chosen = found, (np.arange(count), labels.data)
    of_class, of_label = (1, 1) if weight is None else (weight.data, weight.data[labels.data])
    divisor = 1 if reduction != "mean" else count if weight is None else np.sum(of_label)
    peak, floor = (1 - smoothing) * of_label, smoothing / classes * of_class
    losses = peak * np.maximum(np.log(sums[:, 0]) - (logits[chosen] - shifts[:, 0]), 0)
    if smoothing:
        losses -= ((logits - shifts - np.log(sums)) * floor).sum(1)

    def backward(grad: Array, wanted: Wanted) -> Gradients:
        share = grad / divisor
        total = peak + smoothing * np.mean(of_class, dtype=sums.dtype) if smoothing else peak  # Σ t
        rows.by_rows(np.multiply, powers, (share * total)[..., None] / sums, dx := np.empty_like(powers))
        dx[chosen] -= share * peak
        return [dx - share[..., None] * floor if smoothing else dx]

    return losses if reduction == "none" else np.asarray(losses.sum() / divisor), backward

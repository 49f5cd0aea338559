"""Losses. `reduction` is "mean", "sum" or "none"."""

import math
from typing import Any

from minigrad.backend import xp
from minigrad.core.forms import fast_or_plain
from minigrad.core.tensor import Tensor, chain, counts, floating, operands, record, tensor, where
from minigrad.guards import ops as guards
from minigrad.ops.activations import log_softmax, softplus
from minigrad.ops.elementwise import square


def cross_entropies(logits: Tensor, labels: Tensor, weight: Tensor | None, smoothing: float) -> Tensor:
    """ℒ = -Σ tᵢ·ln pᵢ for each example, with p = softmax z. t is one-hot, then smoothed and weighted."""
    log_p, classes = log_softmax(logits), logits.shape[1]
    targets = Tensor((labels.data[:, None] == xp(logits).arange(classes)).astype(logits.dtype))
    scores = log_p.detach() if weight is None else log_p.detach() * weight.detach()
    value = -scores[xp(logits).arange(len(logits)), labels].data  # picking keeps 0·ln 0 out of the sum
    if smoothing:
        targets = Tensor((1 - smoothing) * targets.data + smoothing / classes)
        value = (1 - smoothing) * value - smoothing * scores.mean(1).data
    inputs = [logits] if weight is None else [logits, weight]
    rules = [
        lambda grad, y: logits_rule(grad, log_p.exp(), targets if weight is None else targets * weight),
        lambda grad, y: chain(-grad[:, None] * targets, log_p),  # for class weights that are learned
    ]
    return record(value, inputs, rules[: len(inputs)], "cross_entropy")


def logits_rule(grad: Tensor, p: Tensor, targets: Tensor) -> Tensor:
    """∂ℒ/∂zᵢ = pᵢ·Σ t - tᵢ. Without class weights Σ t is 1, and that is p - t."""
    return chain(grad[:, None], p * targets.sum(1, keepdims=True) - targets)


def plain_cross_entropy(
    logits: Tensor, labels: Tensor, reduction: str, weight: Tensor | None, smoothing: float
) -> Tensor:
    losses, classes = cross_entropies(logits, labels, weight, smoothing), logits.shape[1]
    if logits.device != "cpu":  # CuPy has wrapped a bad label around. A factor also spoils the gradient.
        losses = losses * where((labels < 0) | (labels >= classes), math.nan, 1.0).astype(losses.dtype)
    if weight is not None and reduction == "mean":
        return losses.sum() / weight[labels].sum()
    return reduced(losses, reduction)


@counts
def cross_entropy(
    logits: Tensor, labels: Any, reduction: str = "mean", *, weight: Any = None, label_smoothing: float = 0.0
) -> Tensor:
    """-ln softmax(logits)[label]. Logits are (N, classes), and labels N whole numbers.

    `weight` has a factor for each class, and the mean then divides by the sum of the labels' weights.
    `label_smoothing` is the share of the target that is spread evenly over all classes.
    A label out of range is an error. But labels that are on a GPU would need a wait, so they give a NaN.
    """
    logits = floating(logits)
    labels = tensor(labels, device="cpu" if logits.device == "cpu" else None)
    weight = None if weight is None else operands(logits, weight)[1]
    guards.check_cross_entropy(logits.shape, labels.data, reduction, weight, label_smoothing)
    labels = labels.to(logits.device)
    settings = {"reduction": reduction, "weight": weight, "smoothing": float(label_smoothing)}
    return fast_or_plain("cross_entropy", plain_cross_entropy, logits, labels=labels, **settings)


@counts
def mse_loss(prediction: Tensor, target: Any, reduction: str = "mean") -> Tensor:
    """(prediction - target)². The shapes must be equal: broadcasting here is always a mistake."""
    prediction, target = _paired("mse_loss", prediction, target)
    return reduced(square(prediction - target), reduction)


@counts
def binary_cross_entropy_with_logits(
    logits: Tensor, target: Any, reduction: str = "mean", *, weight: Any = None, pos_weight: Any = None
) -> Tensor:
    """-t·ln p - (1 - t)·ln(1 - p), with p = sigmoid(logits). Since -ln p = softplus(-logits), none overflows.

    `pos_weight` multiplies the first term, and `weight` both.
    """
    logits, target = _paired("binary_cross_entropy_with_logits", logits, target)
    positive = target if pos_weight is None else target * pos_weight
    losses = positive * softplus(-logits) + (1 - target) * softplus(logits)
    return reduced(losses if weight is None else losses * weight, reduction)


def reduced(losses: Tensor, reduction: str) -> Tensor:
    guards.check_reduction(reduction)
    return losses if reduction == "none" else losses.sum() if reduction == "sum" else losses.mean()


def _paired(loss: str, prediction: Tensor, target: Any) -> tuple[Tensor, Tensor]:
    prediction, target = operands(floating(prediction), target)
    if prediction.shape != target.shape:
        raise ValueError(
            f"{loss}: the prediction has shape {prediction.shape} but the target {target.shape}; "
            "reshape one to match the other"
        )
    return prediction, target

"""Losses. `reduction` is "mean", "sum" or "none"."""

import math
from typing import Any

from minigrad.backend import Array, xp
from minigrad.core.tensor import Tensor, floating, operands, tensor, where
from minigrad.ops.activations import log_softmax
from minigrad.ops.elementwise import square


def cross_entropy(logits: Tensor, labels: Any, reduction: str = "mean") -> Tensor:
    """-ln softmax(logits)[label]. Logits are (N, classes), and labels N whole numbers.

    A label out of range is an error on the CPU. A GPU cannot tell without a wait, so there the loss is NaN.
    """
    logits = floating(logits)
    labels = _checked_labels(labels, logits)
    losses = -log_softmax(logits)[xp(logits).arange(len(logits)), labels]
    if logits.device != "cpu":  # CuPy has wrapped such a label around. A factor also spoils the gradient.
        outside = (labels < 0) | (labels >= logits.shape[1])
        losses = losses * where(outside, math.nan, 1.0).astype(losses.dtype)
    return reduced(losses, reduction)


def _checked_labels(labels: Any, logits: Tensor) -> Tensor:
    labels = tensor(labels, device=logits.device)
    if logits.ndim != 2 or labels.shape != logits.shape[:1]:
        raise ValueError(
            f"cross_entropy: needs logits (N, classes) and labels (N,), not {logits.shape} and {labels.shape}"
        )
    if labels.size and labels.dtype.kind not in "iu":
        raise ValueError(
            f"cross_entropy: labels must be integers, not {labels.dtype}; for regression use mse_loss"
        )
    if labels.device == "cpu":
        check_labels("cross_entropy", labels.data, logits.shape[1])
    return labels


def check_labels(caller: str, labels: Array, classes: int) -> None:
    outside = labels[(labels < 0) | (labels >= classes)]
    if len(outside):
        raise ValueError(
            f"{caller}: label {int(outside[0])} is out of range for {classes} classes, "
            f"which run from 0 to {classes - 1}"
        )


def mse_loss(prediction: Tensor, target: Any, reduction: str = "mean") -> Tensor:
    """(prediction - target)². The shapes must be equal: broadcasting here is always a mistake."""
    prediction, target = operands(floating(prediction), target)
    if prediction.shape != target.shape:
        raise ValueError(
            f"mse_loss: the prediction has shape {prediction.shape} but the target {target.shape}; "
            "reshape one to match the other"
        )
    return reduced(square(prediction - target), reduction)


def reduced(losses: Tensor, reduction: str) -> Tensor:
    if reduction not in ("mean", "sum", "none"):
        raise ValueError(f"reduction must be 'mean', 'sum' or 'none', not {reduction!r}")
    return losses if reduction == "none" else losses.sum() if reduction == "sum" else losses.mean()

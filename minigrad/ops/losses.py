"""Losses. `reduction` is "mean", "sum" or "none"."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from minigrad.backend import xp
from minigrad.core.tensor import Tensor, floating, operands, tensor
from minigrad.ops.activations import log_softmax
from minigrad.ops.elementwise import square

_trusted: ContextVar[tuple[Tensor | None, int]] = ContextVar("trusted", default=(None, 0))


def cross_entropy(logits: Tensor, labels: Any, reduction: str = "mean") -> Tensor:
    """-ln softmax(logits)[label]. Logits are (N, classes), and labels N whole numbers."""
    logits = floating(logits)
    labels = _checked_labels(labels, logits)
    return reduced(-log_softmax(logits)[xp(logits).arange(len(logits)), labels], reduction)


def _checked_labels(labels: Any, logits: Tensor) -> Tensor:
    known, known_classes = _trusted.get()
    trusted, labels = labels is known, tensor(labels)
    if logits.ndim != 2 or labels.shape != logits.shape[:1]:
        raise ValueError(
            f"cross_entropy: needs logits (N, classes) and labels (N,), not {logits.shape} and {labels.shape}"
        )
    if labels.size and labels.dtype.kind not in "iu":
        raise ValueError(
            f"cross_entropy: labels must be integers, not {labels.dtype}; for regression use mse_loss"
        )
    classes = logits.shape[1]
    if not (trusted and 0 < known_classes <= classes):
        outside = (labels.data < 0) | (labels.data >= classes)  # CuPy would wrap these around silently
        if outside.any():
            raise ValueError(
                f"cross_entropy: label {int(labels.data[outside][0])} is out of range for {classes} "
                f"classes, which run from 0 to {classes - 1}"
            )
    return labels


@contextmanager
def trusting_labels(labels: Tensor, classes: int) -> Iterator[None]:
    """Tell `cross_entropy` that these very labels were checked, so that it need not wait for a GPU."""
    token = _trusted.set((labels, classes))
    try:
        yield
    finally:
        _trusted.reset(token)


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

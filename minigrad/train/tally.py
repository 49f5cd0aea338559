"""Adding up a loss and an error over batches, so that the batch size leaves no trace in them."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from minigrad import functional as F
from minigrad.backend import Array
from minigrad.core.modes import no_grad
from minigrad.core.tensor import Tensor
from minigrad.ranks import Ranks
from minigrad.train.losses import Loss, are_labels, is_ours, is_plain_mean, kind_of, with_reduction

_MOST_HELD = 1 << 24  # output values. More are scored in several parts, so that memory stays bounded
_MOST_PAIRED = 1024  # examples in such a part, for a loss that may compare each with all others


class Score(NamedTuple):
    """How a model does on one part of a data set."""

    loss: float | None
    error: float | None  # the percentage of wrong classes; None for a regression


class Tally:
    """Scores examples that come in batches, as if they had come in one.

    A plain mean over examples can be averaged over batches. With class weights or masks it cannot, so for
    any other loss we hold the outputs back, and apply it to all of them at once.
    """

    def __init__(self, loss: Loss) -> None:
        self.loss, self.count, self.plain = loss, 0, is_plain_mean(loss)
        self.total: Any = 0.0  # like the mistakes, it stays on the device until `score` reads it
        self.mistakes: list[Array] = []
        self.held: list[tuple[Tensor, Tensor, Tensor]] = []

    def add(self, output: Tensor, targets: Tensor, value: Tensor) -> None:
        """Count in one batch, with its loss."""
        self.count += len(output)
        if are_labels(targets.data, output, self.loss):
            self.mistakes.append((output.data.argmax(1) != targets.data).sum())
        if self.plain:
            self.total += value.data.astype(np.float64).sum() * len(output)
        else:
            self.held.append((output.detach(), targets, value.detach()))
            if len(self.held) * output.size > _MOST_HELD:
                self.settle()

    def settle(self) -> None:
        """Add the held batches to the total."""
        with no_grad(), np.errstate(invalid="ignore"):
            self.total += _total(self.loss, *zip(*self.held, strict=True))
        self.held = []

    def score(self, ranks: Ranks) -> Score:
        """Rank 0's, so that all ranks decide alike."""
        if self.held:
            self.settle()
        loss = float(self.total) / self.count if self.count else None
        error = 100 * int(sum(self.mistakes)) / self.count if self.mistakes else None
        return ranks.broadcast(Score(loss, error))


def _total(
    loss: Loss, outputs: Sequence[Tensor], targets: Sequence[Tensor], values: Sequence[Tensor]
) -> float:
    """The mean loss of these batches, times the number of their examples. `values` has each batch's loss."""
    output, target = F.concatenate(outputs), F.concatenate(targets)
    output, count = output.astype(np.promote_types(output.dtype, np.float32)), len(output)
    if is_ours(loss) and (mean := with_reduction(loss, "mean")):
        return mean(output, target).item() * count
    try:
        kind = kind_of(loss, output, target)
        repeats = math.isclose(loss(outputs[0], targets[0]).item(), values[0].item(), rel_tol=1e-5)
    except (ValueError, IndexError):  # it reads something that has the shape of another batch
        kind, repeats = "mean", False
    if repeats or math.isnan(values[0].item()):
        size = _MOST_PAIRED if kind == "coupled" else count
        outputs = [output[start : start + size] for start in range(0, count, size)]
        values = [loss(part, target[i * size : (i + 1) * size]) for i, part in enumerate(outputs)]
    # Otherwise it also reads the model, as a penalty does, and only each batch's own value is true.
    return sum(v.item() * (1 if kind == "sum" else len(y)) for v, y in zip(values, outputs, strict=True))

"""Measuring a model's loss and error, and checking that a model and its data fit together."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from minigrad import functional as F
from minigrad.core.modes import no_grad
from minigrad.core.tensor import Tensor, tensor
from minigrad.data.dataset import Dataset, Split
from minigrad.nn.layers import CrossEntropyLoss, MSELoss
from minigrad.nn.module import Module, in_mode
from minigrad.nn.probe import as_input

Loss: TypeAlias = Callable[[Tensor, Any], Tensor]


class Score(NamedTuple):
    loss: float | None
    error: float | None  # the percentage of wrong classes; None for a regression


class Tally:
    """Sums loss and mistakes over batches. The sums stay on the device until `score` reads them."""

    def __init__(self, loss: Loss) -> None:
        self.loss, self.count = loss, 0
        self.total: Any = 0.0
        self.mistakes: Any = None

    def add(self, output: Tensor, targets: np.ndarray) -> Tensor:
        """Count one batch in, and return its loss."""
        classifying = are_labels(targets, output, self.loss)
        wanted = tensor(targets, device=output.device)
        if not classifying and not _is(self.loss, F.cross_entropy, CrossEntropyLoss):
            wanted = wanted.astype(output.dtype)
            if output.shape == (*wanted.shape, 1):  # one value per example, given as a vector
                wanted = wanted[..., None]
        value = self.loss(output, wanted)
        if not isinstance(value, Tensor) or value.size != 1:
            raise ValueError(f"the loss must return one number as a tensor, not shape {np.shape(value)}")
        self.total, self.count = (
            self.total + value.data.astype(np.float64).sum() * len(output),
            self.count + len(output),
        )
        if classifying:
            wrong = (output.argmax(1) != wanted).data.sum()
            self.mistakes = wrong if self.mistakes is None else self.mistakes + wrong
        return value

    def score(self) -> Score:
        if not self.count:
            return Score(None, None)
        return Score(
            float(self.total) / self.count,
            None if self.mistakes is None else 100 * int(self.mistakes) / self.count,
        )


def evaluate(model: Module, part: Split, loss: Loss | None = None, batch_size: int = 250) -> Score:
    """The mean loss and the error on one part of a data set, without dropout and without a graph."""
    tally = Tally(loss or default_loss(part))
    with no_grad(), in_mode(model, training=False):
        for start in range(0, len(part), batch_size):
            batch = part[start : start + batch_size]
            tally.add(model(as_input(model, batch.inputs)), batch.targets)
    return tally.score()


def default_loss(part: Split) -> Loss:
    return F.cross_entropy if part.targets.dtype.kind in "iu" and part.targets.ndim == 1 else F.mse_loss


def are_labels(targets: np.ndarray, output: Tensor, loss: Loss) -> bool:
    """Whole numbers are classes, unless the model or the loss treats them as quantities."""
    if (
        targets.dtype.kind not in "iu"
        or targets.ndim != 1
        or output.ndim != 2
        or _is(loss, F.mse_loss, MSELoss)
    ):
        return False
    return output.shape[1] > 1 or _is(loss, F.cross_entropy, CrossEntropyLoss)


def _is(loss: Loss, function: Loss, module: type) -> bool:
    return loss is function or isinstance(loss, module)


def check_compatible(model: Module, data: Dataset, loss: Loss) -> None:
    """Run a few examples through, so that a wrong shape or label stops us before any weight changes."""
    first = data.train[:3]
    with no_grad(), in_mode(model, training=False):
        output = model(as_input(model, first.inputs))
        if not isinstance(output, Tensor) or output.shape[:1] != (len(first),):
            raise ValueError(
                f"fit: for {len(first)} examples the model must return one tensor with as many rows"
            )
        for name, part in data.parts().items():
            if len(part.targets) != len(part) or part.inputs.shape[1:] != first.inputs.shape[1:]:
                raise ValueError(
                    f"fit: the {name} part has inputs {part.inputs.shape} and targets {part.targets.shape}"
                )
            if are_labels(part.targets, output, loss):
                outside = part.targets[(part.targets < 0) | (part.targets >= output.shape[1])]
                if len(outside):
                    raise ValueError(
                        f"fit: label {outside[0]} in the {name} part is out of range for the model's "
                        f"{output.shape[1]} outputs, which stand for 0 to {output.shape[1] - 1}"
                    )
        Tally(loss).add(output, first.targets)

"""Measuring a model's loss and error, and checking that a model and its data fit together."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from minigrad import functional as F
from minigrad.backend import Array
from minigrad.core.modes import no_grad
from minigrad.core.tensor import Tensor, tensor
from minigrad.data.dataset import Dataset, Split
from minigrad.nn.layers import CrossEntropyLoss, MSELoss
from minigrad.nn.module import Module, in_mode
from minigrad.nn.probe import as_input
from minigrad.ops.losses import trusting_labels
from minigrad.ranks import ALONE, Ranks

Loss: TypeAlias = Callable[[Tensor, Any], Tensor]


class Score(NamedTuple):
    loss: float | None
    error: float | None  # the percentage of wrong classes; None for a regression


class Tally:
    """Sums loss and mistakes over batches. The sums stay on the device until `score` reads them.

    Labels are taken to be in range. Checking them is for the caller, once, since a GPU would wait for it.
    """

    def __init__(self, loss: Loss) -> None:
        self.loss, self.count = loss, 0
        self.total: Any = 0.0
        self.mistakes: Any = None

    def add(self, output: Tensor, targets: Array) -> Tensor:
        """Count one batch in, and return its loss."""
        classifying, wanted = are_labels(targets, output, self.loss), as_targets(targets, output, self.loss)
        with trusting_labels(wanted, output.shape[1] if classifying else 0):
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

    def score(self, ranks: Ranks = ALONE) -> Score:
        sums = [
            self.count,
            self.total,
            self.mistakes is not None,
            0 if self.mistakes is None else self.mistakes,
        ]
        count, total, classifying, mistakes = ranks.sum(np.array([float(x) for x in sums])).tolist()
        return (
            Score(total / count, 100 * mistakes / count if classifying else None)
            if count
            else Score(None, None)
        )


def evaluate(model: Module, part: Split, loss: Loss | None = None, batch_size: int = 250) -> Score:
    """The mean loss and the error on one part of a data set, without dropout and without a graph."""
    loss = loss or default_loss(part)
    check_labels("evaluate", model, part, loss)
    return tally_of(model, part, loss, batch_size).score()


def tally_of(model: Module, part: Split, loss: Loss, batch_size: int, ranks: Ranks = ALONE) -> Tally:
    """The same for labels that were checked, on this rank's batches."""
    tally = Tally(loss)
    with no_grad(), in_mode(model, training=False):
        for start in range(0, len(part), batch_size)[ranks.rank :: ranks.size]:
            batch = part[start : start + batch_size]
            tally.add(model(as_input(model, batch.inputs)), batch.targets)
    return tally


def default_loss(part: Split) -> Loss:
    return F.cross_entropy if part.targets.dtype.kind in "iu" and part.targets.ndim == 1 else F.mse_loss


def are_labels(targets: Array, output: Tensor, loss: Loss) -> bool:
    """Whole numbers are classes, unless the model or the loss treats them as quantities."""
    if (
        targets.dtype.kind not in "iu"
        or targets.ndim != 1
        or output.ndim != 2
        or _is(loss, F.mse_loss, MSELoss)
    ):
        return False
    return output.shape[1] > 1 or _is(loss, F.cross_entropy, CrossEntropyLoss)


def as_targets(targets: Array, output: Tensor, loss: Loss) -> Tensor:
    """The targets as the loss needs them beside this output."""
    wanted = tensor(targets, device=output.device)
    if are_labels(targets, output, loss) or _is(loss, F.cross_entropy, CrossEntropyLoss):
        return wanted
    wanted = wanted.astype(output.dtype)
    return wanted[..., None] if output.shape == (*wanted.shape, 1) else wanted  # one value each, as a vector


def _is(loss: Loss, function: Loss, module: type) -> bool:
    return loss is function or isinstance(loss, module)


def check_compatible(model: Module, data: Dataset, loss: Loss, caller: str = "fit") -> None:
    """Run a few examples through, so that a wrong shape or label stops us before any weight changes."""
    first = data.train[:3]
    output = _trial(caller, model, first)
    for name, part in data.parts().items():
        if len(part.targets) != len(part) or part.inputs.shape[1:] != first.inputs.shape[1:]:
            raise ValueError(
                f"{caller}: the {name} part has inputs {part.inputs.shape} and targets {part.targets.shape}"
            )
        _check_range(caller, f" in the {name} part", part, output, loss)
    Tally(loss).add(output, first.targets)


def check_labels(caller: str, model: Module, part: Split, loss: Loss) -> None:
    if len(part):
        _check_range(caller, "", part, _trial(caller, model, part[:3]), loss)


def _trial(caller: str, model: Module, few: Split) -> Tensor:
    with no_grad(), in_mode(model, training=False):
        output = model(as_input(model, few.inputs))
    if not isinstance(output, Tensor) or output.shape[:1] != (len(few),):
        raise ValueError(
            f"{caller}: for {len(few)} examples the model must return one tensor with as many rows"
        )
    return output


def _check_range(caller: str, where: str, part: Split, output: Tensor, loss: Loss) -> None:
    if are_labels(part.targets, output, loss):
        outside = part.targets[(part.targets < 0) | (part.targets >= output.shape[1])]
        if len(outside):
            raise ValueError(
                f"{caller}: label {int(outside[0])}{where} is out of range for the model's "
                f"{output.shape[1]} outputs, which stand for 0 to {output.shape[1] - 1}"
            )

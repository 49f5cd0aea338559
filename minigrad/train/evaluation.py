"""Measuring a model's loss and error, and checking that a model and its data fit together."""

import inspect
from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from minigrad import functional as F
from minigrad.backend import Array
from minigrad.core.modes import no_grad
from minigrad.core.tensor import Tensor, floating, tensor
from minigrad.data.dataset import Dataset, Split
from minigrad.nn.layers import CrossEntropyLoss, MSELoss
from minigrad.nn.module import Module
from minigrad.nn.running import as_numbers, in_mode, infer
from minigrad.ops.losses import check_labels
from minigrad.ranks import ALONE, Ranks
from minigrad.train.data_parallel import forward

Loss: TypeAlias = Callable[[Tensor, Any], Tensor]


class Score(NamedTuple):
    loss: float | None
    error: float | None  # the percentage of wrong classes; None for a regression


class Tally:
    """Sums loss and mistakes over batches. The sums stay on the device until `score` reads them."""

    def __init__(self, loss: Loss) -> None:
        self.loss, self.count = loss, 0
        self.total: Any = 0.0
        self.mistakes: list[Array] = []

    def add(self, output: Tensor, targets: Tensor, value: Tensor) -> None:
        """Count in one batch, with its mean loss."""
        self.count += len(output)
        self.total += value.data.astype(np.float64).sum() * len(output)
        if are_labels(targets.data, output, self.loss):
            self.mistakes.append((output.data.argmax(1) != targets.data).sum())

    def score(self, ranks: Ranks) -> Score:
        """Rank 0's, so that all ranks decide alike."""
        loss = float(self.total) / self.count if self.count else None
        error = 100 * int(sum(self.mistakes)) / self.count if self.mistakes else None
        return ranks.broadcast(Score(loss, error))


def each_output(
    model: Module, inputs: Array, use: Callable[[Tensor, slice], Any], size: int = 0, ranks: Ranks = ALONE
) -> list[Any]:
    """`use(output, batch)` for each batch of this size, in eval mode and without a graph."""
    size = size or (1024 if inputs.ndim == 2 else 128)  # rows are small, and each call has its cost
    batches = [slice(start, start + size) for start in range(0, len(inputs), size)]
    with no_grad(), in_mode(model, training=False):
        return [use(forward(model, inputs[batch], ranks), batch) for batch in batches]


def outputs_of(model: Module, inputs: Array) -> Array:
    """The model's outputs for all these inputs, in NumPy."""
    outputs = each_output(model, inputs, lambda output, batch: output) or [infer(model, inputs)]
    return F.concatenate(outputs).numpy()


def probabilities(model: Module, inputs: Array) -> Array:
    """(N, classes), from a model that gives logits."""
    return F.softmax(tensor(outputs_of(model, inputs))).numpy()


def evaluate(model: Module, part: Split, loss: Loss | None = None, batch_size: int = 250) -> Score:
    """The mean loss and the error on one part of a data set, without dropout and without a graph."""
    loss = loss or default_loss(part)
    check_part("evaluate", model, part, loss)
    return score_of(model, part, loss, batch_size)


def score_of(model: Module, part: Split, loss: Loss, batch_size: int, ranks: Ranks = ALONE) -> Score:
    """The same for a part that was checked, with its batches shared among the ranks."""
    tally = Tally(loss)

    def count(output: Tensor, batch: slice) -> None:
        targets = as_targets(part.targets[batch], output, loss)
        tally.add(output, targets, loss(output, targets))

    each_output(model, part.inputs, count, batch_size * ranks.size, ranks)
    return tally.score(ranks)


def score_each(model: Module, part: Split, loss: Callable[..., Tensor]) -> tuple[Array, Array]:
    """For each example, its loss and whether its class is wrong. Without classes, none is."""
    at_once = "reduction" in inspect.signature(loss).parameters

    def score(output: Tensor, batch: slice) -> tuple[Any, Array]:
        targets, count = as_targets(part.targets[batch], output, loss), len(output)
        if at_once:
            losses = loss(output, targets, reduction="none").numpy().reshape(count, -1).mean(1)
        else:
            losses = [loss(output[i : i + 1], targets[i : i + 1]).item() for i in range(count)]
        labelled = are_labels(targets.data, output, loss)
        return losses, (output.argmax(1) != targets).numpy() if labelled else np.zeros(count, bool)

    losses, wrong = zip(*each_output(model, part.inputs, score), strict=True)
    return np.concatenate(losses, dtype=np.float64), np.concatenate(wrong)


def default_loss(part: Split) -> Loss:
    return F.cross_entropy if part.targets.dtype.kind in "iu" and part.targets.ndim == 1 else F.mse_loss


def are_labels(targets: Array, output: Tensor, loss: Loss) -> bool:
    """Whole numbers are classes, unless the model or the loss treats them as quantities."""
    if targets.dtype.kind not in "iu" or targets.ndim != 1 or output.ndim != 2:
        return False
    if _is(loss, F.mse_loss, MSELoss):
        return False
    return output.shape[1] > 1 or _is(loss, F.cross_entropy, CrossEntropyLoss)


def as_targets(targets: Array, output: Tensor, loss: Loss) -> Tensor:
    """The targets as the loss needs them beside this output."""
    if are_labels(targets, output, loss) or _is(loss, F.cross_entropy, CrossEntropyLoss):
        return tensor(targets, device=output.device)
    wanted = as_numbers(targets, like=floating(output))
    return wanted[..., None] if output.shape == (*wanted.shape, 1) else wanted  # one value each, as a vector


def _is(loss: Loss, function: Loss, module: type) -> bool:
    return loss is function or isinstance(loss, module)


def check_data(caller: str, model: Module, data: Dataset, loss: Loss) -> None:
    """Stop at a wrong shape or label before any weight changes. A GPU checks no label later."""
    for name, part in data.parts().items():
        if len(part.targets) != len(part) or part.inputs.shape[1:] != data.train.inputs.shape[1:]:
            raise ValueError(
                f"{caller}: the {name} part has inputs {part.inputs.shape} and targets {part.targets.shape}"
            )
        check_part(f"{caller}, in the {name} part", model, part, loss)


def check_part(caller: str, model: Module, part: Split, loss: Loss) -> None:
    """Run a few examples through the model and the loss, and check all labels."""
    if not len(few := part[:3]):
        return
    output = infer(model, few.inputs)
    if not isinstance(output, Tensor) or output.shape[:1] != (len(few),):
        raise ValueError(f"{caller}: for {len(few)} examples the model must return a tensor of as many rows")
    if are_labels(part.targets, output, loss):
        check_labels(caller, part.targets, output.shape[1])
    value = loss(output, as_targets(few.targets, output, loss))
    if not isinstance(value, Tensor) or value.size != 1:
        raise ValueError(f"{caller}: the loss must return one number as a tensor, not {np.shape(value)}")

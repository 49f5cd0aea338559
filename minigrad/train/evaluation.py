"""Measuring a model's loss and error, and checking that a model and its data fit together."""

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
from minigrad.nn.running import as_input, as_numbers, in_mode, infer
from minigrad.ops.losses import check_labels
from minigrad.ranks import ALONE, Ranks

Loss: TypeAlias = Callable[[Tensor, Any], Tensor]


class Score(NamedTuple):
    loss: float | None
    error: float | None  # the percentage of wrong classes; None for a regression


class Tally:
    """Sums loss and mistakes over batches. The sums stay on the device until `score` reads them."""

    def __init__(self, loss: Loss) -> None:
        self.loss, self.count, self.labelled = loss, 0, 0
        self.total: Any = 0.0
        self.mistakes: Any = 0

    def add(self, output: Tensor, targets: Tensor, value: Tensor) -> None:
        """Count in one batch, with its mean loss."""
        self.count += len(output)
        self.total += value.data.astype(np.float64).sum() * len(output)
        if are_labels(targets.data, output, self.loss):
            self.labelled += len(output)
            self.mistakes += (output.argmax(1) != targets).data.sum()

    def score(self, ranks: Ranks = ALONE) -> Score:
        sums = np.array([float(x) for x in (self.count, self.labelled, self.total, self.mistakes)])
        count, labelled, total, mistakes = ranks.sum(sums).tolist()
        return Score(total / count if count else None, 100 * mistakes / labelled if labelled else None)


def each_output(
    model: Module, inputs: Array, batch_size: int, use: Callable[[Tensor, slice], Any], ranks: Ranks = ALONE
) -> list[Any]:
    """`use(output, batch)` for each of this rank's batches, in eval mode and without a graph."""
    batches = [slice(start, start + batch_size) for start in range(0, len(inputs), batch_size)]
    with no_grad(), in_mode(model, training=False):
        return [use(model(as_input(model, inputs[b])), b) for b in batches[ranks.rank :: ranks.size]]


def outputs_of(model: Module, inputs: Array) -> Array:
    """The model's outputs for all these inputs, in NumPy."""
    batch_size = 1024 if inputs.ndim == 2 else 128  # rows are small, and each call has its cost
    outputs = each_output(model, inputs, batch_size, lambda output, batch: output) or [infer(model, inputs)]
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

    each_output(model, part.inputs, batch_size, count, ranks)
    return tally.score(ranks)


def loss_on(model: Module, batch: Split, loss: Loss) -> Tensor:
    output = model(as_input(model, batch.inputs))
    return loss(output, as_targets(batch.targets, output, loss))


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

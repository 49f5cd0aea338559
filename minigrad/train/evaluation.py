"""Measuring a model's loss and error, and checking that a model and its data fit together."""

from collections.abc import Callable
from typing import Any

import numpy as np

from minigrad import functional as F
from minigrad.backend import Array
from minigrad.checks import check_counts
from minigrad.core.modes import no_grad
from minigrad.core.tensor import Tensor, tensor
from minigrad.data.dataset import Dataset, Split
from minigrad.nn.module import Module
from minigrad.nn.running import in_mode, infer
from minigrad.ops.losses import check_labels
from minigrad.ranks import ALONE, Ranks
from minigrad.train.data_parallel import forward
from minigrad.train.losses import Loss, are_labels, as_targets, default_loss, with_reduction
from minigrad.train.tally import Score, Tally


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
    check_counts("evaluate", batch_size=batch_size)
    loss = loss or default_loss(part)
    check_part("evaluate", model, part, loss)
    return score_of(model, part, loss, batch_size)


def score_of(model: Module, part: Split, loss: Loss, batch_size: int, ranks: Ranks = ALONE) -> Score:
    """The same for a part that was checked, with its batches shared among the ranks."""
    tally = Tally(loss)

    def count(output: Tensor, batch: slice) -> None:
        targets = as_targets(part.targets[batch], output, loss)
        tally.add(output, targets, loss(output, targets))

    with np.errstate(invalid="ignore"):  # a batch in which no label counts has a mean of 0/0
        each_output(model, part.inputs, count, batch_size * ranks.size, ranks)
    return tally.score(ranks)


def score_each(model: Module, part: Split, loss: Loss) -> tuple[Array, Array]:
    """For each example, its loss and whether its class is wrong. Without classes, none is."""
    unreduced = with_reduction(loss, "none")

    def score(output: Tensor, batch: slice) -> tuple[Any, Array]:
        targets, count = as_targets(part.targets[batch], output, loss), len(output)
        if unreduced:
            losses = unreduced(output, targets).numpy().reshape(count, -1).mean(1)
        else:
            losses = [loss(output[i : i + 1], targets[i : i + 1]).item() for i in range(count)]
        labelled = are_labels(targets.data, output, loss)
        return losses, (output.argmax(1) != targets).numpy() if labelled else np.zeros(count, bool)

    losses, wrong = zip(*each_output(model, part.inputs, score), strict=True)
    return np.concatenate(losses, dtype=np.float64), np.concatenate(wrong)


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
    with np.errstate(invalid="ignore"):  # the loss may ignore all of these few labels
        value = loss(output, as_targets(few.targets, output, loss))
    if not isinstance(value, Tensor) or value.size != 1:
        raise ValueError(f"{caller}: the loss must return one number as a tensor, not {np.shape(value)}")

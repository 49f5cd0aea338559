"""Measuring a model's loss and error, and checking that a model and its data fit together."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from minigrad import functional as F
from minigrad.backend import Array, to_host
from minigrad.core.modes import no_grad
from minigrad.core.tensor import Tensor, tensor
from minigrad.data.dataset import Dataset, Split
from minigrad.guards.arguments import UsageError, check_counts
from minigrad.nn.module import Module
from minigrad.nn.running import in_mode, infer
from minigrad.ops.losses import check_labels
from minigrad.ranks import ALONE, Ranks
from minigrad.train.data_parallel import forward
from minigrad.train.losses import Loss, are_labels, as_targets, default_loss, with_reduction
from minigrad.train.tally import Score, Tally


@no_grad
def each_output(model: Module, inputs: Array, size: int = 0, ranks: Ranks = ALONE) -> Iterator[Any]:
    """(output, slice) for each batch of this size, in eval mode and without a graph."""
    size = size or (1024 if inputs.ndim == 2 else 128)  # rows are small, and each call has its cost
    with in_mode(model, training=False):
        for start in range(0, len(inputs), size):
            yield forward(model, inputs[start : start + size], ranks), slice(start, start + size)


def outputs_of(model: Module, inputs: Array) -> Array:
    """The model's outputs for all these inputs, in NumPy."""
    outputs = [output for output, _ in each_output(model, inputs)] or [infer(model, inputs)]
    return F.concatenate(outputs).numpy()


def probabilities(model: Module, inputs: Array) -> Array:
    """(N, classes), from a model that gives logits."""
    return F.softmax(tensor(outputs_of(model, inputs))).numpy()


def evaluate(model: Module, part: Split, loss: Loss | None = None, batch_size: int = 250) -> Score:
    """The mean loss and the error on one part of a data set, without dropout and without a graph."""
    check_counts("evaluate", batch_size=batch_size)
    loss = loss or default_loss(part)
    check_part("evaluate", model, part, loss)
    return score_of(model, part, loss, batch_size)[0]


def score_of(
    model: Module, part: Split, loss: Loss, batch_size: int, ranks: Ranks = ALONE
) -> tuple[Score, Array | None]:
    """The same for a part that was checked, with its batches shared among the ranks.

    For a plain cross-entropy, it also returns each example's Brier score, Σ (probability - one-hot label)².
    """
    tally, misses = Tally(loss), []
    with no_grad(), np.errstate(invalid="ignore"):  # a batch in which no label counts has a mean of 0/0
        for output, batch in each_output(model, part.inputs, batch_size * ranks.size, ranks):
            targets = as_targets(part.targets[batch], output, loss)
            tally.add(output, targets, loss(output, targets))
            if tally.plain and are_labels(targets.data, output, loss):
                is_label = targets[:, None] == np.arange(output.shape[1])
                misses.append(F.square(F.softmax(output) - is_label).sum(1))
    brier = F.concatenate(misses).numpy().astype(float) if misses else None
    return tally.score(ranks), ranks.broadcast(brier)


def score_each(model: Module, part: Split, loss: Loss) -> tuple[Array, Array]:
    """For each example, its loss and whether its class is wrong. Without classes, none is."""
    losses, wrong, unreduced = np.zeros(len(part)), np.zeros(len(part), bool), with_reduction(loss, "none")
    for output, batch in each_output(model, part.inputs):
        targets = as_targets(part.targets[batch], output, loss)
        if unreduced:
            losses[batch] = unreduced(output, targets).numpy().reshape(len(output), -1).mean(1)
        else:
            losses[batch] = [loss(output[i : i + 1], targets[i : i + 1]).item() for i in range(len(output))]
        if are_labels(targets.data, output, loss):
            wrong[batch] = (output.argmax(1) != targets).numpy()
    return losses, wrong


def score_classes(model: Module, part: Split, classes: Sequence[str]) -> dict[str, Any]:
    """The log loss, and each class's recall: the percentage of its examples that the model finds."""
    losses, wrong = score_each(model, part, F.cross_entropy)
    labels = to_host(part.targets)
    found, counts = (np.bincount(labels, weights, len(classes)).tolist() for weights in (~wrong, None))
    recalls = [100 * hits / count if count else None for hits, count in zip(found, counts, strict=True)]
    return {"log_loss": float(losses.mean()), "recall": dict(zip(classes, recalls, strict=True))}


def guess_error(data: Dataset, unit: float = 1) -> float:
    """The test error of always answering the most common class, in percent, or the mean, as RMSE·`unit`."""
    train, test = data.train.targets, data.test.targets
    if data.classes:
        return 100 * float(np.mean(test != np.bincount(train).argmax()))
    scale = 255 if train.dtype == np.uint8 and train.ndim == 4 else 1  # as training scales images
    return unit * float(np.sqrt(np.mean((test - train.mean(0, np.float64)) ** 2))) / scale


def check_data(caller: str, model: Module, data: Dataset, loss: Loss) -> None:
    """Stop at a wrong shape or label before any weight changes. A GPU checks no label later."""
    for name, part in data.parts().items():
        if len(part.targets) != len(part) or part.inputs.shape[1:] != data.train.inputs.shape[1:]:
            raise UsageError(
                f"{caller}: the {name} part has inputs {part.inputs.shape} and targets {part.targets.shape}"
            )
        check_part(f"{caller}, in the {name} part", model, part, loss)


def check_part(caller: str, model: Module, part: Split, loss: Loss) -> None:
    """Run a few examples through the model and the loss, and check all labels."""
    if not len(few := part[:3]):
        return
    output = infer(model, few.inputs)
    if not isinstance(output, Tensor) or output.shape[:1] != (len(few),):
        raise UsageError(f"{caller}: for {len(few)} examples the model must return a tensor of as many rows")
    if are_labels(part.targets, output, loss):
        check_labels(caller, part.targets, output.shape[1])
    with np.errstate(invalid="ignore"):  # the loss may ignore all of these few labels
        value = loss(output, as_targets(few.targets, output, loss))
    if not isinstance(value, Tensor) or value.size != 1:
        raise UsageError(f"{caller}: the loss must return one number as a tensor, not {np.shape(value)}")

"""What a trained model answers: its outputs and probabilities, and how good they are."""

import inspect
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from minigrad import functional as F
from minigrad.backend import Array, to_host
from minigrad.core.modes import no_grad
from minigrad.core.tensor import tensor
from minigrad.data.dataset import Dataset, Split
from minigrad.guards.arguments import check_counts
from minigrad.nn.module import Module
from minigrad.nn.running import as_input, in_mode, infer
from minigrad.train.evaluation import Score, are_labels, as_targets, behind, default_loss, score_of
from minigrad.train.guards import check_part
from minigrad.train.own_losses import Loss


@no_grad
def each_output(model: Module, inputs: Array) -> Iterator[Any]:
    """(output, slice) for each batch, in eval mode and without a graph."""
    size = 1024 if inputs.ndim == 2 else 128  # rows are small, and each call has its cost
    with in_mode(model, training=False):
        for start in range(0, len(inputs), size):
            yield model(as_input(model, inputs[start : start + size])), slice(start, start + size)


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


def score_each(model: Module, part: Split, loss: Loss) -> tuple[Array, Array]:
    """For each example, its loss and whether its class is wrong. Without classes, none is."""
    losses, wrong, (function, settings) = np.zeros(len(part)), np.zeros(len(part), bool), behind(loss)
    can_unreduce = "reduction" in inspect.signature(function).parameters
    for output, batch in each_output(model, part.inputs):
        targets = as_targets(part.targets[batch], output, loss)
        if can_unreduce:
            each = function(output, targets, **settings | {"reduction": "none"})
            losses[batch] = each.numpy().reshape(len(output), -1).mean(1)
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

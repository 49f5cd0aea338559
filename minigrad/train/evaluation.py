"""Scoring a model: what its loss gets, and the loss and the error over many batches."""

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from minigrad import functional as F
from minigrad.backend import Array, to_host, xp
from minigrad.core.modes import no_grad
from minigrad.core.tensor import Tensor, floating, tensor
from minigrad.data.dataset import Split
from minigrad.nn import CrossEntropyLoss, Module, MSELoss
from minigrad.nn.running import as_input, as_numbers, in_mode
from minigrad.train.own_losses import Loss, total_of

_MOST_HELD = 1 << 24  # output values. More are scored in several parts, so that memory stays bounded


class Result(NamedTuple):
    """What a model made of one batch."""

    output: Tensor
    targets: Tensor
    loss: Tensor


class Score(NamedTuple):
    """How a model does on one part of a data set."""

    loss: float | None
    error: float | None  # the percentage of wrong classes; None for a regression


def default_loss(part: Split) -> Loss:
    return F.cross_entropy if part.targets.dtype.kind in "iu" and part.targets.ndim == 1 else F.mse_loss


def behind(loss: Loss) -> tuple[Any, dict[str, Any]]:
    """The function behind one of our loss layers or a `partial`, and the settings that it is called with."""
    if isinstance(loss, partial) and not loss.args:
        return loss.func, loss.keywords
    if type(loss) in (CrossEntropyLoss, MSELoss):
        names = vars(loss).keys() & {"reduction", "weight", "label_smoothing"}
        function = F.mse_loss if type(loss) is MSELoss else F.cross_entropy
        return function, {name: getattr(loss, name) for name in names}
    return loss, {}


def are_labels(targets: Array, output: Tensor, loss: Loss) -> bool:
    """Whole numbers are classes, unless the model or the loss treats them as quantities."""
    function = getattr(loss, "func", loss)
    if targets.dtype.kind not in "iu" or targets.ndim != 1 or output.ndim != 2:
        return False
    if function is F.mse_loss or isinstance(loss, MSELoss):
        return False
    return output.shape[1] > 1 or function is F.cross_entropy or isinstance(loss, CrossEntropyLoss)


def as_targets(targets: Array, output: Tensor, loss: Loss) -> Tensor:
    """The targets as the loss needs them beside this output."""
    takes_classes = getattr(loss, "func", loss) is F.cross_entropy or isinstance(loss, CrossEntropyLoss)
    if takes_classes or are_labels(targets, output, loss):
        return tensor(targets, device=output.device)
    wanted = as_numbers(targets, like=floating(output))
    return wanted[..., None] if output.shape == (*wanted.shape, 1) else wanted  # one value each, as a vector


def score_of(model: Module, part: Split, loss: Loss, batch_size: int) -> tuple[Score, Array | None]:
    """`score` for a part of a data set, without dropout and without a graph."""

    def results() -> Iterator[Result]:
        for start in range(0, len(part), batch_size):
            output = model(as_input(model, part.inputs[start : start + batch_size]))
            targets = as_targets(part.targets[start : start + batch_size], output, loss)
            yield Result(output, targets, loss(output, targets))

    with no_grad(), in_mode(model, training=False):
        return score(results(), loss)


@np.errstate(over="ignore", invalid="ignore")  # a run that blows up gets one message, from `fit`
def score(results: Iterable[Result], loss: Loss) -> tuple[Score, Array | None]:
    """The mean loss and the error of these batches, as if they were one. So their size leaves no trace.

    For cross-entropy without class weights, it also gives each example's Brier score, Σ (p - one-hot label)².
    """
    (function, settings), results = behind(loss), iter(results)
    total, count, wrong, misses = 0.0, 0, [], []
    for first in results:
        held = [first, *islice(results, _MOST_HELD // first.output.size)]
        outputs, wanted, values = zip(*held, strict=True)
        output, targets = (Tensor(xp(t[0]).concatenate([x.data for x in t])) for t in (outputs, wanted))
        output, count = output.astype(np.promote_types(output.dtype, np.float32)), count + len(output)
        with no_grad():
            if function in (F.cross_entropy, F.mse_loss):
                total += function(output, targets, **settings | {"reduction": "mean"}).item() * len(output)
            else:
                total += total_of(loss, output, targets, list(map(len, outputs)), values)
        if are_labels(targets.data, output, loss):
            wrong.append(int((output.data.argmax(1) != targets.data).sum()))
            if function is F.cross_entropy and settings.get("weight") is None:
                is_label = targets.data[:, None] == xp(output).arange(output.shape[1])
                misses.append(to_host(((F.log_softmax(output).exp().data - is_label) ** 2).sum(1)))
    error = 100 * sum(wrong) / count if wrong else None
    briers = np.concatenate(misses, dtype=float) if misses else None
    return Score(total / count if count else None, error), briers

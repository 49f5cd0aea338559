"""What training must know about a loss: which targets it takes, and how it sums over examples."""

import inspect
from collections.abc import Callable
from functools import partial
from typing import Any, Literal, TypeAlias

import numpy as np

from minigrad import functional as F
from minigrad.backend import Array
from minigrad.core.tensor import Tensor, floating, tensor
from minigrad.data.dataset import Split
from minigrad.nn import CrossEntropyLoss, MSELoss
from minigrad.nn.running import as_numbers

Loss: TypeAlias = Callable[[Tensor, Any], Tensor]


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


def is_ours(loss: Loss) -> bool:
    """Whether it is cross-entropy or the squared error, as a function, a layer or a `partial`."""
    return _parts(loss)[0] in (F.cross_entropy, F.mse_loss)


def is_plain_mean(loss: Loss) -> bool:
    """Whether we know it to be a mean in which every example counts the same."""
    settings = _parts(loss)[1]
    return is_ours(loss) and settings.get("reduction", "mean") == "mean" and settings.get("weight") is None


def kind_of(loss: Loss, output: Tensor, targets: Tensor) -> Literal["mean", "sum", "coupled"]:
    """How a loss that we cannot look into combines its examples, from trying it on a few hundred.

    If each example has a term of its own, then changes to the outputs of two halves add up. If these terms
    are averaged, with any weights, then taking each example twice changes nothing.
    """
    rows = np.linspace(0, len(output) - 1, min(len(output), 256), dtype=int)
    (a, b), (c, d) = np.array_split(rows, 2), np.array_split(rows[::-1], 2)

    def value(*halves: Array) -> float:
        return loss(output[np.concatenate(halves)], targets[np.tile(rows, len(halves) // 2)]).item()

    once = np.array([value(a, b), value(c, d)])  # the second is mismatched, so a perfect model has a loss too
    if not np.isclose(once.sum(), value(a, d) + value(c, b), 1e-5, 0, equal_nan=True):
        return "coupled"
    twice = [value(a, b, a, b), value(c, d, c, d)]
    return "mean" if np.allclose(twice, once, 0.05, 0, equal_nan=True) else "sum"


def with_reduction(loss: Loss, reduction: str) -> Loss | None:
    """The same loss with this reduction, or None if it has no such setting."""
    function, settings = _parts(loss)
    if "reduction" not in inspect.signature(function).parameters:
        return None
    return partial(function, **{**settings, "reduction": reduction})


def _parts(loss: Loss) -> tuple[Callable[..., Tensor], dict[str, Any]]:
    """The function behind one of our loss layers or a `partial`, and the settings that it is called with."""
    if isinstance(loss, partial) and not loss.args:
        return loss.func, loss.keywords
    if type(loss) in (CrossEntropyLoss, MSELoss):
        names = vars(loss).keys() & {"reduction", "weight", "label_smoothing"}
        function = F.mse_loss if type(loss) is MSELoss else F.cross_entropy
        return function, {name: getattr(loss, name) for name in names}
    return loss, {}


def _is(loss: Loss, function: Loss, module: type) -> bool:
    return getattr(loss, "func", loss) is function or isinstance(loss, module)

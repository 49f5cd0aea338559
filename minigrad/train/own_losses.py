"""The mean over many examples of a loss that the user wrote. It may sum, average, or couple its examples."""

import math
from collections.abc import Callable, Sequence
from typing import Any, Literal, TypeAlias

import numpy as np

from minigrad.backend import Array
from minigrad.core.tensor import Tensor

Loss: TypeAlias = Callable[[Tensor, Any], Tensor]

_MOST_PAIRED = 1024  # examples at a time, for a loss that may compare each with all others


def total_of(
    loss: Loss, output: Tensor, targets: Tensor, sizes: list[int], values: Sequence[Tensor]
) -> float:
    """The mean loss times the number of examples. They came in batches of `sizes`, with losses `values`."""
    try:
        kind = _kind_of(loss, output, targets)
        repeats = math.isclose(
            loss(output[: sizes[0]], targets[: sizes[0]]).item(), values[0].item(), rel_tol=1e-5
        )
    except (ValueError, IndexError):  # it reads something that has the shape of another batch
        kind, repeats = "mean", False
    if repeats or math.isnan(values[0].item()):
        size = _MOST_PAIRED if kind == "coupled" else len(output)
        parts = [(output[i : i + size], targets[i : i + size]) for i in range(0, len(output), size)]
        sizes, values = [len(part) for part, _ in parts], [loss(*part) for part in parts]
    # Otherwise it also reads the model, as a penalty does, and only each batch's own value is true.
    return sum(
        value.item() * (1 if kind == "sum" else size) for value, size in zip(values, sizes, strict=True)
    )


def _kind_of(loss: Loss, output: Tensor, targets: Tensor) -> Literal["mean", "sum", "coupled"]:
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

"""Looking at what the layers inside a model receive."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from minigrad.backend import Array
from minigrad.core.tensor import as_tensor
from minigrad.nn.module import Module
from minigrad.nn.running import infer


def layer_inputs(
    model: Module, inputs: Any, kind: type | tuple[type, ...] = Module
) -> dict[str, list[Array]]:
    """Evaluate the model on a batch, and return what each layer of this kind received, call by call."""
    layers = [(name, module) for name, module in model.named_modules() if isinstance(module, kind)]
    seen: dict[str, list[Array]] = {name: [] for name, _ in layers}
    try:
        for name, layer in layers:
            layer._watcher = lambda x, calls=seen[name]: calls.append(as_tensor(x).numpy())
        infer(model, inputs)
    finally:
        for _, layer in layers:
            vars(layer).pop("_watcher", None)
    return seen


def by_function(calls: Sequence[Array], units: tuple[int, ...]) -> Array:
    """A layer's inputs as (functions, values): each row holds all that one function received."""
    rows = []
    for x in calls:
        own = [axis for axis, count in enumerate(units, start=1) if count > 1]
        rows.append(np.moveaxis(x, own, range(len(own))).reshape(int(np.prod(units)), -1))
    return np.concatenate(rows, axis=1)

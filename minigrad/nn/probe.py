"""Looking at what the layers inside a model receive."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from minigrad.backend import Array, xp
from minigrad.core.modes import no_grad
from minigrad.core.tensor import Tensor, as_tensor, tensor
from minigrad.data.dataset import as_floats
from minigrad.nn.module import Module, Parameter, in_mode


def as_input(model: Module, inputs: Any) -> Tensor:
    """A batch as the model takes it: on its device and in its floats, with uint8 images scaled to [0, 1]."""
    array = inputs.data if isinstance(inputs, Tensor) else inputs
    first = _first_tensor(model)
    return tensor(as_floats(xp(array).asarray(array)), dtype=first.dtype, device=first.device)


def device_of_model(model: Module) -> str:
    return _first_tensor(model).device


def _first_tensor(model: Module) -> Tensor:
    parameters = (value for _, value in model._walk() if isinstance(value, Parameter))
    return next(parameters, Tensor(np.float32(0)))


def layer_inputs(
    model: Module, inputs: Any, kind: type | tuple[type, ...] = Module
) -> dict[str, list[Array]]:
    """Evaluate the model on a batch, and return what each layer of this kind received, call by call."""
    layers = [(name, module) for name, module in model.named_modules() if isinstance(module, kind)]
    seen: dict[str, list[Array]] = {name: [] for name, _ in layers}
    try:
        for name, layer in layers:
            layer._watcher = lambda x, calls=seen[name]: calls.append(as_tensor(x).numpy())
        with no_grad(), in_mode(model, training=False):
            model(as_input(model, inputs))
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

"""Looking at what the layers inside a model receive."""

import weakref
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from minigrad.backend import Array
from minigrad.core.modes import Switch
from minigrad.core.tensor import Tensor, as_tensor
from minigrad.guards.layers import check_is_module
from minigrad.nn.module import Module
from minigrad.nn.running import infer


@dataclass(eq=False)
class Call:
    """One call of a layer."""

    name: str
    layer: Module
    x: Any = None  # for the layers that were asked for: the input, as a tensor
    values: Any = None  # and a copy of it, in NumPy
    y: Any = None  # and the result
    shape: tuple[int, ...] | None = None  # of the result
    result: Any = None  # a weak reference to it, so that looking keeps nothing alive
    reached: set[tuple[str, bool]] = field(default_factory=set)  # the marked ops that `forward` itself called


def trace(model: Module, inputs: Any, kind: type | tuple[type, ...]) -> tuple[list[Call], Any]:
    """Evaluate the model on a batch. Returns the calls in the order that they end, and the output."""
    calls: list[Call] = []

    def watch(name: str, layer: Module, *args: Any, **kwargs: Any) -> Any:
        call = Call(name, layer)
        if isinstance(layer, kind):
            call.x = as_tensor(next(iter((*args, *kwargs.values()))))
            call.values = call.x.numpy()
        with Switch(reached=call.reached):
            y = layer.forward(*args, **kwargs)
        if isinstance(y, Tensor):
            call.shape, call.result, call.y = y.shape, weakref.ref(y), None if call.x is None else y
        calls.append(call)
        return y

    try:
        for name, layer in model.named_modules():
            layer._watcher = partial(watch, name, layer)
        return calls, infer(model, inputs)
    finally:
        for layer in model.modules():
            vars(layer).pop("_watcher", None)


def layer_inputs(
    model: Module, inputs: Any, kind: type | tuple[type, ...] = Module
) -> dict[str, list[Array]]:
    """Evaluate the model on a batch, and return what each layer of this kind received, call by call."""
    check_is_module("layer_inputs", model)
    calls, _ = trace(model, inputs, kind)
    names = [name for name, layer in model.named_modules() if isinstance(layer, kind)]
    return {name: [call.values for call in calls if call.name == name] for name in names}


def by_function(calls: Sequence[Array], units: tuple[int, ...], axis: int = 1) -> Array:
    """A layer's inputs as (functions, values): each row holds all that one function received."""
    own = [axis + i for i, count in enumerate(units) if count > 1]
    rows = [np.moveaxis(x, own, range(len(own))).reshape(int(np.prod(units)), -1) for x in calls]
    return np.concatenate(rows, axis=1)

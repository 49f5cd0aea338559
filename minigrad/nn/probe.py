"""Looking inside a model: what each layer receives, and where its result goes."""

import weakref
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from minigrad.backend import Array
from minigrad.core.engine import owner
from minigrad.core.modes import Switch
from minigrad.core.tensor import Tensor, as_tensor
from minigrad.guards.layers import check_is_module
from minigrad.nn.activations import Elementwise
from minigrad.nn.layers import Dropout, Embedding, Identity, LayerNorm, Linear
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

    def is_bounded(self) -> bool:
        """Whether a fixed function has stopped growing by ±1,000. Trying it also covers a user's own."""
        if self.layer.parameters():
            return False
        x = np.multiply.outer(np.linspace(-1, 1, 21), np.ones(self.x.shape[1:]))
        with np.errstate(all="ignore"):
            near, far = (np.nanmax(abs(infer(self.layer, reach * x).numpy())) for reach in (1e3, 1e6))
        return bool(far < 1.5 * near)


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


def feature_axis(call: Call, calls: Sequence[Call]) -> int:
    """From the layer in front: the one whose result came in, or else the latest with that shape."""
    passing = (Elementwise, Dropout, Identity)
    earlier = [c for c in calls[: calls.index(call)] if not isinstance(c.layer, passing)]
    alike = [c for c in earlier if c.shape == call.x.shape and len(c.layer.modules()) == 1]
    front = [c for c in alike if c.result() is call.x] or alike
    return -1 if front and isinstance(front[-1].layer, (Linear, LayerNorm, Embedding)) else 1


def is_output(call: Call, calls: Sequence[Call], output: Any) -> bool:
    """Whether the model returns this call's result. Bounds also last through a copy or a fixed rescaling."""
    if not call.name or call.y is None:
        return False
    results = list(_tensors_in(output))
    if any(owner(result.data) is owner(call.y.data) for result in results):
        return True
    later = [other.layer for other in calls[calls.index(call) + 1 :]]
    weighted = any(layer.parameters() for layer in later if len(layer.modules()) == 1)
    return not weighted and call.is_bounded() and any(_repeats(result, call.y) for result in results)


def _tensors_in(value: Any) -> Iterator[Tensor]:
    if isinstance(value, Tensor):
        yield value
    elif isinstance(value, (tuple, list, Mapping)):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _tensors_in(item)


def _repeats(result: Tensor, y: Tensor) -> bool:
    """Whether one holds all values of the other, or the result is a·y + b."""
    ours, theirs = y.numpy().ravel(), result.numpy().ravel()
    if not (ours.size and theirs.size and np.ptp(ours) and np.ptp(theirs.astype(float))):
        return False
    if ours.size == theirs.size and abs(np.corrcoef(ours, theirs)[0, 1]) > 1 - 1e-9:
        return True
    return bool(np.isin(ours, theirs).all() or np.isin(theirs, ours).all())

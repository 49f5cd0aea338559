"""The trace of a whole activation layer, for its formula and its export."""

import copy
import traceback
from pathlib import Path
from typing import Any

import numpy as np

from minigrad import backend
from minigrad.core.stand_ins import Untraceable
from minigrad.core.tensor import Tensor
from minigrad.core.trace import Trace, trace
from minigrad.guards.arguments import UsageError
from minigrad.nn.sampling import UNIT_BUFFERS, is_per_unit


def tensors_of(layer: Any) -> tuple[dict[str, Tensor], dict[str, Tensor]]:
    """By name: the tensors that have a value or a row for each unit, and all others."""
    tensors = {name: x for name, x in layer._walk() if isinstance(x, Tensor)}
    names, prefix = [], ""
    while is_per_unit(layer):
        names += [prefix + name for name in (layer.weights_name, *UNIT_BUFFERS) if name in vars(layer)]
        layer, prefix = layer.base, f"{prefix}base."
    return {name: tensors.pop(name) for name in names}, tensors


def layer_trace(caller: str, layer: Any) -> Trace:
    """Its inputs are x and the cells of `tensors_of`, for one unit. It is in float64.

    A trace holds for one shape of x. So two shapes must give the same steps.
    """
    try:
        with backend.seeded(0), np.errstate(all="ignore"):
            first, second = (_traced_at(shape, layer) for shape in [(2, 3), (5, 7, 11)])
        if (first.steps, first.value) != (second.steps, second.value):
            raise Untraceable("it depends on the shape of x, or on chance")
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        own = [f for f in frames if not any(map(Path(f.filename).is_relative_to, _LIBRARIES))]
        place = f" at {own[-1].filename}, line {own[-1].lineno}, `{own[-1].line}`" if own else ""
        raise UsageError(f"{caller}: cannot trace {type(layer).__name__}{place}: {error}") from error
    return first


_LIBRARIES = [Path(module.__file__ or "").parent for module in (backend, np)]


def _traced_at(shape: tuple[int, ...], layer: Any) -> Trace:
    """Each element of x is given a unit of its own, so no weight needs lining up."""
    per_unit, shared = tensors_of(layer)

    def function(x: Tensor, *stand_ins: Tensor) -> Any:
        tensors = (*per_unit.values(), *shared.values())
        twin = part = copy.deepcopy(layer, {id(t): new for t, new in zip(tensors, stand_ins, strict=True)})
        vars(twin)["_starting_shape"] = None
        while is_per_unit(part):
            vars(part).update(units=shape, axis=0)
            part = part.base
        return twin(x)

    def like(axes: tuple[int, ...], x: Tensor) -> Tensor:
        zero = np.zeros((), float if x.dtype.kind == "f" else x.dtype)
        return Tensor(np.broadcast_to(zero, axes), requires_grad=not x._is_buffer)

    weights = [like(shape + x.shape[len(layer.units) :], x) for x in per_unit.values()]
    others = [like(x.shape, x) for x in shared.values()]
    return trace(function, Tensor(np.zeros(shape), True), *weights, shared=others)

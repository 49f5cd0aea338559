"""The fast form of any element-wise function: its trace, replayed on the CPU or compiled for a GPU."""

import copy
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from minigrad.backend import Array, rng, xp
from minigrad.core.modes import modes
from minigrad.core.tensor import Tensor
from minigrad.core.trace import trace
from minigrad.kernels import learned, replay
from minigrad.kernels.cuda import activation as cuda
from minigrad.kernels.graph import Gradients, Plain, Wanted, recorded, suits
from minigrad.nn.activations import FIXED
from minigrad.ops.learned import Formula

# Below these sizes the plain form is faster on the CPU. With weights, it has more to do in backward.
SMALLEST, SMALLEST_LEARNED = 1 << 14, 1 << 10


def fixed(name: str, plain: Plain, x: Tensor) -> Tensor | None:
    return _fused(name, plain, SMALLEST * (8 if name == "relu" else 1), x)  # one step has nothing to fuse


def own_activation(layer: Any, x: Any) -> Tensor | None:
    """A user's `forward`. It runs on a copy of the layer, so that one which keeps notes does so once."""
    if (
        not isinstance(x, Tensor)
        or (x.size < SMALLEST and x.device == "cpu")
        or type(layer) in FIXED.values()
    ):
        return None
    if layer._watcher or "forward" in vars(layer) or any(layer._members()):
        return None

    def function(x: Tensor) -> Tensor:
        twin = copy.copy(layer)
        vars(twin).update({k: v.copy() for k, v in vars(layer).items() if isinstance(v, (list, dict, set))})
        y = twin.forward(x)
        if not all(_same(value, vars(layer).get(name)) for name, value in vars(twin).items()):
            raise TypeError("it changes its layer")
        return y

    return _fused(type(layer).__name__, function, SMALLEST, x)


def _same(new: Any, old: Any) -> bool:
    return new is old or (isinstance(new, (list, dict, set)) and new == old)


def learned_activation(formula: Formula, x: Tensor, weights: Tensor, scale: Any) -> Any:
    def function(x: Tensor, weights: Tensor, scale: Any = scale) -> Tensor:
        y = formula.function(x if scale is None else scale * x, weights, *formula.settings)
        return y if scale is None else y / scale

    more = [weights] if scale is None else [weights, scale]
    y = _fused(formula.name, function, SMALLEST_LEARNED, x, *more)
    return learned.plain_in_blocks(formula.name, function, x, weights) if y is None else y


def _fused(name: str, function: Callable[..., Tensor], least: int, x: Tensor, *more: Tensor) -> Tensor | None:
    """`more` may be the weights, and then a constant scale."""
    on_cpu = type(x.data) is np.ndarray
    if (on_cpu and x.data.size < least) or not suits(x, *more) or not x.ndim:
        return None
    stream = rng().bit_generator
    draws = stream.state
    try:
        steps = trace(function, x, *more, finite=on_cpu)
    except Exception:  # if that is a mistake of the function's own, the plain form raises it again
        steps = None
    if steps is None or stream.state != draws or not (on_cpu or cuda.can_spell(steps)):
        stream.state = draws  # a random function could not run again for a second derivative
        return None
    columns = [t.data.reshape(*t.shape[: x.ndim], -1) for t in more] or [
        np.zeros((1,) * (x.ndim + 1), x.dtype)
    ]
    table = columns[0] if len(columns) == 1 else xp(x).concatenate(columns, -1)
    inputs = [x, *more[:1]]
    y, backward = (replay.activate if on_cpu else cuda.activate)(steps, x.data, table, modes.recording)

    def gradients(gradient: Array, wanted: Wanted) -> Gradients:
        dx, dw = backward(gradient, [*wanted, False])
        return [dx] if not more else [dx, dw if dw is None else dw[..., : more[0].shape[-1]]]

    only_selects = all(step.name in ("input", "number", "clip", "equal", "where") for step in steps.steps)
    return recorded(
        name,
        y,
        gradients if only_selects else partial(learned.checked, gradients, function, inputs),
        function,
        inputs,
    )

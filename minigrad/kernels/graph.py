"""Putting a kernel, which knows only bare arrays, into the graph."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from minigrad.backend import Array
from minigrad.core.engine import grad
from minigrad.core.modes import modes
from minigrad.core.tensor import Tensor, record, spared

Wanted: TypeAlias = Sequence[bool]  # which inputs need a gradient
Gradients: TypeAlias = Sequence[Array | None]  # one for each input; None will do where it is not wanted
Backward: TypeAlias = Callable[[Array, Wanted], Gradients]
Result: TypeAlias = tuple[Array, Backward]  # what a kernel returns
Kernel: TypeAlias = Callable[..., Result]
Plain: TypeAlias = Callable[..., Tensor]

_FLOATS = {np.dtype(np.float32), np.dtype(np.float64)}


def suits(*inputs: Tensor) -> bool:
    """Kernels take float32 and float64, and no empty array."""
    return inputs[0]._data.dtype in _FLOATS and 0 not in [t._data.size for t in inputs]


def without_unused(x: Array, grad: Array, axis: int | None = None) -> Array:
    """`spared` for bare arrays: x, with 0 for each ∞ or NaN that gets no gradient."""
    return spared(Tensor(x), Tensor(grad), axis).data


def on_arrays(op: str, kernel: Callable[..., Result | None]) -> Callable[..., Tensor | None]:
    """The fast form of a kernel that takes the plain form's arguments, with arrays for its inputs.

    The kernel may decline by returning None.
    """

    def form(plain: Plain, *inputs: Tensor, **settings: Any) -> Tensor | None:
        result = kernel(*(t.data for t in inputs), **settings) if suits(*inputs) else None
        return result and recorded(op, *result, partial(plain, **settings), inputs)

    return form


def recorded(
    op: str, value: Array, backward: Backward, plain: Plain, inputs: Sequence[Tensor], first_rule: Any = None
) -> Tensor:
    """A kernel's result as one op.

    A kernel's backward leaves no graph. So when a graph of the gradient is wanted, backward runs
    `plain(*inputs)` and differentiates that. A physics loss wants only the first input's gradient, so a
    kernel may give that as `first_rule(grad)`, written with tensors. It may decline by returning None.
    """

    def rule(gradient: Tensor, wanted: list[bool]) -> Sequence[Any]:
        if not modes.recording:
            return backward(gradient.data, wanted)
        if first_rule and not any(wanted[1:]) and (known := first_rule(gradient)) is not None:
            return [known]
        # Fresh views keep the inputs apart, even if one of them was computed from another.
        views = [t.reshape(t.shape) for t in inputs]
        chosen = [view for view, want in zip(views, wanted, strict=True) if want]
        results = iter(grad(plain(*views), chosen, gradient, create_graph=True))
        return [next(results) if want else None for want in wanted]

    return record(value, inputs, rule, op)

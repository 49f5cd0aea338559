"""Joining a fast kernel to its plain twin."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from minigrad.backend import Array
from minigrad.core.engine import grad, record
from minigrad.core.modes import modes
from minigrad.core.tensor import Tensor, floating, operands
from minigrad.kernels.memory import Backward


def fast(
    name: str,
    kernel: Callable[..., tuple[Array, Backward]],
    twin: Callable[..., Tensor],
    inputs: Sequence[Tensor],
) -> Tensor:
    """Run `kernel` on the inputs' arrays, and record it as one op.

    A kernel's backward works on bare arrays, so it leaves no graph. When a graph of the gradient is
    wanted, backward replays `twin`, the same function built from simpler ops, and differentiates that.
    """
    if modes.plain or inputs[0].dtype not in (np.float32, np.float64) or any(t.size == 0 for t in inputs):
        return twin(*inputs)
    value, backward = kernel(*(t.data for t in inputs))

    def rule(gradient: Tensor, wanted: list[bool]) -> Sequence[Any]:
        if not modes.recording:
            return backward(gradient.data, wanted)
        # Fresh views keep the inputs apart, even if one of them was computed from another.
        views = [t.reshape(t.shape) for t in inputs]
        chosen = [view for view, want in zip(views, wanted, strict=True) if want]
        results = iter(grad(twin(*views), chosen, gradient, create_graph=True))
        return [next(results) if want else None for want in wanted]

    return record(value, inputs, rule, name)


def same_floats(*values: Any) -> list[Tensor]:
    """The values as tensors of one float dtype on one device, as a kernel needs them."""
    leader = next((v for v in values if isinstance(v, Tensor) and v.dtype.kind == "f"), None)
    leader = floating(values[0]) if leader is None else leader
    tensors = [operands(leader, value)[1] for value in values]
    widest = max((t.dtype for t in tensors), key=lambda dtype: dtype.itemsize)
    return [t.astype(widest) for t in tensors]

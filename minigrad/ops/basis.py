"""What all learned activations share: f(x) = Σⱼ wⱼ·φⱼ(s·x) / s, with weights w and a fixed scale s."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from minigrad.backend import Array, device_of, xp
from minigrad.core.engine import grad
from minigrad.core.modes import enable_grad, no_grad
from minigrad.core.tensor import Tensor, operands
from minigrad.kernels import blocked, parallel
from minigrad.kernels.cuda import activation as cuda
from minigrad.kernels.memory import Backward
from minigrad.ops.fast import fast, same_floats

# The plain form of a learned activation: (x, weights lined up with it) -> y.
Plain = Callable[[Tensor, Tensor], Tensor]


class Form(NamedTuple):
    """One kind of learned activation, with its settings."""

    name: str
    plain: Plain
    series: Callable[[Any], blocked.Series] | None = None  # makes the kernel for a dtype, if there is one
    linear: bool = True  # in the weights, so that dividing them by the scale divides the function


def learned(form: Form, x: Any, weights: Any, scale: Any, known: Array | None = None) -> Tensor:
    """Apply one function per unit. Weights are (*units, basis), and `scale` is None or (*units,).

    `units` lines up with the axes of x after the batch axis. The axes left over, and those where
    `units` has a 1, share a function. A result that is `known` already is only recorded.
    """
    name, plain, series, linear = form
    x, weights = same_floats(x, weights)
    units = weights.shape[:-1]
    while units[-1:] == (1,):
        units = units[:-1]
    if units and (
        len(units) >= x.ndim or any(u not in (1, n) for u, n in zip(units, x.shape[1:], strict=False))
    ):
        raise ValueError(
            f"{name}: has functions for units {weights.shape[:-1]}, but the axes after the batch axis "
            f"of the input {x.shape} do not start with those"
        )
    lined_up = (1, *units, *[1] * x.ndim)[: x.ndim]
    weights = weights.reshape(*lined_up, weights.shape[-1])
    if scale is not None:
        scale = operands(x, scale)[1].astype(x.dtype)
        if scale.requires_grad or scale.size * weights.shape[-1] != weights.size:
            raise ValueError(f"{name}: scale must be a constant with one value for each of the units {units}")
        scale = scale.reshape(lined_up)
        weights = weights / scale[..., None] if linear else weights

    def twin(x: Tensor, weights: Tensor) -> Tensor:
        y = plain(x if scale is None else x * scale, weights)
        return y if scale is None or linear else y / scale

    def kernel(x: Array, weights: Array) -> tuple[Array, Backward]:
        if series is None:
            return _twin_in_blocks(twin, x, weights)
        activate = blocked.activate if device_of(x) == "cpu" else cuda.activate
        return activate(series(x.dtype), x, weights, None if scale is None else scale.data, known)

    return fast(name, kernel, twin, [x, weights])


def _twin_in_blocks(twin: Plain, x: Array, weights: Array) -> tuple[Array, Backward]:
    """The kernel of a user's own basis: its plain form on a few examples at a time, run again in backward."""
    runs: Any = parallel.spans(len(x), x[0].size, x, parallel.BLOCK // 4) if x.ndim else [...]
    y = xp(x).empty_like(x)
    with no_grad():
        for run in runs:
            y[run] = twin(Tensor(x[run]), Tensor(weights)).data

    def backward(gradient: Array, wanted: Sequence[bool]) -> Sequence[Array | None]:
        dx, dw = xp(x).empty_like(x), xp(x).zeros_like(weights)
        for run in runs:
            leaves = [Tensor(x[run], requires_grad=True), Tensor(weights, requires_grad=True)]
            with enable_grad():
                slope, sums = grad(twin(*leaves), leaves, Tensor(gradient[run]))
            dx[run] = slope.data
            dw += sums.data
        return dx, dw

    return y, backward

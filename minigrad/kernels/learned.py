"""The fast forms of a learned activation: one for a basis that has a kernel, and one for any other."""

from functools import partial
from typing import Any

from minigrad.backend import Array, rng, surely_finite, xp
from minigrad.core.engine import grad
from minigrad.core.modes import enable_grad
from minigrad.core.tensor import Tensor, record
from minigrad.kernels import parallel
from minigrad.kernels.graph import Gradients, Kernel, Plain, Wanted, recorded, suits
from minigrad.ops.learned import Formula


def with_kernel(
    kernel: Kernel, formula: Formula, x: Tensor, weights: Tensor, scale: Tensor | None, known: Any = None
) -> Tensor | None:
    """f is linear in its few weights, so they are divided by the scale in place of its many values.

    A result that is `known` already is only recorded.
    """
    if not suits(x, weights):
        return None

    def replay(x: Tensor, weights: Tensor) -> Tensor:
        return formula.function(x if scale is None else x * scale, weights, *formula.settings)

    scales = None
    if scale is not None:  # it is never 0, and the rule of `/` would spend a GPU's calls on that case
        scales, divisor = scale.data, scale[..., None]
        weights = record(weights.data / divisor.data, [weights], [lambda grad, y: grad / divisor], "truediv")
    y, backward = kernel(x.data, weights.data, scales, known, *formula.settings)

    def checked(gradient: Array, wanted: Wanted) -> Gradients:
        """The CPU's kernels mask by multiplying with 0, so they leave an ∞ or a NaN to the plain form."""
        parts: Any = backward(gradient, wanted)
        if x.device == "cpu" and not surely_finite(parts[1] if wanted[1] else parts[0]):
            return _plain_backward(replay, x, weights, gradient, wanted)
        return parts

    return recorded(formula.name, y, checked, replay, [x, weights])


def plain_in_blocks(formula: Formula, x: Tensor, weights: Tensor, scale: Tensor | None) -> Tensor | None:
    """The plain form on a few examples at a time, and again in backward. That keeps the basis small."""
    if not suits(x, weights) or (x.ndim and len(weights) > 1):
        return None

    def function(x: Tensor, weights: Tensor) -> Tensor:
        return formula.function(x, weights) if scale is None else formula.function(scale * x, weights) / scale

    stream = rng().bit_generator
    draws = stream.state
    y = xp(x).empty_like(x.data)
    for run in _runs(x, weights):
        block = function(Tensor(x.data[run]), weights.detach())
        # A basis with parameters of its own needs the whole graph, and a random one cannot run again.
        if block.requires_grad or stream.state != draws:
            stream.state = draws
            return None
        y[run] = block.data
    return recorded(formula.name, y, partial(_plain_backward, function, x, weights), function, [x, weights])


def _plain_backward(
    function: Plain, x: Tensor, weights: Tensor, gradient: Array, wanted: Wanted
) -> Gradients:
    dx, dw = xp(x).empty_like(x.data), xp(x).zeros_like(weights.data)
    for run in _runs(x, weights):
        leaves = [Tensor(x.data[run], requires_grad=True), Tensor(weights.data, requires_grad=True)]
        with enable_grad():
            slope, sums = grad(function(*leaves), leaves, Tensor(gradient[run]))
        dx[run] = slope.data
        dw += sums.data
    return dx, dw


def _runs(x: Tensor, weights: Tensor) -> list[Any]:
    """A few examples at a time, if they share their functions."""
    if not x.ndim or len(weights) > 1:
        return [...]
    return parallel.spans(len(x), x.size // len(x), x.data, parallel.BLOCK // 4)

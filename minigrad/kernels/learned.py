"""A learned activation that has a kernel of its own, or that can only run in its plain form."""

import weakref
from collections.abc import Sequence
from functools import partial
from itertools import compress
from typing import Any

import numpy as np

from minigrad.backend import Array, rng, surely_finite, xp
from minigrad.core.engine import grad
from minigrad.core.modes import enable_grad
from minigrad.core.tensor import Tensor, chain, record
from minigrad.kernels import parallel
from minigrad.kernels.graph import Backward, Gradients, Kernel, Plain, Wanted, recorded, suits
from minigrad.ops.learned import Formula


def with_kernel(
    kernel: Kernel, formula: Formula, x: Tensor, weights: Tensor, scale: Tensor | None, known: Any = None
) -> Tensor | None:
    """f is linear in its few weights, so they are divided by the scale in place of its many values.

    A result that is `known` already is only recorded.
    """
    if not suits(x, weights):
        return None

    earlier: Any = None

    def replay(x: Tensor, weights: Tensor) -> Tensor:
        return formula.function(x if scale is None else x * scale, weights, *formula.settings)

    def input_rule(gradient: Tensor) -> Tensor | None:
        """A physics loss asks several times. So the slope serves again, for as long as its graph lives."""
        nonlocal earlier
        if (slope := earlier and earlier()) is None or slope._rules is None:
            scaled = x if scale is None else x * scale
            if (
                not formula.slope
                or (slope := formula.slope(own(), scaled, weights, *formula.settings)) is None
            ):
                return None
            earlier = weakref.ref(slope := slope if scale is None else slope * scale)
        return chain(gradient, slope)

    scales = None
    if scale is not None:  # it is never 0, and the rule of `/` would spend calls on that case
        scales, divisor = scale.data, scale[..., None]
        weights = record(weights.data / divisor.data, [weights], [lambda grad, y: grad / divisor], "truediv")
    y, backward = kernel(x.data, weights.data, scales, known, *formula.settings)
    inputs = [x, weights]
    out = recorded(formula.name, y, partial(checked, backward, replay, inputs), replay, inputs, input_rule)
    own = weakref.ref(out)  # a strong one would make a cycle
    return out


def checked(
    backward: Backward, plain: Plain, inputs: Sequence[Tensor], gradient: Array, wanted: Wanted
) -> Any:
    """The CPU's kernels take no care of 0·∞, so they leave an ∞ or a NaN to the plain form."""
    parts: Any = backward(gradient, wanted)
    if type(gradient) is not np.ndarray or all(map(surely_finite, compress(parts, wanted))):
        return parts
    return _plain_backward(plain, inputs, gradient, wanted)


def plain_in_blocks(name: str, function: Plain, x: Tensor, weights: Tensor) -> Tensor | None:
    """The plain form on a few examples at a time, and again in backward. That keeps the basis small."""
    if not suits(x, weights) or len(runs := _runs(x, weights)) == 1:
        return None
    y, stream = xp(x).empty_like(x.data), rng().bit_generator
    draws = stream.state
    # A second cut into other blocks shows whether the examples depend on each other.
    for again, run in enumerate(
        [*runs, *(slice(i, None, len(runs)) for i in range(len(runs)))], 1 - len(runs)
    ):
        block = function(Tensor(x.data[run]), weights.detach())
        differs = again > 0 and not np.allclose(block.detach(), Tensor(y[run]), 1e-6, 1e-7, equal_nan=True)
        # A basis with parameters of its own needs the whole graph, and a random one cannot run again.
        if differs or block.requires_grad or stream.state != draws:
            stream.state = draws
            return None
        y[run] = block.data
    return recorded(name, y, partial(_plain_backward, function, [x, weights]), function, [x, weights])


def _plain_backward(function: Plain, inputs: Sequence[Tensor], gradient: Array, wanted: Wanted) -> Gradients:
    x, *weights = inputs
    dx, sums = xp(x).empty_like(x.data), [xp(x).zeros_like(w.data) for w in weights]
    for run in _runs(*inputs):
        leaves = [Tensor(array, requires_grad=True) for array in (x.data[run], *(w.data for w in weights))]
        with enable_grad():
            slope, *parts = grad(function(*leaves), leaves, Tensor(gradient[run]))
        dx[run], sums = slope.data, [total + part.data for total, part in zip(sums, parts, strict=True)]
    return [dx, *sums]


def _runs(x: Tensor, *weights: Tensor) -> list[Any]:
    """A few examples at a time, if they share their functions."""
    if not x.ndim or len(weights) != 1 or len(weights[0]) > 1:
        return [...]
    return parallel.spans(len(x), x.size // len(x), x.data, parallel.BLOCK // 4)

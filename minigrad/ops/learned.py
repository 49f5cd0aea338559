"""What all learned activations share: y = f(s·x; w)/s, with weights w and a fixed scale s for each unit."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

from minigrad.core.forms import fast
from minigrad.core.tensor import Tensor, operands, same_floats
from minigrad.guards import ops as guards


class Formula(NamedTuple):
    """One kind of learned activation: `function(x, weights, *settings)`, with the two lined up."""

    name: str
    function: Callable[..., Tensor]
    settings: tuple[Any, ...] = ()
    op: str = "basis"  # its name in the table of fast forms
    slope: Callable[..., Tensor | None] | None = None  # ∂f/∂x by the op itself, from f's value and arguments


def learned(formula: Formula, x: Any, weights: Any, scale: Any, axis: int = 1) -> Tensor:
    """Apply one function per unit. Weights are (*units, basis), and `scale` is None or (*units,)."""
    x, weights, scale = lined_up(formula.name, x, weights, scale, axis)
    if (y := fast(formula.op, formula, (x, weights), {"scale": scale})) is not None:
        return y
    y = formula.function(x if scale is None else scale * x, weights, *formula.settings)
    return y if scale is None else y / scale


def lined_up(name: str, x: Any, weights: Any, scale: Any, axis: int) -> tuple[Tensor, Tensor, Tensor | None]:
    """Give the weights and the scale an axis for each of x's, so that they broadcast against it.

    `units` lines up with the axes of x from `axis` on. The axes left over, and those where
    `units` has a 1, share a function.
    """
    x, weights = same_floats(x, weights)
    units = weights.shape[:-1]
    shape = _shape_against(name, x.shape, units, axis)
    weights = weights.reshape(*shape, weights.shape[-1])
    if scale is None:
        return x, weights, None
    scale = operands(x, scale)[1].astype(x.dtype)
    guards.check_scale(name, scale, units)
    return x, weights, scale.reshape(shape)


@functools.lru_cache(maxsize=256)
def _shape_against(name: str, inputs: tuple[int, ...], units: tuple[int, ...], axis: int) -> tuple[int, ...]:
    first = axis if axis >= 0 else len(inputs) + axis
    shape = tuple(units[i - first] if 0 <= i - first < len(units) else 1 for i in range(len(inputs)))
    guards.check_units(name, inputs, units, axis, shape if first >= 0 else (1,) * len(inputs))
    return shape

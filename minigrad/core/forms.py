"""The table of fast forms.

An op's *plain form* is its formula, as you read it. A *fast form* computes the same with tricks. The
table is empty until `minigrad.kernels` fills it, and the library is complete without it.
"""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from minigrad.backend import device_of
from minigrad.core.modes import modes

Result = TypeVar("Result")
_LARGE = 1 << 16

# (op, device) -> form(plain, *inputs, **settings). A form that returns None declines.
# For a learned activation, `plain` is its `Formula`.
FAST_FORMS: dict[tuple[str, str], Callable[..., Any]] = {}


def fast_or_plain(op: str, plain: Callable[..., Result], *inputs: Any, **settings: Any) -> Result:
    """`plain(*inputs, **settings)`, unless a fast form for the first input's device stands in."""
    result = fast(op, plain, inputs, settings)
    return plain(*inputs, **settings) if result is None else result


def elementwise(function: Callable[..., Result], *arrays: Any) -> Result:
    """`function(*arrays)`. On small arrays, even a look at the table would take too long."""
    is_large = arrays[0].size > _LARGE or arrays[-1].size > _LARGE
    return fast_or_plain("elementwise", function, *arrays) if is_large else function(*arrays)


def fast(op: str, plain: Any, inputs: Sequence[Any], settings: dict[str, Any]) -> Any:
    """The fast form's result, or None if there is none or it declines."""
    form = None if modes.plain else FAST_FORMS.get((op, device_of(inputs[0])))
    result = None if form is None else form(plain, *inputs, **settings)
    if modes.reached is not None:
        modes.reached.add((op, result is not None))
    return result

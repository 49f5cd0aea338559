"""Augmented assignments, such as `x += y`. Each acts, or raises.

One rule holds for all of them. Inside a module's `forward`, or where a graph is recorded,
`x += y` makes a new tensor, unless x is a buffer. Everywhere else it edits x. So a module computes one
function with and without a graph.
"""

import copy
from collections.abc import Callable
from typing import Any

from minigrad.core.modes import modes, no_grad
from minigrad.guards.tensors import check_fit


def augmented(operation: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    """The method behind `x += y`, from the function behind `x + y`."""

    def assign(x: Any, y: Any) -> Any:
        if x._is_buffer:
            return _edit_buffer(operation, x, y)
        result = operation(x, y)
        being_trained = x.requires_grad and x.op is None  # a new tensor would lose its update, so this raises
        if modes.in_forward or (result.requires_grad and not being_trained):
            return result
        check_fit(x, result)
        x[...] = result
        return x

    return assign


def _edit_buffer(operation: Callable[[Any, Any], Any], x: Any, y: Any) -> Any:
    """The graph, if there is one, goes through a copy of the buffer as it was."""
    before = copy.copy(x)
    before._data = x.data.copy()
    result = operation(before, y)
    check_fit(x, result)
    with no_grad():
        x[...] = result
    return result if result.requires_grad else x

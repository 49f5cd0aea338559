"""Edits of a tensor: `x += y`, `x[i] = y` and `x.data = y`. Each acts, or raises.

One rule holds for every augmented assignment. Inside a module's `forward`, or where a graph is recorded,
`x += y` makes a new tensor, unless x is a buffer. Everywhere else it edits x. So a module computes one
function with and without a graph.
"""

import copy
import operator
from collections.abc import Callable
from typing import Any

from minigrad.core.modes import modes
from minigrad.guards import edits


def augmented(operation: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    """The method behind `x += y`, from the function behind `x + y`."""

    def assign(x: Any, y: Any) -> Any:
        if x._is_buffer:
            return _edit_buffer(operation, x, y)
        result = operation(x, y)
        being_trained = x.requires_grad and x.op is None  # a new tensor would lose its update, so this raises
        if modes.in_forward or (result.requires_grad and not being_trained):
            return result
        _check_fit(x, result)
        x[...] = result
        return x

    return assign


def _edit_buffer(operation: Callable[[Any, Any], Any], x: Any, y: Any) -> Any:
    """The graph, if there is one, goes through a copy of the buffer as it was."""
    before = copy.copy(x)
    before._data = x.data.copy()
    result = operation(before, y)
    _check_fit(x, result)
    write(x, ..., result.detach())
    return result if result.requires_grad else x


def _check_fit(x: Any, result: Any) -> None:
    if result.shape != x.shape or result.dtype.kind != x.dtype.kind:
        raise ValueError(
            f"a tensor of {x.dtype} {x.shape} cannot hold a result of {result.dtype} {result.shape} in "
            "place: make a new tensor, as with x = x + y"
        )


def check_no_graph(x: Any, value: Any) -> None:
    if modes.recording and (x.requires_grad or value.requires_grad):
        raise RuntimeError(
            "a tensor in a graph cannot be edited in place: do it under no_grad(), "
            "or make a new tensor, as with x = x + 1 or where()"
        )


def write(x: Any, index: Any, value: Any) -> None:
    array = x.data
    if array.size and any(step == 0 and n > 1 for step, n in zip(array.strides, array.shape, strict=True)):
        raise ValueError("a broadcast tensor is read-only, since its elements share memory: edit x * 1")
    array[index] = value.data
    edits.note_edit(array)


def _replace_data(x: Any, value: Any) -> None:
    """`x.data = value` takes an array or a tensor. A graph that has used the former values is then stale."""
    array = type(x)._leaf(value._data if isinstance(value, Editable) else value).data
    if array.dtype.kind not in ("f" if x.requires_grad else "biuf"):
        raise TypeError(f"data: needs {'floats' if x.requires_grad else 'real numbers'}, not {array.dtype}")
    if array is x.data:  # as after `x.data -= step`
        edits.note_edit(array)
    else:
        x._data, x._replaced_at = array, edits.now()


class Editable:
    """The part of `Tensor` that changes it."""

    _data: Any
    _is_buffer = False
    data: Any = property(operator.attrgetter("_data"), _replace_data, doc="The bare array.")

    __iadd__ = augmented(operator.add)
    __isub__ = augmented(operator.sub)
    __imul__ = augmented(operator.mul)
    __itruediv__ = augmented(operator.truediv)
    __ipow__ = augmented(operator.pow)
    __imatmul__ = augmented(operator.matmul)
    __iand__ = augmented(operator.and_)
    __ior__ = augmented(operator.or_)

"""Whether `x += y` edits x, or makes a new tensor.

While recording, a result with a graph must be a new tensor. A network has to compute the same function
under `no_grad`, or with frozen parameters. So an op that records nothing still notes whether its
result comes from something that is learned, and `+=` decides by that.
"""

from collections.abc import Sequence
from typing import Any

from minigrad.core.edits import owner
from minigrad.core.modes import modes


def note_origin(out: Any, inputs: Sequence[Any]) -> None:
    """`_origin` is 0 unless `out` comes from something learned. For a view, it is that memory's id."""
    out._origin = 0
    for x in inputs:
        if x._requires_grad or x._learned:
            out._origin = -1 if out.data.base is None else id(owner(x.data))
        elif x._origin:
            out._origin = x._origin


def edits_in_place(x: Any, result: Any) -> bool:
    if result.shape != x.shape or result.dtype.kind != x.dtype.kind:
        return False
    if x._learned or (x._requires_grad and x._op is None):  # a parameter; while recording that is an error
        return True
    if result._requires_grad:
        return False
    if x._held or not result._origin:
        return True
    if modes.in_forward:  # x may be the module's input, or a slice of a parameter
        return False
    return x._op is None and x._origin in (None, id(owner(x.data)))  # a leaf, or a view of a parameter

"""What the ops that work along an axis have in common."""

import functools
import inspect
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from minigrad.guards.habits import ARGUMENTS, NO_AXIS
from minigrad.guards.interop import ForNumPy

Op = TypeVar("Op", bound=Callable[..., Any])


def takes_axis(op: Op) -> Op:
    """Refuse PyTorch's names for its arguments, and what PyTorch takes in the place of the axis."""
    names = list(inspect.signature(op).parameters)
    place = names.index("axis") if "axis" in names else len(names)

    @functools.wraps(op)
    def checked(*args: Any, **kwargs: Any) -> Any:
        for name in kwargs:
            if name in ARGUMENTS:
                raise TypeError(f"{op.__name__}: write {ARGUMENTS[name]}= in place of PyTorch's {name}=")
        axis = args[place] if place < len(args) else kwargs.get("axis")
        if isinstance(axis, (bool, np.bool, ForNumPy)):
            hint = NO_AXIS.get(op.__name__, "")
            raise TypeError(f"{op.__name__}: an axis is a whole number, not {axis!r:.40}{hint}")
        return op(*args, **kwargs)

    return checked  # type: ignore[return-value]


def counts(op: Op) -> Op:
    """The same for an op that sums or counts. It does that in float32, since float16 ends at 65,504."""

    @takes_axis
    @functools.wraps(op)
    def widened(*args: Any, **kwargs: Any) -> Any:
        if len(args) > 2 and isinstance(args[2], (type, np.dtype)):  # where NumPy has its dtype
            raise TypeError(f"{op.__name__}: takes no dtype; call .astype() first")
        dtype = getattr(args[0], "dtype", None) if args else None
        if dtype is None or dtype != np.float16:
            return op(*args, **kwargs)
        result = op(args[0].astype(np.float32), *args[1:], **kwargs)
        floats = [x.dtype for x in (*args, *kwargs.values()) if hasattr(x, "grad") and x.dtype.kind == "f"]
        return result.astype(np.result_type(dtype, *floats))

    return widened  # type: ignore[return-value]

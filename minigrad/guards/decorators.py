"""The mistakes that all ops along an axis refuse."""

import functools
import inspect
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from minigrad.guards.habits import ARGUMENTS, NO_AXIS

Op = TypeVar("Op", bound=Callable[..., Any])


def takes_axis(op: Op, sums: bool = False) -> Op:
    """Refuse PyTorch's names for its arguments, and what PyTorch takes in the place of the axis."""
    names = list(inspect.signature(op).parameters)
    place = names.index("axis") if "axis" in names else len(names)

    @functools.wraps(op)
    def checked(*args: Any, **kwargs: Any) -> Any:
        for name in kwargs:
            if name in ARGUMENTS:
                raise TypeError(f"{op.__name__}: write {ARGUMENTS[name]}= in place of PyTorch's {name}=")
        axis = args[place] if place < len(args) else kwargs.get("axis")
        if isinstance(axis, (bool, np.bool)) or hasattr(axis, "requires_grad"):
            hint = NO_AXIS.get(op.__name__, "")
            raise TypeError(f"{op.__name__}: an axis is a whole number, not {axis!r:.40}{hint}")
        if sums and len(args) > 2 and isinstance(args[2], (type, np.dtype)):  # where NumPy has its dtype
            raise TypeError(f"{op.__name__}: takes no dtype; call .astype() first")
        return op(*args, **kwargs)

    return checked  # type: ignore[return-value]

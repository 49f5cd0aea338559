"""NumPy's functions on tensors: each is recorded or raises, and none drops the graph silently."""

from collections.abc import Callable
from typing import Any

import numpy as np

from minigrad.core.engine import Node
from minigrad.core.modes import modes

OPS: dict[Any, Callable[..., Any]] = {}  # by the NumPy function that an op stands for

# These return masks, indices or facts, so they have no gradient to lose.
_WITHOUT_GRADIENT = {
    *(np.less, np.less_equal, np.greater, np.greater_equal, np.equal, np.not_equal),
    *(np.isnan, np.isinf, np.isfinite, np.isclose, np.allclose, np.array_equal, np.all, np.any),
    *(np.argmax, np.argmin, np.argsort, np.nonzero, np.count_nonzero),
    *(np.shape, np.ndim, np.size, np.result_type, np.iscomplexobj, np.zeros_like, np.ones_like),
}


def call(function: Any, args: Any, kwargs: dict[str, Any]) -> Any:
    """Run the op that stands for `function`. Without one, run NumPy's if no graph is at stake."""
    if function in OPS and "out" not in kwargs:
        return OPS[function](*args, **kwargs)
    tensors: list[Any] = []
    args = _bare(args, tensors)
    options = {key: _bare(value, tensors) for key, value in kwargs.items()}
    if modes.recording and function not in _WITHOUT_GRADIENT and any(t.requires_grad for t in tensors):
        name = function.__name__ + (" into an array" if "out" in kwargs else "")
        raise TypeError(
            f"NumPy's {name} has no gradient in minigrad, and would drop the graph. "
            "Call it on .detach() or .numpy(), or add the op with minigrad.record"
        )
    return function(*args, **options)


def _bare(value: Any, found: list[Any]) -> Any:
    """The value with each tensor replaced by its array. The tensors are added to `found`."""
    if isinstance(value, (list, tuple)):
        return type(value)(_bare(item, found) for item in value)
    if isinstance(value, Node):
        found.append(value)
        return value.data
    return value

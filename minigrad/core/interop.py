"""NumPy's functions on tensors: each is recorded or raises, and none drops the graph silently."""

import functools
import inspect
from collections.abc import Callable
from typing import Any, NoReturn

import numpy as np

from minigrad.backend import Array, to_host
from minigrad.core.engine import Node, note_edit
from minigrad.core.modes import modes

OPS: dict[Any, Callable[..., Any]] = {}  # by the NumPy function that an op stands for

_OUR_NAMES = {
    "a_min": "min",
    "a_max": "max",
    "axis1": "first",
    "axis2": "second",
    "newshape": "shape",
    "correction": "ddof",
}
_NAMED = inspect.Parameter.POSITIONAL_OR_KEYWORD
_FACTS = {np.shape, np.ndim, np.size, np.result_type, np.iscomplexobj, np.zeros_like, np.ones_like}

# These return masks or indices, so they have no gradient to lose.
_WITHOUT_GRADIENT = {
    *(np.less, np.less_equal, np.greater, np.greater_equal, np.equal, np.not_equal),
    *(np.isnan, np.isinf, np.isfinite, np.isclose, np.allclose, np.array_equal, np.all, np.any),
    *(np.argmax, np.argmin, np.argsort, np.nonzero, np.count_nonzero),
}


class Size(int):
    """`x.size` is a number here, and a method in PyTorch."""

    def __call__(self, *axis: Any, **named: Any) -> NoReturn:
        raise TypeError("x.size is the number of elements. For PyTorch's x.size(0), write x.shape[0]")

    def __array_ufunc__(self, ufunc: Any, method: str, *args: Any, **kwargs: Any) -> Any:
        """NumPy would take a subclass of int for an int64, and turn float32 into float64."""
        return getattr(ufunc, method)(*(int(a) if a is self else a for a in args), **kwargs)


class ForNumPy(Node):
    """The part of `Tensor` that NumPy calls."""

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        if self.requires_grad and modes.recording:
            raise TypeError(
                "turning this tensor into an array would drop its graph: use .numpy() or .detach()"
            )
        return np.array(to_host(self.data), dtype=dtype, copy=copy)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *args: Any, **kwargs: Any) -> Any:
        return call(ufunc if method == "__call__" else getattr(ufunc, method), args, kwargs)

    def __array_function__(self, function: Callable[..., Any], types: Any, args: Any, kwargs: Any) -> Any:
        return call(function, args, kwargs)


def call(function: Any, args: Any, kwargs: dict[str, Any]) -> Any:
    """Run the op that stands for `function`. Without one, run NumPy's if no graph is at stake."""
    if function in _FACTS:
        return _run(function, args, kwargs, lambda t: t.data)
    tensors: list[Any] = []
    _mapped([args, list(kwargs.values())], tensors.append)
    lacking = ""
    if function in OPS:
        inputs, options = _by_name(function, args, kwargs)
        if "dtype" in options and np.dtype(options["dtype"]).kind == "f":
            dtype = options.pop("dtype")
            inputs = _mapped(inputs, lambda t: t.astype(dtype))
        known = [parameter.name for parameter in _parameters(OPS[function])]
        unknown = [f"{key}={value!r:.20}" for key, value in options.items() if key not in known]
        if not unknown and not (function is np.where and len(inputs) == 1):  # that one lists indices
            return OPS[function](*inputs, **options)
        lacking = f" with {', '.join(unknown) or 'one argument'}"
    if modes.recording and function not in _WITHOUT_GRADIENT and any(t.requires_grad for t in tensors):
        raise TypeError(
            f"NumPy's {function.__name__}{lacking} has no gradient in minigrad, and would drop the graph. "
            "Call it on .detach() or .numpy(), or add the op with minigrad.record"
        )
    if function in (np.array_equal, np.allclose):  # these may compare a GPU's values with the host's
        return _run(function, args, kwargs, lambda t: to_host(t.data))
    before = [to_host(t.data).tobytes() for t in tensors]
    result = _run(function, args, kwargs, lambda t: t.data)
    for t, former in zip(tensors, before, strict=True):
        if to_host(t.data).tobytes() != former:  # through out=, np.copyto, np.add.at or the like
            note_edit(t.data)
    return result


def _by_name(function: Any, args: Any, kwargs: dict[str, Any]) -> tuple[list[Any], dict[str, Any]]:
    """NumPy's inputs, and under our names those of its other arguments that differ from their defaults."""
    parameters = _parameters(function)
    inputs, options = [], {}
    for position, value in enumerate(args):
        if 0 < position < len(parameters) and parameters[position].kind is _NAMED:
            options[parameters[position].name] = value
        else:
            inputs.append(value)
    options |= kwargs
    if not inputs:
        inputs.append(options.pop(parameters[0].name))
    defaults = {"out": None, "dtype": None} | {p.name: p.default for p in parameters if p.name != "axis"}
    options.pop("optimize", None)
    return inputs, {
        _OUR_NAMES.get(name, name): value
        for name, value in options.items()
        if not (type(value) is type(defaults.get(name, ...)) and value == defaults[name])
    }


@functools.cache
def _parameters(function: Any) -> list[inspect.Parameter]:
    try:
        return list(inspect.signature(function).parameters.values())
    except ValueError:  # older versions of NumPy give none for a function written in C
        return []


def _run(function: Any, args: Any, kwargs: dict[str, Any], bare: Callable[[Any], Any]) -> Any:
    return function(*_mapped(args, bare), **{key: _mapped(value, bare) for key, value in kwargs.items()})


def _mapped(value: Any, change: Callable[[Any], Any]) -> Any:
    """The value with `change` applied to each tensor in it."""
    if isinstance(value, (list, tuple)):
        return type(value)(_mapped(item, change) for item in value)
    return change(value) if isinstance(value, Node) else value

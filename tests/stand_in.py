"""A strict stand-in for CuPy. It computes with NumPy, but its arrays never mix with NumPy's.

It shows that ops reach their array module through `backend`. It is no run on a GPU.
"""

import types

import numpy as np


def _bare(value, strict=True):
    if isinstance(value, (list, tuple)):
        return type(value)(_bare(item, strict) for item in value)
    if isinstance(value, np.ndarray) and strict:
        raise TypeError("a NumPy array was passed to CuPy")
    return value.host if isinstance(value, ndarray) else value


def _wrapped(value):
    if isinstance(value, (list, tuple)):
        return type(value)(map(_wrapped, value))
    return ndarray(np.asarray(value)) if isinstance(value, (np.ndarray, np.generic)) else value


def _on_device(function, strict=True):
    def call(*args, **kwargs):
        if isinstance(function, np.ufunc) and any(isinstance(arg, list) for arg in args):
            raise TypeError("CuPy's ufuncs take no lists")
        return _wrapped(function(*_bare(args, strict), **{k: _bare(v, strict) for k, v in kwargs.items()}))

    return call


class ndarray:
    __array_ufunc__ = None
    __hash__ = None

    def __init__(self, host):
        vars(self)["host"] = host

    def __array__(self, *args, **kwargs):
        raise TypeError("implicit conversion to a NumPy array is not allowed")

    def __getattr__(self, name):
        if name.startswith("__") or name == "data":
            raise AttributeError(name)
        value = getattr(self.host, name)
        return _on_device(value) if callable(value) else _wrapped(value)

    def __setattr__(self, name, value):
        setattr(self.host, name, _bare(value))

    def __iter__(self):
        return (self[i] for i in range(len(self)))


_BINARY = ["add", "sub", "mul", "truediv", "pow", "matmul", "and", "or"]
_OTHERS = [
    "lt",
    "le",
    "gt",
    "ge",
    "eq",
    "ne",
    "neg",
    "abs",
    "invert",
    "len",
    "bool",
    "float",
    "int",
    "getitem",
    "setitem",
]
for _name in [*_OTHERS, *(prefix + name for name in _BINARY for prefix in ("", "r", "i"))]:
    setattr(ndarray, f"__{_name}__", _on_device(getattr(np.ndarray, f"__{_name}__")))


class _Module(types.ModuleType):
    def __getattr__(self, name):
        if name.startswith("__") or name == "errstate":
            raise AttributeError(name)
        function = _on_device(getattr(np, name), strict=name not in ("array", "asarray"))
        if name == "add":
            function.at = _on_device(np.add.at)
        return function


def make(devices=1):
    cupy, space = _Module("cupy"), types.SimpleNamespace
    cupy.ndarray, cupy.asnumpy = ndarray, lambda array: array.host.copy()
    cupy.cuda = space(runtime=space(getDeviceCount=lambda: devices))
    cupy.lib = space(stride_tricks=space(as_strided=_on_device(np.lib.stride_tricks.as_strided)))
    cupy.random = space(
        default_rng=lambda seed: space(integers=_on_device(np.random.default_rng(seed).integers))
    )
    return cupy

"""A strict stand-in for CuPy 14. It computes with NumPy and g++, and is no run on a GPU.

It differs from NumPy where CuPy does:

- Its arrays never mix with NumPy's, and its ufuncs take no lists.
- An array of indices that is out of bounds wraps around.
- Reductions give 0-d arrays, and element-wise results lie in C order whatever the inputs' order.
- `add.at` adds in another order at every call, and `empty` is full of NaN.
- It has only the functions and methods listed here, which `test_gpu.py` finds in the real one.

`cupy.counts` has the times that the host would have waited for the GPU, and the bytes sent there.
"""

import collections
import operator
import types

import numpy as np
import scipy.special

from tests.hardware import host_kernels

FUNCTIONS = [
    "abs",
    "add",
    "arange",
    "arctan",
    "array",
    "asarray",
    "ascontiguousarray",
    "bitwise_and",
    "bitwise_or",
    "broadcast_to",
    "clip",
    "concatenate",
    "copyto",
    "cos",
    "cosh",
    "einsum",
    "empty",
    "empty_like",
    "equal",
    "exp",
    "expand_dims",
    "expm1",
    "flip",
    "fmin",
    "greater",
    "greater_equal",
    "isfinite",
    "isnan",
    "ix_",
    "less",
    "less_equal",
    "log",
    "log1p",
    "logaddexp",
    "matmul",
    "maximum",
    "minimum",
    "moveaxis",
    "multiply",
    "not_equal",
    "ones",
    "ones_like",
    "pad",
    "sign",
    "sin",
    "sinh",
    "sqrt",
    "square",
    "stack",
    "subtract",
    "tan",
    "tanh",
    "tile",
    "where",
    "zeros",
    "zeros_like",
]
MEMBERS = [
    "T",
    "all",
    "any",
    "argmax",
    "argmin",
    "astype",
    "clip",
    "copy",
    "cumsum",
    "dtype",
    "itemsize",
    "max",
    "min",
    "nbytes",
    "ndim",
    "prod",
    "ravel",
    "reshape",
    "shape",
    "size",
    "squeeze",
    "strides",
    "sum",
    "swapaxes",
    "take",
    "transpose",
    "view",
]

counts = collections.Counter()
_chance = np.random.default_rng(0)


def _bare(value, strict=True):
    if isinstance(value, (list, tuple)):
        return type(value)(_bare(item, strict) for item in value)
    if isinstance(value, np.ndarray) and strict:
        raise TypeError("a NumPy array was passed to CuPy")
    return value.host if isinstance(value, ndarray) else value


def _wrapped(value, inputs=()):
    if isinstance(value, (list, tuple)):
        return type(value)(_wrapped(item, inputs) for item in value)
    if not isinstance(value, (np.ndarray, np.generic)):
        return value
    sources = [array for array in inputs if isinstance(array, ndarray)]
    if same := [array for array in sources if array.host is value]:
        return same[0]
    owners = (a if a.base is None else a.base for a in sources if np.may_share_memory(a.host, value))
    return ndarray(np.asarray(value), next(owners, None))


def _on_device(function, elementwise=False):
    def call(*args, **kwargs):
        if elementwise and any(isinstance(arg, (list, tuple)) for arg in args):
            raise TypeError("CuPy's ufuncs take no lists")
        with np.errstate(all="ignore"):  # a GPU never warns
            result = function(*_bare(args), **{key: _bare(value) for key, value in kwargs.items()})
        result = _wrapped(result, (*args, *kwargs.values()))
        if (
            elementwise
            and isinstance(result, ndarray)
            and not any(result is a for a in (*args, *kwargs.values()))
        ):
            return ndarray(np.asarray(result.host, order="C"))
        return result

    return call


def _waiting(function):
    def call(array, *args, **kwargs):
        counts["waits"] += 1
        return function(array.host, *args, **kwargs)

    return call


def _wrapped_around(array, index):
    parts = list(_bare(index if isinstance(index, tuple) else (index,)))

    def axes(part):
        return (
            part.ndim
            if getattr(part, "dtype", None) == np.bool_
            else int(part is not None and part is not ...)
        )

    axis, spare = 0, array.ndim - sum(map(axes, parts))
    for i, part in enumerate(parts):
        if isinstance(part, np.ndarray) and part.dtype == bool:
            counts["waits"] += 1  # the result's size depends on the mask
        elif isinstance(part, np.ndarray):
            parts[i] = part.astype(np.int64) % max(array.shape[axis], 1)
        axis += spare if part is ... else axes(part)
    return tuple(parts)


class ndarray:
    __array_ufunc__ = None
    __hash__ = None

    def __init__(self, host, base=None):
        self.host, self.base = host, base

    def __array__(self, *args, **kwargs):
        raise TypeError("implicit conversion to a NumPy array is not allowed")

    def __getattr__(self, name):
        if name not in MEMBERS:
            raise AttributeError(f"the stand-in's arrays have no {name}")
        return _wrapped(getattr(self.host, name), [self])

    @property
    def flags(self):
        flags = self.host.flags  # of which CuPy has no "writeable"
        return types.SimpleNamespace(c_contiguous=flags.c_contiguous, f_contiguous=flags.f_contiguous)

    def __getitem__(self, index):
        index = _wrapped_around(self.host, index)
        basic = not any(part is ... or isinstance(part, np.ndarray) for part in index)
        return _wrapped(self.host[(*index, ...) if basic else index], [self])  # even one element is a view

    def __setitem__(self, index, value):
        self.host[_wrapped_around(self.host, index)] = _bare(value)

    def take(self, indices):
        return ndarray(self.host.take(_bare(indices), mode="wrap"))

    def __len__(self):
        return len(self.host)

    def __iter__(self):
        return (self[i] for i in range(len(self)))

    item, tolist, get = _waiting(np.ndarray.item), _waiting(np.ndarray.tolist), _waiting(np.ndarray.copy)
    __bool__, __float__, __int__ = _waiting(bool), _waiting(float), _waiting(int)


for _name in ["lt", "le", "gt", "ge", "eq", "ne", "neg", "abs", "invert"] + [
    prefix + name
    for name in ("add", "sub", "mul", "truediv", "pow", "matmul", "and", "or")
    for prefix in ("", "r", "i")
]:
    setattr(ndarray, f"__{_name}__", _on_device(getattr(np.ndarray, f"__{_name}__"), elementwise=True))


for _name in set(MEMBERS) - set(vars(ndarray)):
    if callable(getattr(np.ndarray, _name)):
        setattr(ndarray, _name, _on_device(getattr(np.ndarray, _name)))


def _uploading(function):
    def call(value, *args, **kwargs):
        if isinstance(value, ndarray):
            return _on_device(function)(value, *args, **kwargs)
        array = np.array(_bare(value, strict=False), *args, **kwargs)
        counts["bytes sent"] += array.nbytes
        return ndarray(array)

    return call


def _poisoned(function):
    def call(*args, **kwargs):
        array = _on_device(function)(*args, **kwargs)
        array.host.fill(np.nan if array.dtype.kind == "f" else 99)
        return array

    return call


def _add_at(out, index, values):
    places = np.arange(out.size).reshape(out.shape)[_wrapped_around(out.host, index)]
    order = _chance.permutation(places.size)
    values = np.broadcast_to(_bare(values), places.shape).ravel()[order]
    np.add.at(out.host, np.unravel_index(places.ravel()[order], out.shape), values)


def _sliding_window_view(array, *args, **kwargs):
    counts["waits"] += 1
    return _on_device(np.lib.stride_tricks.sliding_window_view)(array, *args, **kwargs)


def _generator(seed):
    """Without `normal`, `permutation`, `shuffle`, `choice` or a state that can be saved."""
    rng = np.random.default_rng(seed)
    return types.SimpleNamespace(integers=_on_device(rng.integers), random=_on_device(rng.random))


def special():
    """What we use of `cupyx.scipy.special`."""
    return types.SimpleNamespace(erfc=_on_device(scipy.special.erfc, elementwise=True))


def make(devices=1, version="14.2.0", free_bytes=1 << 34, pooled_bytes=0):
    """A new module, to be put in `sys.modules["cupy"]`."""
    cupy, space = types.ModuleType("cupy"), types.SimpleNamespace
    counts.clear()
    for name in FUNCTIONS:
        function = getattr(np, name)
        setattr(cupy, name, _on_device(function, isinstance(function, np.ufunc) or name in ("where", "clip")))
    cupy.array, cupy.asarray = _uploading(np.array), _uploading(np.asarray)
    cupy.empty, cupy.empty_like, cupy.add.at = _poisoned(np.empty), _poisoned(np.empty_like), _add_at
    cupy.ndarray, cupy.asnumpy, cupy.__version__ = ndarray, operator.methodcaller("get"), version
    cupy.counts, cupy.current, cupy.threads_run_backwards = counts, 0, False

    def device(number=None):
        number = cupy.current if number is None else number
        assert 0 <= number < devices
        return space(id=number, mem_info=(free_bytes, 1 << 34), use=lambda: setattr(cupy, "current", number))

    def raw_kernel(source, name, options):
        def launch(grid, block, arguments):
            counts[name] += 1
            host_kernels.run(source, name, options, grid, block, _bare(arguments), cupy.threads_run_backwards)

        return launch

    card = {"name": b"Stand-in", "totalGlobalMem": 1 << 34}
    runtime = space(getDeviceCount=lambda: devices, getDeviceProperties=lambda number: card)
    cupy.cuda, cupy.RawKernel = space(runtime=runtime, Device=device), raw_kernel
    cupy.get_default_memory_pool = lambda: space(free_bytes=lambda: pooled_bytes)
    tricks = space(
        as_strided=_on_device(np.lib.stride_tricks.as_strided), sliding_window_view=_sliding_window_view
    )
    cupy.lib, cupy.random = space(stride_tricks=tricks), space(default_rng=_generator)
    return cupy

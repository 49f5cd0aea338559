"""Tensor: an array that remembers the op that made it, with the primitives behind its operators."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from minigrad import backend
from minigrad.backend import Array, xp
from minigrad.core import edits, interop
from minigrad.core.modes import modes

Axis: TypeAlias = int | Sequence[int] | None
_NUMBERS = (int, float, np.generic)


class Tensor:
    """An array in a graph. `Tensor(array)` wraps the array itself; `tensor(array)` copies it.

    `data` is the bare array, and `grad` the gradient that `backward` has summed up. `op` names the
    op that made this tensor from its `parents`; a leaf has neither.
    """

    grad: Tensor | None = None
    parents: tuple[Tensor, ...] = ()
    _op: str | None = None
    _rules: Any = None
    _tick = 0
    _requires_grad = _retains_grad = False

    def __init__(self, data: Any, requires_grad: bool = False) -> None:
        self.data: Array = data if type(data) is np.ndarray else _as_array(data)
        if requires_grad:
            self.requires_grad = True

    # The graph

    @property
    def op(self) -> str | None:
        return self._op and self._op.strip("_")

    @property
    def requires_grad(self) -> bool:
        return self._requires_grad

    @requires_grad.setter
    def requires_grad(self, value: bool) -> None:
        if value and self.dtype.kind != "f":
            raise TypeError(f"only floats have gradients, not {self.dtype}: write 3.0 for 3, or pass a dtype")
        self._requires_grad = bool(value)

    def backward(
        self, grad: Any = None, retain_graph: bool | None = None, create_graph: bool = False
    ) -> None:
        """Add this tensor's gradient to each leaf's `.grad`, and free the graph unless told not to."""
        backward(self, grad, retain_graph, create_graph)

    def retain_grad(self) -> Tensor:
        """Have `backward` fill in `.grad` here too, although this is no leaf."""
        self._retains_grad = True
        return self

    def detach(self) -> Tensor:
        """The same memory, outside the graph."""
        return Tensor(self.data)

    # The array

    @property
    def shape(self) -> tuple[int, ...]:
        return self.data.shape

    @property
    def ndim(self) -> int:
        return self.data.ndim

    @property
    def size(self) -> int:
        return self.data.size

    @property
    def dtype(self) -> np.dtype[Any]:
        return self.data.dtype

    @property
    def device(self) -> str:
        return backend.device_of(self.data)

    def numpy(self) -> Array:
        """A copy of the values, in NumPy."""
        return backend.to_host(self.data).copy()

    def item(self) -> Any:
        return self.data.item()

    def tolist(self) -> Any:
        return self.data.tolist()

    def to(self, device: str) -> Tensor:
        if device == self.device:
            return self
        return record(backend.to_device(self.data, device), [self], [lambda grad, y: grad.to(self.device)])

    def astype(self, dtype: Any) -> Tensor:
        if self.dtype == dtype:
            return self
        return record(self.data.astype(dtype), [self], [lambda grad, y: grad])  # the engine casts it back

    def __repr__(self) -> str:
        notes = [np.array2string(self.numpy(), separator=", ", prefix="tensor(")]
        if self.dtype != np.float32:
            notes.append(f"dtype={self.dtype}")
        if self.device != "cpu":
            notes.append(f"device={self.device!r}")
        if self.op:
            notes.append(f"op={self.op}")
        elif self.requires_grad:
            notes.append("requires_grad=True")
        return f"tensor({', '.join(notes)})"

    def __format__(self, spec: str) -> str:
        return format(self.item(), spec) if spec else str(self)

    def __len__(self) -> int:
        return len(self.data)

    def __iter__(self) -> Iterator[Tensor]:
        return (self[i] for i in range(len(self)))

    def __bool__(self) -> bool:
        return bool(self.data)

    def __float__(self) -> float:
        return float(self.item())

    def __int__(self) -> int:
        return int(self.item())

    def __index__(self) -> int:
        return operator.index(backend.to_host(self.data))

    # Arithmetic

    def __add__(self, other: Any) -> Tensor:
        a, b = operands(self, other)
        return record(a.data + b.data, [a, b], [lambda grad, y: grad, lambda grad, y: grad])

    def __sub__(self, other: Any) -> Tensor:
        a, b = operands(self, other)
        return record(a.data - b.data, [a, b], [lambda grad, y: grad, lambda grad, y: -grad])

    def __mul__(self, other: Any) -> Tensor:
        a, b = operands(self, other)
        return record(a.data * b.data, [a, b], [lambda grad, y: grad * b, lambda grad, y: grad * a])

    def __truediv__(self, other: Any) -> Tensor:
        a, b = operands(floating(self, other), other)
        return record(a.data / b.data, [a, b], [lambda grad, y: grad / b, lambda grad, y: -grad * y / b])

    def __neg__(self) -> Tensor:
        return record(-self.data, [self], [lambda grad, y: -grad])

    def __pow__(self, other: Any) -> Tensor:
        """y = aᵇ, so dy/da = b·aᵇ⁻¹ and dy/db = y·ln a.

        The masks add 1 just where these would be 0·∞, and the right answer is 0.
        """
        a, b = operands(self, other)

        def base_rule(grad: Tensor, y: Tensor) -> Tensor:
            constant = (a == 0) & (b == 0) if b.requires_grad else b == 0
            return grad * b * a ** (b - 1 + constant)

        return record(a.data**b.data, [a, b], [base_rule, lambda grad, y: grad * y * (a + (a == 0)).log()])

    def __matmul__(self, other: Any) -> Tensor:
        """Y = A·B, so dA = dY·Bᵀ and dB = Aᵀ·dY. A vector stands in as a matrix of one row or column."""
        a, b = operands(self, other)
        if not a.ndim or not b.ndim or a.shape[-1] != b.shape[max(b.ndim - 2, 0)]:
            raise ValueError(
                f"matmul: shapes {a.shape} and {b.shape} do not line up as (…, n, k) @ (…, k, m)"
            )
        if b.ndim == 1:
            return (a @ b[:, None])[..., 0]
        if a.ndim == 1:
            return (a[None] @ b)[..., 0, :]
        return record(
            a.data @ b.data,
            [a, b],
            [lambda grad, y: grad @ b.swapaxes(-1, -2), lambda grad, y: a.swapaxes(-1, -2) @ grad],
        )

    __radd__, __rmul__ = __add__, __mul__

    def __rsub__(self, other: Any) -> Tensor:
        return operands(self, other)[1] - self

    def __rtruediv__(self, other: Any) -> Tensor:
        return operands(self, other)[1] / self

    def __rpow__(self, other: Any) -> Tensor:
        return operands(self, other)[1] ** self

    def __rmatmul__(self, other: Any) -> Tensor:
        return operands(self, other)[1] @ self

    def __pos__(self) -> Tensor:
        return self

    # In place. Where the result has a graph it is a new tensor, so `loss += penalty` is safe.

    def __iadd__(self, other: Any) -> Tensor:
        return self._become(self + other)

    def __isub__(self, other: Any) -> Tensor:
        return self._become(self - other)

    def __imul__(self, other: Any) -> Tensor:
        return self._become(self * other)

    def __itruediv__(self, other: Any) -> Tensor:
        return self._become(self / other)

    def _become(self, result: Tensor) -> Tensor:
        if result.requires_grad and not (self.requires_grad and self._op is None):
            return result
        if result.shape != self.shape or result.dtype.kind != self.dtype.kind:
            return result
        self[...] = result
        return self

    def __setitem__(self, index: Any, value: Any) -> None:
        value = operands(self, value)[1]
        if modes.recording and (self.requires_grad or value.requires_grad):
            raise RuntimeError(
                "a tensor in a graph cannot be edited in place: do it under no_grad(), "
                "or make a new tensor, as with x = x + 1 or where()"
            )
        self.data[_bare_index(index, self)] = value.data
        edits.note_edit(self.data)

    # Comparisons give masks, which have no gradient.

    def _mask(self, other: Any, name: str) -> Tensor:
        a, b = operands(self, other)
        return Tensor(getattr(xp(a), name)(a.data, b.data))

    def __lt__(self, other: Any) -> Tensor:
        return self._mask(other, "less")

    def __le__(self, other: Any) -> Tensor:
        return self._mask(other, "less_equal")

    def __gt__(self, other: Any) -> Tensor:
        return self._mask(other, "greater")

    def __ge__(self, other: Any) -> Tensor:
        return self._mask(other, "greater_equal")

    def __eq__(self, other: Any) -> Tensor:  # type: ignore[override]
        return NotImplemented if other is None else self._mask(other, "equal")

    def __ne__(self, other: Any) -> Tensor:  # type: ignore[override]
        return NotImplemented if other is None else self._mask(other, "not_equal")

    def __and__(self, other: Any) -> Tensor:
        return self._mask(other, "bitwise_and")

    def __or__(self, other: Any) -> Tensor:
        return self._mask(other, "bitwise_or")

    def __invert__(self) -> Tensor:
        return Tensor(~self.data)

    __hash__ = object.__hash__

    # Shapes and sums. These come in pairs, each the gradient of the other.

    def reshape(self, *shape: Any) -> Tensor:
        return record(self.data.reshape(*shape), [self], [lambda grad, y: grad.reshape(self.shape)])

    def transpose(self, *axes: Any) -> Tensor:
        """Put the axes in the given order, as NumPy does. With no order, reverse them."""
        given = axes[0] if len(axes) == 1 and not isinstance(axes[0], _NUMBERS) else axes
        order = normalize_axis_tuple(given, self.ndim) if given else tuple(range(self.ndim))[::-1]
        if len(order) != self.ndim:
            raise ValueError(f"transpose: {given} must list all {self.ndim} axes; swapaxes() swaps two")
        undo = [order.index(axis) for axis in range(self.ndim)]
        return record(self.data.transpose(order), [self], [lambda grad, y: grad.transpose(undo)])

    def swapaxes(self, first: int, second: int) -> Tensor:
        value = self.data.swapaxes(first, second)
        return record(value, [self], [lambda grad, y: grad.swapaxes(first, second)])

    def broadcast_to(self, shape: Sequence[int]) -> Tensor:
        return record(xp(self).broadcast_to(self.data, shape), [self], [lambda grad, y: grad])

    def sum(self, axis: Axis = None, keepdims: bool = False) -> Tensor:
        axes = axes_of(self, axis)
        kept = [1 if i in axes else size for i, size in enumerate(self.shape)]
        value = self.data.sum(axes, keepdims=keepdims)
        return record(value, [self], [lambda grad, y: grad.reshape(kept).broadcast_to(self.shape)])

    def __getitem__(self, index: Any) -> Tensor:
        index = _bare_index(index, self)
        return record(self.data[index], [self], [lambda grad, y: scatter(grad, index, self.shape)])

    # Built from the primitives above

    @property
    def T(self) -> Tensor:
        return self.transpose()

    def flatten(self) -> Tensor:
        return self.reshape(-1)

    ravel = flatten

    def squeeze(self, axis: Axis = None) -> Tensor:
        return self.reshape(self.data.squeeze(None if axis is None else axes_of(self, axis)).shape)

    def mean(self, axis: Axis = None, keepdims: bool = False) -> Tensor:
        return floating(self).sum(axis, keepdims) / math.prod(self.shape[i] for i in axes_of(self, axis))

    def argmax(self, axis: int | None = None, keepdims: Any = False) -> Tensor:
        return Tensor(self.data.argmax(axis, keepdims=keepdims))

    def argmin(self, axis: int | None = None, keepdims: Any = False) -> Tensor:
        return Tensor(self.data.argmin(axis, keepdims=keepdims))

    def all(self, axis: Any = None) -> Tensor:
        return Tensor(self.data.all(axis))

    def any(self, axis: Any = None) -> Tensor:
        return Tensor(self.data.any(axis))

    # The ops of these names, from ops/, as methods

    max, min, prod, cumsum = map(interop.method, ["max", "min", "prod", "cumsum"])
    var, std, clip, abs = map(interop.method, ["var", "std", "clip", "abs"])
    exp, log, sqrt, sin, cos = map(interop.method, ["exp", "log", "sqrt", "sin", "cos"])
    tanh, sigmoid, relu = map(interop.method, ["tanh", "sigmoid", "relu"])
    __abs__ = abs

    # NumPy's own functions

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        if self.requires_grad and modes.recording:
            raise TypeError(
                "turning this tensor into an array would drop its graph: use .numpy() or .detach()"
            )
        return np.array(backend.to_host(self.data), dtype=dtype, copy=copy)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *args: Any, **kwargs: Any) -> Any:
        return interop.call(ufunc if method == "__call__" else getattr(ufunc, method), args, kwargs, Tensor)

    def __array_function__(self, function: Callable[..., Any], types: Any, args: Any, kwargs: Any) -> Any:
        return interop.call(function, args, kwargs, Tensor)


def tensor(data: Any, requires_grad: bool = False, dtype: Any = None, device: str | None = None) -> Tensor:
    """A new leaf with a copy of `data`. Arrays keep their dtype, and Python floats become float32."""
    array = _as_array(data.data if isinstance(data, Tensor) else data, dtype).copy()
    if array.dtype.kind not in "biuf":
        raise TypeError(f"tensor: needs real numbers, not {array.dtype}")
    return Tensor(backend.to_device(array, device) if device else array, requires_grad)


def as_tensor(value: Any) -> Tensor:
    return value if isinstance(value, Tensor) else tensor(value)


def floating(x: Any, other: Any = None) -> Tensor:
    """`x` as a tensor of floats. Integers become float32, or the floats that `other` holds."""
    x = as_tensor(x)
    if x.data.dtype.kind == "f":
        return x
    return x.astype(other.dtype if isinstance(other, Tensor) and other.dtype.kind == "f" else np.float32)


def operands(a: Any, b: Any) -> tuple[Tensor, Tensor]:
    """Two values as tensors on one device, in dtypes that keep float32 as float32.

    A number or a bare array takes the dtype of the float tensor beside it, and so does a tensor of
    integers. Only a float64 *tensor* can make a result float64.
    """
    if not isinstance(a, Tensor):
        return operands(b, a)[::-1] if isinstance(b, Tensor) else operands(tensor(a), b)
    dtype = a.data.dtype
    if isinstance(b, Tensor):
        if b.data.dtype is dtype and type(a.data) is type(b.data):
            return a, b
    else:
        if type(b) in (int, float) and (dtype.kind == "f" or (dtype == np.int64 and type(b) is int)):
            return a, Tensor(xp(a).array(b, dtype))
        if np.iscomplexobj(b) or b is None:
            raise TypeError(f"a tensor works with real numbers, not with {b!r}")
        b = tensor(b, dtype=dtype if dtype.kind == "f" else None, device=a.device)
    check_devices(a, b)
    if (dtype.kind == "f") != (b.data.dtype.kind == "f"):
        return floating(a, b), floating(b, a)
    return a, b


def check_devices(a: Tensor, b: Tensor) -> None:
    if type(a.data) is not type(b.data):
        raise ValueError(f"one tensor is on {a.device} and another on {b.device}: move one with .to()")


def axes_of(x: Tensor, axis: Axis) -> tuple[int, ...]:
    """The axes that a reduction runs over, counted from the front."""
    return tuple(range(x.ndim)) if axis is None else normalize_axis_tuple(axis, x.ndim)


def scatter(values: Tensor, index: tuple[Any, ...], shape: Sequence[int]) -> Tensor:
    """Zeros with `values` added at `index`: the gradient of indexing. A repeated index adds up."""
    module = xp(values)
    out = module.zeros(shape, values.dtype)
    if any(isinstance(part, module.ndarray) for part in index):
        module.add.at(out, index, values.data)
    else:
        out[index] = values.data
    return record(out, [values], [lambda grad, y: grad[index]])


def _bare_index(index: Any, x: Tensor) -> tuple[Any, ...]:
    """An index as a tuple, with its arrays copied so that later edits cannot reach the gradient."""

    def bare(part: Any) -> Any:
        if part is None or part is ... or isinstance(part, (slice, *_NUMBERS)):
            return part
        array = tensor(part, device=x.device).data
        return array if array.size or array.dtype == bool else array.astype(np.intp)

    return tuple(map(bare, index if isinstance(index, tuple) else (index,)))


def _as_array(data: Any, dtype: Any = None) -> Array:
    array = xp(data).asarray(data, dtype=dtype)
    first = data
    while isinstance(first, (list, tuple)) and first:
        first = first[0]
    if dtype is None and array.dtype == np.float64 and not hasattr(first, "dtype"):
        return array.astype(np.float32)
    return array


from minigrad.core.engine import backward, record  # noqa: E402  (the engine needs Tensor to exist)

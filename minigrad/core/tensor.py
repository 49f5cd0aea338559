"""Tensor: an array that remembers the op that made it. Each operator and method has its formula here.

An op computes its value on bare arrays, and hands `record` one rule per input. A rule gets `grad`,
the gradient of the op's output, and `y`, that output. Most rules are `chain(grad, slope)`, which is
grad·slope, and is 0 wherever grad is 0.
"""

from __future__ import annotations

import functools
import math
import operator
import sys
from collections.abc import Callable, Iterator, Sequence
from types import EllipsisType, NoneType
from typing import Any, TypeAlias, cast

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from minigrad import backend
from minigrad.backend import Array, xp
from minigrad.core.engine import Node, note_edit, tick
from minigrad.core.forms import elementwise, fast_or_plain
from minigrad.core.in_place import augmented
from minigrad.core.interop import ForNumPy, Size
from minigrad.core.modes import modes
from minigrad.guards import habits
from minigrad.guards.graph import check_for_nan, check_rules
from minigrad.guards.ops import Op, takes_axis
from minigrad.guards.tensors import check_devices, check_edit, check_index, check_matmul

Axis: TypeAlias = int | Sequence[int] | None
Rule: TypeAlias = Callable[["Tensor", "Tensor"], Any]
# A fast form makes all its gradients in one pass: (grad, which inputs need one) -> one per input.
JointRule: TypeAlias = Callable[["Tensor", list[bool]], Sequence[Any]]
_NUMBERS = (int, float, np.generic)
_BASIC_INDEX = (slice, int, NoneType, EllipsisType, np.integer, np.bool)
_wants_gradient = operator.attrgetter("_requires_grad")


def record(
    value: Any, inputs: Sequence[Tensor], rules: Sequence[Rule] | JointRule, name: str | None = None
) -> Tensor:
    """Make the tensor that holds an op's `value`, and remember how to differentiate it.

    >>> def cube(x):
    ...     return record(x.data**3, [x], [lambda grad, y: grad * 3 * x * x])

    A rule may return the broadcast shape: the engine sums it down to its input's. The op is named
    after the calling function, unless `name` is given.
    """
    out = Tensor(value)
    if modes.anomaly:
        check_for_nan(out, inputs, name or sys._getframe(1).f_code.co_name, "value")
    if modes.recording and any(map(_wants_gradient, inputs)) and out._data.dtype.kind == "f":
        check_rules(inputs, rules)
        out.op = (name or sys._getframe(1).f_code.co_name).strip("_")
        out.parents, out._rules, out._requires_grad, out._tick = tuple(inputs), rules, True, tick()
    return out


def chain(grad: Tensor, slope: Tensor) -> Tensor:
    """The chain rule for one element at a time."""
    return grad * spared(slope, grad)


def spared(value: Tensor, factor: Tensor, axis: int | None = None, witness: Array | None = None) -> Tensor:
    """`value`, with 0 for each ∞ or NaN that meets a factor of 0, or only zeros along `axis`.

    The loss does not depend on what a mask of -∞ hides, so the gradient there is 0. But in floats 0·∞ is
    NaN, and the next sum would spread that to every weight. A small `witness` is finite only if `value` is.
    """
    is_safe = backend.surely_finite(value._data if witness is None else witness)
    return value if is_safe else _zeroed(value, factor, axis)


def _zeroed(value: Tensor, factor: Tensor, axis: int | None) -> Tensor:
    weight = factor.data if axis is None else abs(factor.data).sum(axis, keepdims=True)
    kept = Tensor((weight != 0) | xp(value).isfinite(value.data))
    return record(xp(value).where(kept.data, value.data, 0), [value], [lambda grad, y: where(kept, grad, 0)])


def counts(op: Op) -> Op:
    """Marks an op that sums or counts along an axis. It does so in float32, since float16 ends at 65,504."""

    @functools.wraps(op)
    def widened(*args: Any, **kwargs: Any) -> Any:
        if not args or getattr(args[0], "dtype", None) != np.float16:
            return op(*args, **kwargs)
        floats = [x.dtype for x in (*args, *kwargs.values()) if isinstance(x, Tensor) and x.dtype.kind == "f"]
        return op(args[0].astype(np.float32), *args[1:], **kwargs).astype(np.result_type("f2", *floats))

    return cast(Op, takes_axis(widened, sums=True))


def _masking(compare: Callable[[Array, Array], Array]) -> Callable[[Tensor, Any], Tensor]:
    """The method behind a comparison. It gives a mask, which has no gradient."""

    def method(a: Tensor, b: Any) -> Tensor:
        return NotImplemented if b is None else Tensor(compare(*(t.data for t in operands(a, b))))

    return method


@habits.refusing(habits.TENSOR_METHODS, "a tensor")
class Tensor(ForNumPy):
    """An array in a graph. `Tensor(array)` wraps the array itself; `tensor(array)` copies it.

    `data` is the bare array, and `grad` the gradient that `backward` has summed up. `op` names the
    op that made this tensor from its `parents`; a leaf has neither.

    A method that calls its tensor `x` is also a function: `minigrad.exp` is `Tensor.exp`.
    """

    grad: Tensor | None
    parents: tuple[Tensor, ...]
    _is_buffer = False

    def __init__(self, data: Any, requires_grad: bool = False) -> None:
        self._data = data if type(data) is np.ndarray else _as_array(data)
        if requires_grad:
            self.requires_grad = requires_grad

    def detach(self) -> Tensor:
        """The same memory, outside the graph."""
        return Tensor(self.data)

    # The array

    @property
    def shape(self) -> tuple[int, ...]:
        return self._data.shape

    @property
    def ndim(self) -> int:
        return self._data.ndim

    @property
    def size(self) -> int:
        return Size(self._data.size)

    @property
    def dtype(self) -> np.dtype[Any]:
        return self._data.dtype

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

    def __round__(self, digits: int | None = None) -> Any:
        return round(self.item(), digits)

    def __index__(self) -> int:
        return operator.index(backend.to_host(self.data))

    # Arithmetic

    def __add__(self, other: Any) -> Tensor:
        a, b = operands(self, other)
        return record(elementwise(operator.add, a.data, b.data), [a, b], [lambda grad, y: grad] * 2)

    def __sub__(self, other: Any) -> Tensor:
        a, b = operands(self, other)
        rules = [lambda grad, y: grad, lambda grad, y: -grad]
        return record(elementwise(operator.sub, a.data, b.data), [a, b], rules)

    def __mul__(self, other: Any) -> Tensor:
        a, b = operands(self, other)
        rules = [lambda grad, y: chain(grad, b), lambda grad, y: chain(grad, a)]
        return record(elementwise(operator.mul, a.data, b.data), [a, b], rules)

    def __truediv__(self, other: Any) -> Tensor:
        a, b = operands(floating(self, other), other)
        rules = [lambda grad, y: spared(grad / b, grad), lambda grad, y: spared(-grad * y / b, grad)]
        return record(elementwise(operator.truediv, a.data, b.data), [a, b], rules)

    def __neg__(self) -> Tensor:
        return record(-self.data, [self], [lambda grad, y: -grad])

    def __pow__(self, other: Any) -> Tensor:
        """y = aᵇ, so dy/da = b·aᵇ⁻¹ and dy/db = y·ln a.

        The masks add 1 just where these would be 0·∞, and the right answer is 0.
        """
        a, b = operands(self, other)
        if a.dtype.kind != "f" and (b < 0).any():  # CuPy would give 0
            raise ValueError("pow: integers have no negative powers; make the base a float with .astype()")

        def base_rule(grad: Tensor, y: Tensor) -> Tensor:
            constant = (a == 0) & (b == 0) if b.requires_grad else b == 0
            return chain(grad * b, a ** (b - 1 + constant))

        rules = [base_rule, lambda grad, y: chain(grad, y * (a + (a == 0)).log())]
        return record(fast_or_plain("pow", operator.pow, a.data, b.data), [a, b], rules)

    def __matmul__(self, other: Any) -> Tensor:
        """Y = A·B, so dA = dY·Bᵀ and dB = Aᵀ·dY. A vector stands in as a matrix of one row or column."""
        a, b = operands(self, other)
        check_matmul(a.shape, b.shape)
        if b.ndim == 1:
            return (a @ b[:, None])[..., 0]
        if a.ndim == 1:
            return (a[None] @ b)[..., 0, :]
        # An ∞ in A fills a row of Y, and one in B a column. So one line across those shows it.
        rules = [
            lambda grad, y: grad @ spared(b, grad, -2, witness=y.data[..., :1, :]).swapaxes(-1, -2),
            lambda grad, y: spared(a, grad, -1, witness=y.data[..., :1]).swapaxes(-1, -2) @ grad,
        ]
        return record(fast_or_plain("matmul", operator.matmul, a.data, b.data), [a, b], rules)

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

    def __setitem__(self, index: Any, value: Any) -> None:
        """An edit, which records nothing. `in_place.py` has the rule for `x += y`."""
        value = operands(self, value)[1]
        check_edit(self, value, modes.recording)
        self._data[_bare_index(index, self)] = value._data
        note_edit(self._data)

    __iadd__, __isub__ = augmented(operator.add), augmented(operator.sub)
    __imul__, __itruediv__ = augmented(operator.mul), augmented(operator.truediv)
    __ipow__, __imatmul__ = augmented(operator.pow), augmented(operator.matmul)
    __iand__, __ior__ = augmented(operator.and_), augmented(operator.or_)

    # Comparisons

    __lt__, __le__ = _masking(operator.lt), _masking(operator.le)
    __gt__, __ge__ = _masking(operator.gt), _masking(operator.ge)
    __eq__, __ne__ = _masking(operator.eq), _masking(operator.ne)  # type: ignore[assignment]
    __and__, __or__ = _masking(operator.and_), _masking(operator.or_)
    __hash__ = object.__hash__

    def __invert__(self) -> Tensor:
        return Tensor(~self.data)

    # Shapes and sums. These come in pairs, each the gradient of the other.

    def reshape(self, *shape: Any) -> Tensor:
        return record(self.data.reshape(*shape), [self], [lambda grad, y: grad.reshape(self.shape)])

    def transpose(self, *axes: Any) -> Tensor:
        """Put the axes in the given order, as NumPy does. With no order, reverse them."""
        given = axes[0] if len(axes) == 1 and not isinstance(axes[0], _NUMBERS) else axes
        order = normalize_axis_tuple(given, self.ndim) if given else tuple(range(self.ndim))[::-1]
        if len(order) != self.ndim:
            raise ValueError(f"transpose: {given} must list all {self.ndim} axes; swapaxes() swaps two")
        if len(axes) == 2 and order == (0, 1):  # PyTorch's way to swap them
            raise ValueError(
                f"transpose: the order {axes} would change nothing; swapaxes{axes} swaps two axes"
            )
        undo = [order.index(axis) for axis in range(self.ndim)]
        return record(self.data.transpose(order), [self], [lambda grad, y: grad.transpose(undo)])

    def swapaxes(x, first: int, second: int) -> Tensor:
        x = as_tensor(x)
        return record(x.data.swapaxes(first, second), [x], [lambda grad, y: grad.swapaxes(first, second)])

    def broadcast_to(x, shape: Sequence[int]) -> Tensor:
        x = as_tensor(x)
        return record(xp(x).broadcast_to(x.data, shape), [x], [lambda grad, y: grad])

    @counts
    def sum(x, axis: Axis = None, keepdims: bool = False) -> Tensor:
        x = as_tensor(x)
        axes = axes_of(x, axis)
        kept = [1 if i in axes else size for i, size in enumerate(x.shape)]
        value = fast_or_plain("sum", type(x.data).sum, x.data, axes, keepdims=keepdims)
        return record(value, [x], [lambda grad, y: grad.reshape(kept).broadcast_to(x.shape)])

    def __getitem__(self, index: Any) -> Tensor:
        index = _bare_index(index, self)
        rules = [lambda grad, y: fast_or_plain("scatter", scatter, grad, index, self._data)]
        return record(self.data[index], [self], rules)

    @property
    def T(self) -> Tensor:
        return self.transpose()

    def flatten(self) -> Tensor:
        return self.reshape(-1)

    @takes_axis
    def squeeze(x, axis: Axis = None) -> Tensor:
        x = as_tensor(x)
        return x.reshape(x.data.squeeze(None if axis is None else axes_of(x, axis)).shape)

    # Functions of one element at a time

    def exp(x) -> Tensor:
        """y = eˣ, so dy/dx = y. A masked x has y = 0, and gets 0 even from an infinite gradient."""
        x = floating(x)
        return record(elementwise(xp(x).exp, x.data), [x], [lambda grad, y: chain(spared(grad, y), y)])

    def log(x) -> Tensor:
        """y = ln x, so dy/dx = 1/x."""
        x = floating(x)
        return record(elementwise(xp(x).log, x.data), [x], [lambda grad, y: spared(grad / x, grad)])

    def sqrt(x) -> Tensor:
        """y = √x, so dy/dx = 1/2y. As in PyTorch, at x = 0 even a gradient of 0 turns into NaN."""
        x = floating(x)
        rules = [lambda grad, y: spared(grad / (2 * y), (grad != 0) | (y == 0))]
        return record(xp(x).sqrt(x.data), [x], rules)

    def sin(x) -> Tensor:
        """y = sin x, so dy/dx = cos x."""
        x = floating(x)
        return record(elementwise(xp(x).sin, x.data), [x], [lambda grad, y: chain(grad, x.cos())])

    def cos(x) -> Tensor:
        """y = cos x, so dy/dx = -sin x."""
        x = floating(x)
        return record(elementwise(xp(x).cos, x.data), [x], [lambda grad, y: chain(grad, -x.sin())])

    def tanh(x) -> Tensor:
        """y = tanh x, so dy/dx = 1 - y²."""
        x = floating(x)
        return record(elementwise(xp(x).tanh, x.data), [x], [lambda grad, y: chain(grad, 1 - y * y)])

    def sigmoid(x) -> Tensor:
        """y = 1/(1 + e⁻ˣ), so dy/dx = y·(1 - y)."""
        x = floating(x)
        with np.errstate(over="ignore"):  # 1/∞ is the right 0
            value = 1 / (1 + elementwise(xp(x).exp, -x.data))
        return record(value, [x], [lambda grad, y: chain(grad, y * (1 - y))])

    def relu(x) -> Tensor:
        """y = max(x, 0), so dy/dx is 1 above 0 and 0 elsewhere."""
        x, rules = floating(x), [lambda grad, y: where(y == 0, 0, grad)]
        return fast_or_plain("relu", lambda x: record(x.data.clip(0, np.inf), [x], rules, "relu"), x)

    def abs(x) -> Tensor:
        """y = |x|, so dy/dx = sign x, which is 0 at the kink."""
        x = as_tensor(x)
        return record(xp(x).abs(x.data), [x], [lambda grad, y: chain(grad, Tensor(xp(x).sign(x.data)))])

    __abs__ = abs

    def clip(x, min: Any = None, max: Any = None) -> Tensor:
        """x held within [min, max]. dy/dx = 1 inside and on the bounds; beyond one, it gets the gradient."""
        x = as_tensor(x)
        limits = None if x.dtype.kind == "f" else np.iinfo(x.dtype)
        x, low = operands(x, getattr(limits, "min", -np.inf) if min is None else min)
        x, high = operands(x, getattr(limits, "max", np.inf) if max is None else max)
        rules = [
            lambda grad, y: where((low <= x) & (x <= high), grad, 0),
            lambda grad, y: where((x < low) & (low <= high), grad, 0),
            lambda grad, y: where((high < x) | (high < low), grad, 0),
        ]
        return record(xp(x).clip(x.data, low.data, high.data), [x, low, high], rules)

    # Reductions. They take `axis` and `keepdims` as NumPy does.

    @counts
    def mean(x, axis: Axis = None, keepdims: bool = False) -> Tensor:
        x = floating(x)
        return x.sum(axis, keepdims) / count_along(x, axis)

    @counts
    def var(x, axis: Axis = None, *, ddof: int = 0, keepdims: bool = False) -> Tensor:
        """Σ (x - mean)² / (n - ddof). As in NumPy, and unlike PyTorch, ddof is 0 by default."""
        x = floating(x)
        centred = x - x.mean(axis, keepdims=True)
        total, freedom = (centred * centred).sum(axis, keepdims), count_along(x, axis) - ddof
        return total / freedom if freedom > 0 else total * math.inf

    @counts
    def std(x, axis: Axis = None, *, ddof: int = 0, keepdims: bool = False) -> Tensor:
        """√var. Where all values are equal the gradient is 0, and not the root's 0·∞."""
        variance = floating(x).var(axis, ddof=ddof, keepdims=keepdims)
        return where(variance == 0, 0, (variance + (variance == 0)).sqrt())

    @counts
    def max(x, axis: Axis = None, keepdims: bool = False) -> Tensor:
        """The gradient goes to the largest element, and ties share it evenly."""
        x = as_tensor(x)
        return x._extreme("max", x.data.max(axes_of(x, axis), keepdims=True), axis, keepdims)

    @counts
    def min(x, axis: Axis = None, keepdims: bool = False) -> Tensor:
        """The gradient goes to the smallest element, and ties share it evenly."""
        x = as_tensor(x)
        return x._extreme("min", x.data.min(axes_of(x, axis), keepdims=True), axis, keepdims)

    def _extreme(x, op: str, best: Array, axis: Axis, keepdims: bool) -> Tensor:
        def rule(grad: Tensor, y: Tensor) -> Tensor:
            winners = (x == best) | (x != x)  # a NaN wins, although it equals nothing
            return where(winners, grad.reshape(best.shape) / winners.sum(axis, keepdims=True), 0)

        return record(best if keepdims else best.squeeze(axes_of(x, axis)), [x], [rule], op)

    @counts
    def prod(x, axis: Axis = None, keepdims: bool = False) -> Tensor:
        """Multiplies halves until no row is left. The shortcut y/x for the gradient would fail at 0."""
        x = as_tensor(x)
        axes = axes_of(x, axis)
        kept = [1 if i in axes else size for i, size in enumerate(x.shape)]
        rows = x.transpose([*axes, *(i for i in range(x.ndim) if i not in axes)])
        rows = rows.reshape(count_along(x, axes), *kept)
        product = rows[:0].sum(0) + 1
        while len(rows):
            half, odd = divmod(len(rows), 2)
            if odd:
                product = product * rows[-1]
            rows = rows[:half] * rows[half : 2 * half]
        return product if keepdims else product.squeeze(axes)

    @counts
    def cumsum(x, axis: int | None = None) -> Tensor:
        """yᵢ = Σ xⱼ over j ≤ i, so the gradient is the same sum from the other end."""
        x, axis = (as_tensor(x).flatten(), 0) if axis is None else (as_tensor(x), axis)
        backwards = (slice(None),) * axes_of(x, axis)[0] + (slice(None, None, -1),)
        return record(x.data.cumsum(axis), [x], [lambda grad, y: grad[backwards].cumsum(axis)[backwards]])

    @takes_axis
    def argmax(self, axis: int | None = None, keepdims: Any = False) -> Tensor:
        return Tensor(self.data.argmax(axis, keepdims=keepdims))

    @takes_axis
    def argmin(self, axis: int | None = None, keepdims: Any = False) -> Tensor:
        return Tensor(self.data.argmin(axis, keepdims=keepdims))

    @takes_axis
    def all(self, axis: Any = None) -> Tensor:
        return Tensor(self.data.all(axis))

    @takes_axis
    def any(self, axis: Any = None) -> Tensor:
        return Tensor(self.data.any(axis))


Node._leaf = Tensor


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
    if x._data.dtype.kind == "f":
        return x
    return x.astype(other.dtype if isinstance(other, Tensor) and other.dtype.kind == "f" else np.float32)


def operands(a: Any, b: Any) -> tuple[Tensor, Tensor]:
    """Two values as tensors on one device, in dtypes that keep float32 as float32.

    A number or a bare array takes the dtype of the float tensor beside it, and so does a tensor of
    integers. Only a float64 *tensor* can make a result float64.
    """
    if not isinstance(a, Tensor):
        return operands(b, a)[::-1] if isinstance(b, Tensor) else operands(tensor(a), b)
    dtype = a._data.dtype
    if isinstance(b, Tensor):
        if b._data.dtype is dtype and type(a._data) is type(b._data):
            return a, b
    elif type(b) in (int, float) and (dtype.kind == "f" or (dtype == np.int64 and type(b) is int)):
        return a, Tensor(xp(a).array(b, dtype))
    else:
        if np.iscomplexobj(b) or b is None:
            raise TypeError(f"a tensor works with real numbers, not with {b!r}")
        b = tensor(b, dtype=dtype if dtype.kind == "f" else None, device=a.device)
    check_devices(a, b)
    if (dtype.kind == "f") != (b._data.dtype.kind == "f"):
        return floating(a, b), floating(b, a)
    return a, b


def same_floats(*values: Any) -> list[Tensor]:
    """The values as tensors of one float dtype on one device."""
    kinds = {(type(v._data), v._data.dtype) if isinstance(v, Tensor) else None for v in values}
    if len(kinds) == 1 and None not in kinds and values[0]._data.dtype.kind == "f":
        return list(values)
    leader = next((v for v in values if isinstance(v, Tensor) and v.dtype.kind == "f"), None)
    leader = floating(values[0]) if leader is None else leader
    tensors = [operands(leader, value)[1] for value in values]
    widest = max((t.dtype for t in tensors), key=lambda dtype: dtype.itemsize)
    return [t.astype(widest) for t in tensors]


def axes_of(x: Tensor, axis: Axis) -> tuple[int, ...]:
    """The axes that a reduction runs over, counted from the front."""
    return tuple(range(x.ndim)) if axis is None else normalize_axis_tuple(axis, x.ndim)


def count_along(x: Tensor, axis: Axis) -> int:
    """How many elements a reduction turns into one."""
    return math.prod(x.shape[i] for i in axes_of(x, axis))


def where(condition: Any, a: Any, b: Any) -> Tensor:
    """`a` where the condition holds and `b` elsewhere. Each gets the gradient where it was chosen."""
    mask = tensor(condition, dtype=bool)
    if not isinstance(a, Tensor) and not isinstance(b, Tensor):
        a = tensor(a, device=mask.device)
    a, b = operands(a, b)
    mask = mask if isinstance(condition, Tensor) else mask.to(a.device)
    check_devices(a, mask)
    rules = [lambda grad, y: where(mask, grad, 0), lambda grad, y: where(mask, 0, grad)]
    return record(fast_or_plain("where", xp(a).where, mask.data, a.data, b.data), [a, b], rules)


def scatter(values: Tensor, index: tuple[Any, ...], like: Array) -> Tensor:
    """Zeros with `values` added at `index`: the gradient of indexing. A repeated index adds up."""
    module = xp(values)
    out = module.zeros_like(values.data, shape=like.shape, order="C")
    if any(isinstance(part, module.ndarray) for part in index):
        out = out.astype(np.promote_types(out.dtype, np.float32), copy=False)  # float16 cannot count
        module.add.at(out, index, values.data)
    else:
        out[index] = values.data
    return record(out.astype(values.dtype, copy=False), [values], [lambda grad, y: grad[index]])


def _bare_index(index: Any, x: Tensor) -> tuple[Any, ...]:
    """An index as a tuple, with its arrays copied so that later edits cannot reach the gradient."""
    parts = index if isinstance(index, tuple) else (index,)
    if all(isinstance(part, _BASIC_INDEX) for part in parts):
        return parts
    arrays: Any = [part if isinstance(part, _BASIC_INDEX) else tensor(part).data for part in parts]
    check_index(arrays, parts, x)
    arrays = [a.astype(np.intp) if getattr(a, "size", 1) == 0 and a.dtype != bool else a for a in arrays]
    return tuple(p if isinstance(p, _BASIC_INDEX) else backend.to_device(p, x.device) for p in arrays)


def _as_array(data: Any, dtype: Any = None) -> Array:
    first = data
    while isinstance(first, (list, tuple)) and first:
        first = first[0]
    array = data.astype(dtype) if isinstance(data, backend.StandIn) else xp(first).asarray(data, dtype=dtype)
    if dtype is None and array.dtype == np.float64 and not hasattr(first, "dtype"):
        return array.astype(np.float32)
    return array

"""Stand-ins for arrays. They hold no values, and note each step that NumPy is asked to take with them.

A stand-in has the axes of the function's input x, which it never looks into. Behind those it may have a
few more, such as the axis of the weights or of a basis. There it has a *cell* for each place: the number
of the step that gives its value. NumPy itself indexes, joins and broadcasts the cells. So what is left is
a list of steps on single numbers. Whatever would mix two elements of x raises an error.
"""

import itertools
import math
import operator
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from minigrad.backend import Array, StandIn, special

BOOL = np.dtype(bool)
_MOST_CELLS = 2048
_serial = itertools.count().__next__


class Untraceable(TypeError):
    """The function needs more than a stand-in has."""


class Step(NamedTuple):
    name: str  # a ufunc's, or "where", "clip", "astype", "input" or "number"
    dtype: Any
    args: tuple[int, ...] = ()  # earlier steps
    value: Any = None  # of a number


class Tape:
    """The steps so far, each under its number. Equal calls are one step."""

    def __init__(self, finite: bool = False) -> None:
        self.steps: list[Step] = []
        self.places: dict[Step, int] = {}
        self.calls: dict[Any, Symbol] = {}
        self.axes: tuple[int, ...] = ()  # of x
        self.finite, self.in_backward = finite, False

    def step(self, *parts: Any) -> int:
        if (step := Step(*parts)) not in self.places:
            self.places[step] = len(self.steps)
            self.steps.append(step)
        return self.places[step]

    def input(self, dtype: Any, more: tuple[int, ...], per_element: bool) -> "Symbol":
        cells = [self.step("input", dtype, (), len(self.steps)) for _ in range(math.prod(more))]
        return Symbol(self, dtype, np.array(cells, object).reshape(more), per_element)


def _remembered(method: Callable[..., "Symbol"]) -> Callable[..., "Symbol"]:
    """The same call gives the very same stand-in. So tracing again takes one look-up for each call."""

    def recall(self: "Symbol", *args: Any) -> "Symbol":
        calls, key = self.tape.calls, (method, self.serial, *map(_key, args))
        if key not in calls:
            calls[key] = method(self, *args)
        return calls[key]

    return recall


def _key(value: Any) -> Any:
    if type(value) is Symbol:
        return value.serial
    if isinstance(value, (np.ndarray, np.generic)):
        if value.size > _MOST_CELLS:
            raise Untraceable(f"it takes an array of {value.size:,} numbers")
        return value.dtype, value.shape, value.tobytes()
    if isinstance(value, (tuple, list)):
        return type(value), *map(_key, value)
    return repr(value) if isinstance(value, slice) else (type(value), value)


class Symbol(StandIn, np.lib.mixins.NDArrayOperatorsMixin):
    """Its shape is that of x if it is `per_element`, and then the shape of its `cells`."""

    base, strides = None, ()  # it shares no memory

    def __init__(self, tape: Tape, dtype: Any, cells: Array, per_element: bool) -> None:
        self.tape, self.dtype, self.cells, self.per_element = tape, dtype, cells, per_element
        self.finite, self.serial = tape.finite, _serial()

    axes = property(lambda self: self.tape.axes if self.per_element else ())
    shape = property(lambda self: self.axes + self.cells.shape)
    ndim = property(lambda self: len(self.shape))
    size = property(lambda self: math.prod(self.shape))

    def __array_ufunc__(self, ufunc: Any, method: str, *operands: Any, **options: Any) -> "Symbol":
        if method != "__call__" or options:
            raise Untraceable(f"{ufunc.__name__} edits an array, or mixes its elements")
        return self._ufunc(ufunc, *operands)

    @_remembered
    def _ufunc(self, ufunc: Any, *operands: Any) -> "Symbol":
        if ufunc.signature or ufunc.nout > 1 or ufunc is not ufunc_named(ufunc.__name__):
            raise Untraceable(f"{ufunc.__name__} is no element-wise function of NumPy or SciPy")
        kinds = [type(a) if type(a) in (int, float) else getattr(a, "dtype", BOOL) for a in operands]
        return self._apply(ufunc.__name__, operands, ufunc.resolve_dtypes((*kinds, None)))

    def __array_function__(self, function: Any, types: Any, args: Any, options: Any) -> "Symbol":
        if (method := getattr(self, f"_{function.__name__}", None)) is None:
            raise Untraceable(f"NumPy's {function.__name__} needs the values")
        return method(*args, **options)

    @_remembered
    def _apply(self, name: str, operands: Sequence[Any], dtypes: Sequence[Any]) -> "Symbol":
        """`dtypes` has one for each operand, and then the result's."""
        symbols = [self._symbol(a, dtype) for a, dtype in zip(operands, dtypes, strict=False)]
        rows, leader = np.broadcast(*[s.cells for s in symbols]), max(symbols, key=lambda s: len(s.axes))
        more = rows.shape[rows.ndim - leader.cells.ndim :] if leader.axes else rows.shape
        if math.prod(more) != rows.size or any(s.axes and s.ndim != leader.ndim for s in symbols):
            raise Untraceable(f"{name} takes an array that differs from one element of x to the next")
        cells = np.array([self.tape.step(name, dtypes[-1], row) for row in rows], object)
        return Symbol(self.tape, dtypes[-1], cells.reshape(more), leader.per_element)

    def _symbol(self, value: Any, dtype: Any) -> "Symbol":
        if isinstance(value, Symbol) and value.tape is self.tape:
            return value.astype(dtype)
        numbers = np.asarray(value, dtype)
        cells = [self.tape.step("number", dtype, (), number) for number in numbers.ravel().tolist()]
        return Symbol(self.tape, dtype, np.array(cells, object).reshape(numbers.shape), False)

    def astype(self, dtype: Any, copy: bool = True) -> "Symbol":
        if dtype is None or (dtype := np.dtype(dtype)) == self.dtype:
            return self
        if dtype.kind != "f" and self.dtype != BOOL:
            return self != 0 if dtype == BOOL else self._needs_values()
        return self._apply("astype", [self], [self.dtype, dtype])

    def copy(self) -> "Symbol":
        return self

    def _where(self, mask: Any, a: Any, b: Any) -> "Symbol":
        dtype = np.result_type(*(getattr(value, "dtype", value) for value in (a, b)))
        return self._apply("where", [mask, a, b], [BOOL, dtype, dtype, dtype])

    def _clip(self, x: Any, low: Any, high: Any) -> "Symbol":
        ends = -np.inf if low is None else low, np.inf if high is None else high
        return self._apply("clip", [x, *ends], [self.dtype] * 4)

    def clip(self, min: Any = None, max: Any = None) -> "Symbol":
        return self._clip(self, min, max)

    def _zeros_like(self, x: Any, shape: Any = None, order: str = "C") -> "Symbol":
        more = self._behind(x.shape if shape is None else shape)
        return self._holding(np.full(more, self.tape.step("number", self.dtype, (), 0), object))

    def _ones_like(self, x: Any) -> "Symbol":
        return self._zeros_like(x) + 1

    # These only move cells, or sum them.

    def _holding(self, cells: Any) -> "Symbol":
        return Symbol(self.tape, self.dtype, np.asarray(cells, object), self.per_element)

    @_remembered
    def _moved(self, move: Callable[..., Any], how: Any) -> "Symbol":
        return self._holding(move(self.cells, how))

    def _behind(self, items: Sequence[Any], first: Sequence[Any] | None = None) -> tuple[Any, ...]:
        """The part of a shape or an index that is for the cells. The rest must leave x's axes alone."""
        if tuple(items[: len(self.axes)]) != tuple(self.axes if first is None else first):
            raise Untraceable("it moves or mixes the elements of x")
        return tuple(items[len(self.axes) :])

    def _index(self, index: Any) -> tuple[Any, ...]:
        index = index if isinstance(index, tuple) else (index,)
        return index if index[0] is ... else (*self._behind(index, [slice(None)] * len(self.axes)), ...)

    def __getitem__(self, index: Any) -> "Symbol":
        return self._moved(operator.getitem, self._index(index))

    def __setitem__(self, index: Any, values: "Symbol") -> None:
        """For the gradient of indexing."""
        self.cells[self._index(index) if self.tape.in_backward else self._needs_values()] = values.cells

    def reshape(self, *shape: Any) -> "Symbol":
        return self._moved(np.reshape, self._behind(np.empty(self.shape, []).reshape(*shape).shape))

    def _broadcast_to(self, x: Any, shape: Sequence[int]) -> "Symbol":
        return self._moved(np.broadcast_to, self._behind(shape))

    def _concatenate(self, parts: Sequence[Any], axis: int) -> "Symbol":
        return self._joined(parts, *self._cell_axes([axis]))

    @_remembered
    def _joined(self, parts: Sequence[Any], axis: int) -> "Symbol":
        zeros = [self._zeros_like(part) for part in parts]  # they give a constant the axes of x
        cells = [(zero + part).cells for zero, part in zip(zeros, parts, strict=True)]
        return self._holding(np.concatenate(cells, axis))

    def _cell_axes(self, axes: Sequence[int] | None) -> tuple[int, ...]:
        if axes is None or any(axis % self.ndim < len(self.axes) for axis in axes):
            raise Untraceable("it moves or mixes the elements of x")
        return tuple(axis % self.ndim - len(self.axes) for axis in axes)

    def sum(self, axes: Any = None, keepdims: bool = False) -> "Symbol":
        """The gradient of a shared weight is a sum over x. That is left to whoever replays the steps."""
        if self.tape.in_backward and self.axes and 0 in axes:
            own = [axis - len(self.axes) for axis in axes[len(self.axes) :]]
            return Symbol(self.tape, self.dtype, self.cells, False).sum(own)
        numbers = self.astype(int) if self.dtype == BOOL else self
        return numbers._added(self._cell_axes([axes] if isinstance(axes, int) else axes), keepdims)

    @_remembered
    def _added(self, axes: tuple[int, ...], keepdims: bool) -> "Symbol":
        add = np.frompyfunc(lambda *args: self.tape.step("add", self.dtype, args), 2, 1, identity=None)
        return self._holding(add.reduce(self.cells, axes, keepdims=keepdims))

    def __len__(self) -> int:
        return self.shape[0]

    def _needs_values(self, *args: Any, **options: Any) -> Any:
        raise Untraceable("it looks at the values of x or of a weight")

    __array__ = __bool__ = __float__ = __int__ = __iter__ = item = tolist = _needs_values
    max = min = any = all = argmax = argmin = cumsum = _needs_values


def ufunc_named(name: str) -> Any:
    return getattr(np, name, None) or getattr(special(None), name, None)

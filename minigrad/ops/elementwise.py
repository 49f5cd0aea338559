"""Functions of one element at a time."""

from typing import Any

from minigrad.backend import xp
from minigrad.core.forms import elementwise
from minigrad.core.tensor import Tensor, as_tensor, chain, floating, operands, record, spared, where


def expm1(x: Tensor) -> Tensor:
    """y = eˣ - 1, exact near 0, so dy/dx = y + 1."""
    x = floating(x)
    return record(elementwise(xp(x).expm1, x.data), [x], [lambda grad, y: chain(grad, y + 1)])


def log1p(x: Tensor) -> Tensor:
    """y = ln(1 + x), exact near 0, so dy/dx = 1/(1 + x)."""
    x = floating(x)
    return record(elementwise(xp(x).log1p, x.data), [x], [lambda grad, y: spared(grad / (1 + x), grad)])


def square(x: Tensor) -> Tensor:
    """y = x², so dy/dx = 2x."""
    x = as_tensor(x)
    return record(x.data * x.data, [x], [lambda grad, y: chain(grad * 2, x)])


def tan(x: Tensor) -> Tensor:
    """y = tan x, so dy/dx = 1 + y²."""
    x = floating(x)
    return record(xp(x).tan(x.data), [x], [lambda grad, y: chain(grad, 1 + y * y)])


def arctan(x: Tensor) -> Tensor:
    """y = arctan x, so dy/dx = 1/(1 + x²)."""
    x = floating(x)
    return record(xp(x).arctan(x.data), [x], [lambda grad, y: spared(grad / (1 + x * x), grad)])


def sinh(x: Tensor) -> Tensor:
    """y = sinh x, so dy/dx = cosh x."""
    x = floating(x)
    return record(xp(x).sinh(x.data), [x], [lambda grad, y: chain(grad, cosh(x))])


def cosh(x: Tensor) -> Tensor:
    """y = cosh x, so dy/dx = sinh x."""
    x = floating(x)
    return record(xp(x).cosh(x.data), [x], [lambda grad, y: chain(grad, sinh(x))])


def sign(x: Tensor) -> Tensor:
    """y = -1, 0 or 1, so dy/dx = 0."""
    x = as_tensor(x)
    return record(xp(x).sign(x.data), [x], [lambda grad, y: Tensor(xp(x).zeros_like(x.data))])


def maximum(a: Any, b: Any) -> Tensor:
    """The larger of the two gets the gradient, and in a tie each gets half."""
    a, b = operands(a, b)
    rules = [lambda grad, y: _share(grad, a < b, a == b), lambda grad, y: _share(grad, b < a, a == b)]
    return record(xp(a).maximum(a.data, b.data), [a, b], rules)


def minimum(a: Any, b: Any) -> Tensor:
    """The smaller of the two gets the gradient, and in a tie each gets half."""
    a, b = operands(a, b)
    rules = [lambda grad, y: _share(grad, a > b, a == b), lambda grad, y: _share(grad, b > a, a == b)]
    return record(xp(a).minimum(a.data, b.data), [a, b], rules)


def _share(grad: Tensor, lost: Tensor, tied: Tensor) -> Tensor:
    return where(lost, 0, where(tied, grad / 2, grad))

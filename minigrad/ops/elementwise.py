"""Functions of one element at a time."""

import operator
from typing import Any

import numpy as np

from minigrad.backend import xp
from minigrad.core.engine import record
from minigrad.core.interop import implements
from minigrad.core.tensor import Tensor, as_tensor, check_devices, floating, operands, tensor


@implements(np.exp)
def exp(x: Tensor) -> Tensor:
    """y = eˣ, so dy/dx = y."""
    x = floating(x)
    return record(xp(x).exp(x.data), [x], [lambda grad, y: grad * y])


@implements(np.expm1)
def expm1(x: Tensor) -> Tensor:
    """y = eˣ - 1, exact near 0, so dy/dx = y + 1."""
    x = floating(x)
    return record(xp(x).expm1(x.data), [x], [lambda grad, y: grad * (y + 1)])


@implements(np.log)
def log(x: Tensor) -> Tensor:
    """y = ln x, so dy/dx = 1/x."""
    x = floating(x)
    return record(xp(x).log(x.data), [x], [lambda grad, y: grad / x])


@implements(np.log1p)
def log1p(x: Tensor) -> Tensor:
    """y = ln(1 + x), exact near 0, so dy/dx = 1/(1 + x)."""
    x = floating(x)
    return record(xp(x).log1p(x.data), [x], [lambda grad, y: grad / (1 + x)])


@implements(np.sqrt)
def sqrt(x: Tensor) -> Tensor:
    """y = √x, so dy/dx = 1/2y."""
    x = floating(x)
    return record(xp(x).sqrt(x.data), [x], [lambda grad, y: grad / (2 * y)])


@implements(np.square)
def square(x: Tensor) -> Tensor:
    """y = x², so dy/dx = 2x."""
    x = as_tensor(x)
    return record(x.data * x.data, [x], [lambda grad, y: grad * 2 * x])


@implements(np.sin)
def sin(x: Tensor) -> Tensor:
    """y = sin x, so dy/dx = cos x."""
    x = floating(x)
    return record(xp(x).sin(x.data), [x], [lambda grad, y: grad * cos(x)])


@implements(np.cos)
def cos(x: Tensor) -> Tensor:
    """y = cos x, so dy/dx = -sin x."""
    x = floating(x)
    return record(xp(x).cos(x.data), [x], [lambda grad, y: -grad * sin(x)])


@implements(np.tan)
def tan(x: Tensor) -> Tensor:
    """y = tan x, so dy/dx = 1 + y²."""
    x = floating(x)
    return record(xp(x).tan(x.data), [x], [lambda grad, y: grad * (1 + y * y)])


@implements(np.arctan)
def arctan(x: Tensor) -> Tensor:
    """y = arctan x, so dy/dx = 1/(1 + x²)."""
    x = floating(x)
    return record(xp(x).arctan(x.data), [x], [lambda grad, y: grad / (1 + x * x)])


@implements(np.sign)
def sign(x: Tensor) -> Tensor:
    """y = -1, 0 or 1, so dy/dx = 0."""
    x = as_tensor(x)
    return record(xp(x).sign(x.data), [x], [lambda grad, y: Tensor(xp(x).zeros_like(x.data))])


@implements(np.abs, np.fabs)
def abs(x: Tensor) -> Tensor:
    """y = |x|, so dy/dx = sign x, which is 0 at the kink."""
    x = as_tensor(x)
    return record(xp(x).abs(x.data), [x], [lambda grad, y: grad * sign(x.detach())])


@implements(np.where)
def where(condition: Any, a: Any, b: Any) -> Tensor:
    """`a` where the condition holds and `b` elsewhere. Each gets the gradient where it was chosen."""
    mask = tensor(condition, dtype=bool)
    if not isinstance(a, Tensor) and not isinstance(b, Tensor):
        a = tensor(a, device=mask.device)
    a, b = operands(a, b)
    mask = mask if isinstance(condition, Tensor) else mask.to(a.device)
    check_devices(a, mask)
    return record(
        xp(a).where(mask.data, a.data, b.data),
        [a, b],
        [lambda grad, y: where(mask, grad, 0), lambda grad, y: where(mask, 0, grad)],
    )


@implements(np.maximum)
def maximum(a: Any, b: Any) -> Tensor:
    """The larger of the two gets the gradient, and in a tie each gets half."""
    a, b = operands(a, b)
    rules = [lambda grad, y: _share(grad, a < b, a == b), lambda grad, y: _share(grad, b < a, a == b)]
    return record(xp(a).maximum(a.data, b.data), [a, b], rules)


@implements(np.minimum)
def minimum(a: Any, b: Any) -> Tensor:
    """The smaller of the two gets the gradient, and in a tie each gets half."""
    a, b = operands(a, b)
    rules = [lambda grad, y: _share(grad, a > b, a == b), lambda grad, y: _share(grad, b > a, a == b)]
    return record(xp(a).minimum(a.data, b.data), [a, b], rules)


def _share(grad: Tensor, lost: Tensor, tied: Tensor) -> Tensor:
    return where(lost, 0, where(tied, grad / 2, grad))


@implements(np.clip)
def clip(x: Tensor, min: Any = None, max: Any = None) -> Tensor:
    """x held within [min, max]. dy/dx = 1 inside and on the bounds; beyond one, it gets the gradient."""
    x = as_tensor(x)
    lowest, highest = (
        (-np.inf, np.inf) if x.dtype.kind == "f" else (np.iinfo(x.dtype).min, np.iinfo(x.dtype).max)
    )
    x, low = operands(x, lowest if min is None else min)
    x, high = operands(x, highest if max is None else max)
    return record(
        xp(x).minimum(xp(x).maximum(x.data, low.data), high.data),
        [x, low, high],
        [
            lambda grad, y: where((low <= x) & (x <= high), grad, 0),
            lambda grad, y: where((x < low) & (low <= high), grad, 0),
            lambda grad, y: where((high < x) | (high < low), grad, 0),
        ],
    )


def _as_numpy_function(function: Any, symbol: Any) -> None:
    """`array * tensor` reaches us as np.multiply(array, tensor)."""
    implements(function)(lambda a, b: symbol(*operands(a, b)))


_as_numpy_function(np.add, operator.add)
_as_numpy_function(np.subtract, operator.sub)
_as_numpy_function(np.multiply, operator.mul)
_as_numpy_function(np.divide, operator.truediv)
_as_numpy_function(np.power, operator.pow)
_as_numpy_function(np.matmul, operator.matmul)
_as_numpy_function(np.less, operator.lt)
_as_numpy_function(np.less_equal, operator.le)
_as_numpy_function(np.greater, operator.gt)
_as_numpy_function(np.greater_equal, operator.ge)
_as_numpy_function(np.equal, operator.eq)
_as_numpy_function(np.not_equal, operator.ne)
implements(np.negative)(operator.neg)

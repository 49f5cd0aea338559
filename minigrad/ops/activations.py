"""The fixed activations that are no methods of a tensor, and softmax."""

import math

import numpy as np

from minigrad.backend import special, surely_finite, xp
from minigrad.core.forms import elementwise, fast_or_plain
from minigrad.core.tensor import Axis, Tensor, axes_of, chain, counts, floating, record, spared, where
from minigrad.ops.elementwise import expm1

# NumPy has no erfc. With these coefficients of p, erfc z is 2/(1 + exp(z·p(z²))) to within 2e-7.
ERFC = [
    3.27530811e-07,
    -1.20963729e-05,
    1.79803095e-04,
    -1.25080009e-03,
    -3.72832157e-04,
    0.205535631,
    2.25675815,
]


def leaky_relu(x: Tensor, negative_slope: float = 0.01) -> Tensor:
    """x above 0, and negative_slope·x below."""
    return fast_or_plain("leaky_relu", lambda x: where(x > 0, x, negative_slope * x), floating(x))


def elu(x: Tensor, alpha: float = 1.0) -> Tensor:
    """x above 0, and α·(eˣ - 1) below. The clip keeps the branch not taken from overflowing."""
    return fast_or_plain("elu", lambda x: where(x > 0, x, alpha * expm1(x.clip(None, 0))), floating(x))


def softplus(x: Tensor) -> Tensor:
    """y = ln(1 + eˣ), so dy/dx = sigmoid x. It is written so that no exponent is positive."""
    return fast_or_plain("softplus", plain_softplus, floating(x))


def plain_softplus(x: Tensor) -> Tensor:
    value = x.data.clip(0, np.inf) + xp(x).log1p(xp(x).exp(-abs(x.data)))
    return record(value, [x], [lambda grad, y: chain(grad, x.sigmoid())], "softplus")


def silu(x: Tensor) -> Tensor:
    """y = x·sigmoid x."""
    return fast_or_plain("silu", lambda x: x * x.sigmoid(), floating(x))


def gelu(x: Tensor) -> Tensor:
    """y = x·Φ(x), where Φ is the standard normal distribution function. This is the exact GELU."""
    return fast_or_plain("gelu", lambda x: x * _normal_cdf(x), floating(x))


def _normal_cdf(x: Tensor) -> Tensor:
    """y = Φ(x) = erfc(-x/√2)/2, so dy/dx = exp(-x²/2)/√(2π)."""
    value = (special(x).erfc(x.data * -math.sqrt(0.5)) / 2).astype(x.dtype, copy=False)
    return record(value, [x], [lambda grad, y: chain(grad, (-0.5 * x * x).exp()) / math.sqrt(2 * math.pi)])


@counts
def softmax(x: Tensor, axis: int = -1) -> Tensor:
    """yᵢ = exp xᵢ / Σ exp x, so dyᵢ/dxⱼ = yᵢ·(δᵢⱼ - yⱼ). A row that is all -∞ gives NaN, as in PyTorch."""
    return fast_or_plain("softmax", plain_softmax, floating(x), axis=axis)


def plain_softmax(x: Tensor, axis: int) -> Tensor:
    powers = elementwise(xp(x).exp, x.data - _finite_max(x, axis).data)
    with np.errstate(invalid="ignore"):
        value = powers / powers.sum(axis, keepdims=True)

    def rule(grad: Tensor, y: Tensor) -> Tensor:
        mean = (grad * y).sum(axis, keepdims=True)
        if not surely_finite(mean.data):  # as behind a mask
            grad, y = spared(grad, y), spared(y, grad, axis)
            mean = (grad * y).sum(axis, keepdims=True)
        return y * (grad - mean)

    return record(value, [x], [rule], "softmax")


@counts
def log_softmax(x: Tensor, axis: int = -1) -> Tensor:
    """yᵢ = xᵢ - ln Σ exp x, so dyᵢ/dxⱼ = δᵢⱼ - exp yⱼ."""
    x = floating(x)
    shifted = x.data - _finite_max(x, axis).data
    with np.errstate(divide="ignore", invalid="ignore"):
        value = shifted - xp(x).log(elementwise(xp(x).exp, shifted).sum(axes_of(x, axis), keepdims=True))
    return record(value, [x], [lambda grad, y: grad - chain(grad.sum(axis, keepdims=True), y.exp())])


@counts
def logsumexp(x: Tensor, axis: Axis = None, keepdims: bool = False) -> Tensor:
    """ln Σ eˣ. Taking the largest x out first changes nothing, and keeps eˣ from overflowing."""
    x = floating(x)
    shift = _finite_max(x, axis)
    with np.errstate(divide="ignore"):  # an empty sum is 0, and -∞ is its right logarithm
        y = (x - shift).exp().sum(axis, keepdims=True).log() + shift
    return y if keepdims else y.squeeze(axis)


def _finite_max(x: Tensor, axis: Axis) -> Tensor:
    """The maximum as a constant, or 0 where it is infinite or there is none."""
    if not x.size:
        return x.detach().sum(axis, keepdims=True)
    largest = x.data.max(axes_of(x, axis), keepdims=True)
    return Tensor(xp(x).where(xp(x).isfinite(largest), largest, 0))

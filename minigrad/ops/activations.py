"""The fixed activations, and softmax."""

import numpy as np

from minigrad.backend import xp
from minigrad.core.engine import record
from minigrad.core.interop import implements
from minigrad.core.tensor import Tensor, floating
from minigrad.kernels import dense
from minigrad.ops.elementwise import clip, exp, expm1, log, where
from minigrad.ops.fast import fast
from minigrad.ops.reductions import finite_max


@implements()
def relu(x: Tensor) -> Tensor:
    """y = max(x, 0), so dy/dx is 1 above 0 and 0 elsewhere."""
    return fast("relu", dense.relu, lambda x: where(x <= 0, 0, x), [floating(x)])


def leaky_relu(x: Tensor, negative_slope: float = 0.01) -> Tensor:
    x = floating(x)
    return where(x > 0, x, negative_slope * x)


def elu(x: Tensor, alpha: float = 1.0) -> Tensor:
    """x above 0, and α·(eˣ - 1) below. The clip keeps the branch not taken from overflowing."""
    x = floating(x)
    return where(x > 0, x, alpha * expm1(clip(x, None, 0)))


@implements(np.tanh)
def tanh(x: Tensor) -> Tensor:
    """y = tanh x, so dy/dx = 1 - y²."""
    x = floating(x)
    return record(xp(x).tanh(x.data), [x], [lambda grad, y: grad * (1 - y * y)])


@implements()
def sigmoid(x: Tensor) -> Tensor:
    """y = 1/(1 + e⁻ˣ), so dy/dx = y·(1 - y). It is written so that no exponent is positive."""
    x = floating(x)
    value = xp(x).exp(xp(x).minimum(x.data, 0)) / (1 + xp(x).exp(-abs(x.data)))
    return record(value, [x], [lambda grad, y: grad * y * (1 - y)])


def softplus(x: Tensor) -> Tensor:
    """y = ln(1 + eˣ), so dy/dx = sigmoid x. It is written so that no exponent is positive."""
    x = floating(x)
    value = xp(x).maximum(x.data, 0) + xp(x).log1p(xp(x).exp(-abs(x.data)))
    return record(value, [x], [lambda grad, y: grad * sigmoid(x)])


def silu(x: Tensor) -> Tensor:
    x = floating(x)
    return x * sigmoid(x)


def softmax(x: Tensor, axis: int = -1) -> Tensor:
    """yᵢ = exp xᵢ / Σ exp x, so dyᵢ/dxⱼ = yᵢ·(δᵢⱼ - yⱼ)."""
    x = floating(x)
    powers = xp(x).exp(x.data - finite_max(x, axis).data)
    value = powers / powers.sum(axis, keepdims=True)
    return record(value, [x], [lambda grad, y: y * (grad - (grad * y).sum(axis, keepdims=True))])


def log_softmax(x: Tensor, axis: int = -1) -> Tensor:
    """yᵢ = xᵢ - ln Σ exp x, so dyᵢ/dxⱼ = δᵢⱼ - exp yⱼ."""
    x = floating(x)
    shifted = x.detach() - finite_max(x, axis)
    value = shifted - log(exp(shifted).sum(axis, keepdims=True))
    return record(value.data, [x], [lambda grad, y: grad - exp(y) * grad.sum(axis, keepdims=True)])

"""The Fourier activation of Eisenach, Wang and Liu, with its analytic gradients."""

from functools import partial
from typing import Any

import numpy as np

from minigrad.backend import like, xp
from minigrad.core.engine import record
from minigrad.core.tensor import Tensor
from minigrad.kernels import fourier as kernel
from minigrad.ops.basis import Form, learned
from minigrad.ops.elementwise import abs, clip, cos, sign, sin
from minigrad.ops.shapes import concatenate


def waves(x: Tensor, order: int, half_period: float) -> Tensor:
    """The basis 1, cos t … cos kt, sin t … sin kt at t = π·x/L, on a new last axis."""
    angles = x[..., None] * (np.pi / half_period * np.arange(order + 1))
    return concatenate([cos(angles), sin(angles[..., 1:])], axis=-1)


def series(x: Tensor, coefficients: Tensor, half_period: float) -> Tensor:
    """With t = π·x/L, and i running from 1 to k:

    M(x)   = a₀ + Σ aᵢ·cos it + bᵢ·sin it
    ∂M/∂x  = (π/L)·Σ i·(bᵢ·cos it - aᵢ·sin it)
    ∂M/∂a₀ = 1,   ∂M/∂aᵢ = cos it,   ∂M/∂bᵢ = sin it
    """
    k = coefficients.shape[-1] // 2
    rates = np.pi / half_period * np.arange(1, k + 1)  # i·π/L
    a0, a, b = coefficients[..., 0], coefficients[..., 1 : k + 1], coefficients[..., k + 1 :]
    angles = x.data[..., None] * like(rates, x)
    value = a0.data + (a.data * xp(x).cos(angles) + b.data * xp(x).sin(angles)).sum(-1)

    def input_rule(grad: Tensor, y: Tensor) -> Tensor:
        angles = x[..., None] * rates
        return grad * (rates * (b * cos(angles) - a * sin(angles))).sum(-1)

    def coefficient_rule(grad: Tensor, y: Tensor) -> Tensor:
        return grad[..., None] * waves(x, k, half_period)

    return record(value, [x, coefficients], [input_rule, coefficient_rule], "fourier_series")


def plain_fourier(
    x: Tensor, coefficients: Tensor, half_period: float, edge: float, smoothing: float
) -> Tensor:
    """M inside ±edge and constant beyond. Smoothing blends the two over a width of 2·smoothing."""
    inner = series(clip(x, -edge - smoothing, edge + smoothing), coefficients, half_period)
    if not smoothing:
        return inner
    share = clip((edge + smoothing - abs(x)) / (2 * smoothing), 0, 1)  # the paper's λ
    return share * inner + (1 - share) * series(edge * sign(x.detach()), coefficients, half_period)


def fourier(
    x: Tensor,
    coefficients: Tensor,
    half_period: float = 4.0,
    tail: float = 1.0,
    smoothing: float = 0.0,
    *,
    scale: Any = None,
) -> Tensor:
    """The paper's NPF(L, T): a Fourier series with half period L that is constant beyond ±(L - T).

    Coefficients are (*units, 2k + 1), in the order a₀, a₁ … aₖ, b₁ … bₖ. `smoothing` is the ε of
    NPF_ε. With a constant `scale` s for each unit, the result is f(s·x)/s.
    """
    shape = np.shape(coefficients)
    if not shape or shape[-1] < 3 or shape[-1] % 2 == 0:
        raise ValueError(f"fourier: coefficients must be (*units, 2*order + 1) with order >= 1, not {shape}")
    return learned(fourier_form(half_period, tail, smoothing), x, coefficients, scale)


def fourier_form(half_period: float, tail: float, smoothing: float) -> Form:
    if not 0 <= tail < half_period < np.inf:
        raise ValueError(f"fourier: needs 0 <= tail < half_period, not {tail} and {half_period}")
    if not 0 <= smoothing < half_period - tail:
        raise ValueError(f"fourier: needs 0 <= smoothing < half_period - tail, not smoothing={smoothing}")
    half_period, edge, smoothing = float(half_period), float(half_period - tail), float(smoothing)
    plain = partial(plain_fourier, half_period=half_period, edge=edge, smoothing=smoothing)
    if smoothing:
        return Form("fourier", plain, lambda dtype: kernel.SmoothedFourier(half_period, edge, smoothing))
    return Form("fourier", plain, lambda dtype: kernel.Fourier(half_period, edge))

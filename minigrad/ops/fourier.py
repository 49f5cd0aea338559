"""The Fourier activation of Eisenach, Wang and Liu, with its analytic gradients.

This is the plain form, which runs under `plain_ops()`. Otherwise `kernels/fourier.py` computes the same,
faster.
"""

from typing import Any

import numpy as np

from minigrad.backend import xp
from minigrad.core.modes import no_grad
from minigrad.core.tensor import Tensor, record, spared, where
from minigrad.guards.ops import check_fourier
from minigrad.ops.elementwise import sign
from minigrad.ops.learned import Formula, learned


def waves(x: Tensor, order: int, half_period: float) -> Tensor:
    """The basis 1, cos t … cos kt, sin t … sin kt at t = π·x/L, on a new last axis."""
    angles = x.detach()[..., None] * (np.pi / half_period * np.arange(order + 1))
    value = xp(x).concatenate([angles.cos().data, angles[..., 1:].sin().data], axis=-1)
    # Σ grad·waves is a series whose coefficients are `grad`, so the series' rule gives its slope.
    return record(value, [x], [lambda grad, y: input_rule(1, x, grad, order, half_period)])


def series(x: Tensor, coefficients: Tensor, half_period: float) -> Tensor:
    """M(x) = a₀ + Σ aᵢ·cos it + bᵢ·sin it, with t = π·x/L and i running from 1 to k."""
    order = coefficients.shape[-1] // 2
    with no_grad():  # the gradients are the two rules below
        value = (coefficients * waves(x, order, half_period)).sum(-1)
    rules = [
        lambda grad, y: input_rule(grad, spared(x, grad), coefficients, order, half_period),
        lambda grad, y: coefficient_rule(grad, spared(x, grad), order, half_period),
    ]
    return record(value.data, [x, coefficients], rules, "fourier_series")


def input_rule(grad: Tensor | int, x: Tensor, coefficients: Tensor, order: int, half_period: float) -> Tensor:
    """∂M/∂x = (π/L)·Σ i·(bᵢ·cos it - aᵢ·sin it)"""
    a, b = coefficients[..., 1 : order + 1], coefficients[..., order + 1 :]
    rates = np.pi / half_period * np.arange(1, order + 1)  # i·π/L
    angles = x[..., None] * rates
    return grad * ((b * angles.cos() - a * angles.sin()) * rates).sum(-1)


def coefficient_rule(grad: Tensor, x: Tensor, order: int, half_period: float) -> Tensor:
    """∂M/∂a₀ = 1,   ∂M/∂aᵢ = cos it,   ∂M/∂bᵢ = sin it"""
    return grad[..., None] * waves(x, order, half_period)


def plain_fourier(
    x: Tensor, coefficients: Tensor, half_period: float, edge: float, smoothing: float
) -> Tensor:
    """M inside ±edge and constant beyond. Smoothing blends the two over a width of 2·smoothing."""
    inner = series(x.clip(-edge - smoothing, edge + smoothing), coefficients, half_period)
    if not smoothing:
        return inner
    share = ((edge + smoothing - abs(x)) / (2 * smoothing)).clip(0, 1)  # the paper's λ
    return share * inner + (1 - share) * series(edge * sign(x.detach()), coefficients, half_period)


def slope(
    y: Tensor, x: Tensor, coefficients: Tensor, half_period: float, edge: float, smoothing: float
) -> Tensor | None:
    """`input_rule` is a series itself. So every derivative of a physics loss can take the fast form."""
    if smoothing:
        return None
    order = coefficients.shape[-1] // 2
    turn = np.zeros((2 * order + 1,) * 2)  # aᵢ -> rate·bᵢ, and bᵢ -> -rate·aᵢ
    turn[1:, 1:] = np.kron([[0, -1], [1, 0]], np.diag(np.pi / half_period * np.arange(1, order + 1)))
    formula = Formula("fourier", plain_fourier, (half_period, edge, 0.0), "fourier", slope)
    inner = learned(formula, x, coefficients @ turn, None, axis=0)
    return inner if edge == np.inf else where(abs(x.detach()) <= edge, inner, 0)


def fourier(
    x: Tensor,
    coefficients: Tensor,
    half_period: float = 4.0,
    tail: float = 1.0,
    smoothing: float = 0.0,
    *,
    edges: bool = True,
    scale: Any = None,
    axis: int = 1,
) -> Tensor:
    """The paper's NPF(L, T): a Fourier series with half period L that is constant beyond ±(L - T).

    Coefficients are (*units, 2k + 1), in the order a₀, a₁ … aₖ, b₁ … bₖ. `smoothing` is the ε of
    NPF_ε. Without `edges`, the series repeats for ever. With a constant `scale` s for each unit, the result
    is f(s·x)/s. `units` begins at `axis`.
    """
    shape = np.shape(coefficients)
    if not shape or shape[-1] < 3 or shape[-1] % 2 == 0:
        raise ValueError(f"fourier: coefficients must be (*units, 2*order + 1) with order >= 1, not {shape}")
    return learned(fourier_formula(half_period, tail, smoothing, edges), x, coefficients, scale, axis)


def fourier_formula(half_period: float, tail: float, smoothing: float, edges: bool) -> Formula:
    check_fourier(half_period, tail, smoothing, edges)
    settings = float(half_period), float(half_period - tail) if edges else np.inf, float(smoothing)
    return Formula("fourier", plain_fourier, settings, "fourier", slope)

"""The kernel activation function (KAF) studied by Cirillo et al., with its analytic gradients."""

from typing import Any

import numpy as np

from minigrad.backend import Array, to_host
from minigrad.core.modes import no_grad
from minigrad.core.tensor import Tensor, record, spared
from minigrad.guards.ops import check_gaussians
from minigrad.ops.learned import Formula, learned


def gaussians(x: Tensor, dictionary: Array, gamma: float) -> Tensor:
    """The basis κⱼ = exp(-γ·(x - dⱼ)²), on a new last axis."""
    distances = x[..., None] - dictionary
    return (-gamma * (distances * distances)).exp()


def plain_kaf(x: Tensor, alpha: Tensor, dictionary: Array, gamma: float) -> Tensor:
    """f(x) = Σ αⱼ·κⱼ"""
    far = float(abs(dictionary).max()) + 40 / gamma**0.5
    near = x.clip(-far, far)  # every κ is exactly 0 out there, and this keeps ∞·0 out of the slope
    with no_grad(), np.errstate(over="ignore"):  # the gradients are the two rules below
        value = (alpha * gaussians(x, dictionary, gamma)).sum(-1)
    rules = [
        lambda grad, y: input_rule(grad, spared(near, grad), alpha, dictionary, gamma),
        lambda grad, y: alpha_rule(grad, spared(near, grad), dictionary, gamma),
    ]
    return record(value.data, [near, alpha], rules, "kaf")


def input_rule(grad: Tensor, x: Tensor, alpha: Tensor, dictionary: Array, gamma: float) -> Tensor:
    """∂f/∂x = -2γ·Σ αⱼ·(x - dⱼ)·κⱼ"""
    distances = x[..., None] - dictionary
    return grad * -2 * gamma * (alpha * distances * gaussians(x, dictionary, gamma)).sum(-1)


def alpha_rule(grad: Tensor, x: Tensor, dictionary: Array, gamma: float) -> Tensor:
    """∂f/∂αⱼ = κⱼ"""
    return grad[..., None] * gaussians(x, dictionary, gamma)


def slope(y: Tensor, x: Tensor, alpha: Tensor, dictionary: Array, gamma: float) -> Tensor | None:
    """∂f/∂x = 2γ·(Σ αⱼ·dⱼ·κⱼ - x·Σ αⱼ·κⱼ) is two KAFs, and y is one.

    So a physics loss can take the fast form. The two nearly cancel if the Gaussians are narrow, which
    float32 cannot afford.
    """
    centre, width = float(dictionary.mean()), float(np.ptp(dictionary))
    if x.dtype != np.float64 and gamma * width**2 > 400:
        return None
    moment = learned(kaf_formula(dictionary, gamma), x, alpha * (dictionary - centre), None, axis=0)
    far = width + 40 / gamma**0.5
    return 2 * gamma * (moment - (x - centre).clip(-far, far) * y)


def kaf(
    x: Tensor, alpha: Tensor, dictionary: Any, gamma: float, *, scale: Any = None, axis: int = 1
) -> Tensor:
    """A mix of Gaussians of bandwidth γ, centred on the D fixed points of `dictionary`.

    Alpha is (*units, D), and `units` begins at `axis`. With a constant `scale` s for each unit, the result
    is f(s·x)/s.
    """
    if any(isinstance(value, Tensor) and value.requires_grad for value in (dictionary, gamma)):
        raise ValueError(
            "kaf: the dictionary and gamma are fixed; to learn them, write an nn.LearnedActivation"
        )
    points = to_host(dictionary.data if isinstance(dictionary, Tensor) else dictionary).astype(np.float64)
    if points.ndim != 1 or not points.size or np.shape(alpha)[-1:] != points.shape:
        raise ValueError(
            f"kaf: needs a dictionary (D,) and alpha (*units, D), not {points.shape} and {np.shape(alpha)}"
        )
    return learned(kaf_formula(points, float(gamma)), x, alpha, scale, axis)


def kaf_formula(dictionary: Array, gamma: float) -> Formula:
    check_gaussians(dictionary, gamma)
    return Formula("kaf", plain_kaf, (dictionary, gamma), "kaf", slope)

"""The kernel activation function (KAF) studied by Cirillo et al., with its analytic gradients."""

from functools import partial
from typing import Any

import numpy as np

from minigrad.backend import Array, like, to_host, xp
from minigrad.core.engine import record
from minigrad.core.tensor import Tensor
from minigrad.kernels import kaf as kernel
from minigrad.ops.basis import Form, learned
from minigrad.ops.elementwise import clip, exp, square


def gaussians(x: Tensor, dictionary: Array, gamma: float) -> Tensor:
    """The basis κⱼ = exp(-γ·(x - dⱼ)²), on a new last axis."""
    return exp(-gamma * square(x[..., None] - dictionary))


def plain_kaf(x: Tensor, alpha: Tensor, dictionary: Array, gamma: float) -> Tensor:
    """With the Gaussians κⱼ = exp(-γ·(x - dⱼ)²):

    f(x)   = Σ αⱼ·κⱼ
    ∂f/∂x  = -2γ·Σ αⱼ·(x - dⱼ)·κⱼ
    ∂f/∂αⱼ = κⱼ
    """
    far = float(abs(dictionary).max()) + 40 / gamma**0.5
    x = clip(x, -far, far)  # every κ is exactly 0 out there, and this keeps ∞·0 out of the slope
    value = (alpha.data * xp(x).exp(-gamma * (x.data[..., None] - like(dictionary, x)) ** 2)).sum(-1)

    def input_rule(grad: Tensor, y: Tensor) -> Tensor:
        return (
            grad
            * -2
            * gamma
            * (alpha * (x[..., None] - dictionary) * gaussians(x, dictionary, gamma)).sum(-1)
        )

    def alpha_rule(grad: Tensor, y: Tensor) -> Tensor:
        return grad[..., None] * gaussians(x, dictionary, gamma)

    return record(value, [x, alpha], [input_rule, alpha_rule], "kaf")


def kaf(x: Tensor, alpha: Tensor, dictionary: Any, gamma: float, *, scale: Any = None) -> Tensor:
    """A mix of Gaussians of bandwidth γ, centred on the D fixed points of `dictionary`.

    Alpha is (*units, D). With a constant `scale` s for each unit, the result is f(s·x)/s.
    """
    if any(isinstance(value, Tensor) and value.requires_grad for value in (dictionary, gamma)):
        raise ValueError(
            "kaf: the dictionary and gamma are fixed; to learn them, write an nn.BasisActivation"
        )
    points = to_host(dictionary.data if isinstance(dictionary, Tensor) else dictionary).astype(np.float64)
    if points.ndim != 1 or not points.size or np.shape(alpha)[-1:] != points.shape:
        raise ValueError(
            f"kaf: needs a dictionary (D,) and alpha (*units, D), not {points.shape} and {np.shape(alpha)}"
        )
    return learned(kaf_form(points, float(gamma)), x, alpha, scale)


def kaf_form(dictionary: Array, gamma: float) -> Form:
    if not 0 < gamma < np.inf or not np.isfinite(dictionary).all():
        raise ValueError(f"kaf: gamma must be above 0 and the dictionary finite, but got gamma={gamma}")
    plain = partial(plain_kaf, dictionary=dictionary, gamma=gamma)
    return Form("kaf", plain, partial(kernel.Gaussians, dictionary, gamma))

"""A learned quotient of two polynomials, after the Padé units of Molina, Schramowski and Kersting (2020)."""

from typing import Any

from minigrad.core.tensor import Tensor
from minigrad.guards.arguments import check_counts
from minigrad.nn.learned import LearnedActivation, Units
from minigrad.nn.starts import Start


class Rational(LearnedActivation):
    """f(x) = (a₀ + a₁x + … + a₂ₖ₊₁x²ᵏ⁺¹) / (1 + b₁²x² + … + bₖ²x²ᵏ), where k is the `degree`.

    The denominator is at least 1, so f has no poles. The numerator has one power more, so far out f is a
    line. The coefficients are the a's, then the b's.
    """

    _built_for = ("units", "degree")
    _printed = "degree={degree}"

    def __init__(self, units: Units, degree: int = 2, init: Start = "relu", **options: Any) -> None:
        check_counts("Rational", degree=degree)
        self.degree = degree
        start = [0, 1] * (degree + 1) + [1] * degree  # the numerator is x times the denominator
        super().__init__(units, start, init=init, **options)

    def function(self, x: Tensor, weights: Tensor) -> Tensor:
        a, b = weights[..., : -self.degree], weights[..., -self.degree :]
        return _polynomial(a, x) / (1 + x * x * _polynomial(b * b, x * x))


def _polynomial(coefficients: Tensor, x: Tensor) -> Tensor:
    """By Horner's rule: c₀ + x·(c₁ + x·(c₂ + …))."""
    y = coefficients[..., -1]
    for power in reversed(range(coefficients.shape[-1] - 1)):
        y = y * x + coefficients[..., power]
    return y

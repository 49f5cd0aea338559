"""Solutions to lesson 11."""

import numpy as np

import minigrad as mg
from minigrad import functional as F
from minigrad import nn


def hats(x: mg.Tensor, knots: np.ndarray) -> mg.Tensor:
    return F.relu(1 - abs(x[..., None] - knots) / (knots[1] - knots[0]))


def roughness(coefficients: mg.Tensor) -> mg.Tensor:
    return ((coefficients[..., :-2] - 2 * coefficients[..., 1:-1] + coefficients[..., 2:]) ** 2).sum()


class Steps(nn.BasisActivation):
    def basis(self, x: mg.Tensor) -> mg.Tensor:
        return F.tanh(2 * (x[..., None] - np.linspace(-3, 3, 11)))


class Bend(nn.LearnedActivation):
    def __init__(self, units, **options):
        super().__init__(units, start=[1.0, 1.0, 0.0], **options)

    def function(self, x: mg.Tensor, weights: mg.Tensor) -> mg.Tensor:
        return weights[..., 0] * F.tanh(weights[..., 1] * x) + weights[..., 2] * x

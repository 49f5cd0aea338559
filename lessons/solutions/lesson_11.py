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

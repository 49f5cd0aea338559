"""Solutions to lesson 2."""

from collections.abc import Callable

import numpy as np

import minigrad as mg
from minigrad import functional as F


def silu_slope(x: mg.Tensor) -> mg.Tensor:
    gate = F.sigmoid(x)
    return gate + x * gate * (1 - gate)


def numerical_gradient(f: Callable[[np.ndarray], float], x: np.ndarray) -> np.ndarray:
    h = 1e-5
    return np.array([(f(x + h * unit) - f(x - h * unit)) / (2 * h) for unit in np.eye(len(x))])

"""Solutions to lesson 5."""

from collections.abc import Callable

import numpy as np


def sine_coefficients(f: Callable[[np.ndarray], np.ndarray], order: int, half_period: float) -> np.ndarray:
    x, width = np.linspace(-half_period, half_period, 10_001, retstep=True)
    waves = np.sin(np.outer(np.arange(1, order + 1), np.pi * x / half_period))
    return waves @ f(x) * width / half_period


def derivative(coefficients: np.ndarray, half_period: float) -> np.ndarray:
    a, b = np.split(coefficients[1:], 2)
    rates = np.pi / half_period * np.arange(1, len(a) + 1)
    return np.concatenate([[0], rates * b, -rates * a])

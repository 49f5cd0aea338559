"""Solutions to lesson 0."""

import numpy as np


def bent(x: np.ndarray, slope: float) -> np.ndarray:
    return np.where(x > 0, x, slope * x)


def count_parameters(inputs: int, units: int, outputs: int) -> int:
    return (inputs + 1) * units + (units + 1) * outputs  # each + 1 is a bias

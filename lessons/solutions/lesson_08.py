"""Solutions to lesson 8."""

import numpy as np


def scales(inputs: np.ndarray, edge: float) -> np.ndarray:
    return edge / np.quantile(abs(inputs), 0.999, axis=(0, 2, 3))


def target_for_tanh(u: np.ndarray, scale: float) -> np.ndarray:
    return scale * np.tanh(u / scale)

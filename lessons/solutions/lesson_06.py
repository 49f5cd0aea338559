"""Solutions to lesson 6."""

import numpy as np


def half_height(gamma: float) -> float:
    return np.sqrt(np.log(2) / gamma)


def interpolate(dictionary: np.ndarray, gamma: float, values: np.ndarray) -> np.ndarray:
    bumps_at_centres = np.exp(-gamma * (dictionary[:, None] - dictionary) ** 2)
    return np.linalg.solve(bumps_at_centres, values)

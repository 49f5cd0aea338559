"""Solutions to lesson 7."""

import numpy as np


def shared_gradient(per_unit: np.ndarray) -> np.ndarray:
    return per_unit.sum((1, 2))


def images_needed(error: float, difference: float) -> float:
    return 4 * error * (1 - error) / difference**2

"""Solutions to lesson 7."""

import numpy as np


def shared_gradient(per_unit: np.ndarray) -> np.ndarray:
    return per_unit.sum((1, 2))


def images_needed(error: float, difference: float) -> float:
    return 4 * error * (1 - error) / difference**2


def paired_z(first_wrong: np.ndarray, second_wrong: np.ndarray) -> float:
    only_first, only_second = (first_wrong & ~second_wrong).sum(), (second_wrong & ~first_wrong).sum()
    return (only_second - only_first) / np.sqrt(only_first + only_second)

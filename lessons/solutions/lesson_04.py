"""Solutions to lesson 4."""

import numpy as np


def output_size(size: int, kernel: int, stride: int, padding: int) -> int:
    return (size + 2 * padding - kernel) // stride + 1


def average_pool_rule(gradient: np.ndarray) -> np.ndarray:
    return gradient.repeat(2, axis=0).repeat(2, axis=1) / 4

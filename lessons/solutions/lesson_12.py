"""Solutions to lesson 12."""

import numpy as np


def cosines(cos_t: np.ndarray, order: int) -> list[np.ndarray]:
    waves = [np.ones_like(cos_t), cos_t]
    while len(waves) <= order:
        waves.append(2 * cos_t * waves[-1] - waves[-2])
    return waves[1:]


def complex_product(a: np.ndarray, b: np.ndarray, c: np.ndarray, d: np.ndarray) -> tuple[np.ndarray, ...]:
    ac, bd = a @ c, b @ d
    return ac - bd, (a + b) @ (c + d) - ac - bd

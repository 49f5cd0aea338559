"""Solutions to lesson 13."""

from collections.abc import Callable

import numpy as np


def even_part(f: Callable[[np.ndarray], np.ndarray], x: np.ndarray) -> np.ndarray:
    return (f(x) + f(-x)) / 2


def lead_and_margin(learned: np.ndarray, fixed: np.ndarray, t: float) -> tuple[float, float]:
    leads = fixed - learned
    return leads.mean(), t * leads.std(ddof=1) / np.sqrt(len(leads))

"""Solutions to lesson 9."""

import numpy as np


def normalize_contrast(x: np.ndarray) -> np.ndarray:
    x = x - x.mean(1, keepdims=True)
    return 55 * x / np.linalg.norm(x, axis=1, keepdims=True)


def zca_matrix(covariance: np.ndarray, ridge: float) -> np.ndarray:
    variances, patterns = np.linalg.eigh(covariance)
    return patterns / np.sqrt(variances + ridge) @ patterns.T

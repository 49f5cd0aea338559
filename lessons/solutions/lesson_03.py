"""Solutions to lesson 3."""

import numpy as np


def log_softmax(z: np.ndarray) -> np.ndarray:
    z = z - z.max(1, keepdims=True)
    return z - np.log(np.exp(z).sum(1, keepdims=True))


def weight_gradient(w: np.ndarray, x: np.ndarray, labels: np.ndarray) -> np.ndarray:
    said, should_have = np.exp(log_softmax(x @ w.T)), np.eye(len(w))[labels]
    return (said - should_have).T @ x / len(x)

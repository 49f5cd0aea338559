"""Solutions to lesson 10."""

import numpy as np

import minigrad as mg


def hessian_times(loss: mg.Tensor, w: mg.Tensor, v: np.ndarray) -> mg.Tensor:
    (gradient,) = mg.grad(loss, [w], create_graph=True)
    return mg.grad((gradient * v).sum(), [w])[0]


def least_squares_constants(w: np.ndarray, x: np.ndarray, y: np.ndarray) -> tuple[float, float]:
    lengths = np.linalg.norm(x, axis=1)
    # The gradient is 2·(w·x − y)·x. The Hessian is 2·x·xᵀ, whose one eigenvalue above 0 is 2·‖x‖².
    return (2 * abs(x @ w - y) * lengths).max(), (2 * lengths**2).max()

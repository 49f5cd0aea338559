"""Solutions to lesson 1."""

import math

import numpy as np

import minigrad as mg


def sigmoid_and_slope(x: float) -> tuple[float, float]:
    y = 1 / (1 + math.exp(-x))
    return y, y * (1 - y)


def bias_rule(gradient: np.ndarray) -> np.ndarray:
    return gradient.sum(0)  # b reaches the loss through every row, and paths add up


def newton_step(y: mg.Tensor, x: mg.Tensor) -> float:
    (first,) = mg.grad(y, [x], create_graph=True)
    (second,) = mg.grad(first, [x])
    return x.item() - first.item() / second.item()

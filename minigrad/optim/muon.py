"""Muon (Jordan et al., 2024): momentum, with each matrix's update made nearly orthogonal."""

import math
from collections.abc import Iterable
from typing import Any

from minigrad.backend import Array, xp
from minigrad.guards.arguments import check_counts
from minigrad.optim.optimizers import AdamW, Optimizer

NEWTON_SCHULZ = 3.4445, -4.775, 2.0315  # Jordan's a, b and c


def orthogonalized(matrix: Array, steps: int) -> Array:
    """With matrix = U·S·Vᵀ, roughly U·Vᵀ: every direction then counts the same.

    Each Newton-Schulz step applies the polynomial a·s + b·s³ + c·s⁵ to all singular values s at once.
    Jordan's a, b and c push those that lie between 0 and 1 quickly to near 1.
    """
    if len(matrix) > matrix.shape[1]:
        return orthogonalized(matrix.T, steps).T
    x = matrix / (xp(matrix).sqrt((matrix * matrix).sum()) + 1e-7)
    a, b, c = NEWTON_SCHULZ
    for _ in range(steps):
        gram = x @ x.T
        x = a * x + (b * gram + c * (gram @ gram)) @ x
    return x


class Muon(AdamW):
    """m ← momentum·m + g, then p ← p - lr·orthogonalized(m). A filter bank is a matrix with a row a filter.

    Vectors, and groups with `"orthogonal": False`, get AdamW's update. Use that for embeddings, the last
    layer and learned activations, in a group with a smaller rate of its own.
    """

    def __init__(
        self,
        params: Iterable[Any],
        lr: float = 0.02,
        weight_decay: float = 0,
        momentum: float = 0.95,
        nesterov: bool = True,
        *,
        ns_steps: int = 5,
        orthogonal: bool = True,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        max_norm: float | None = None,
    ) -> None:
        check_counts("Muon", ns_steps=ns_steps)
        own = {"momentum": momentum, "nesterov": nesterov and momentum > 0, "ns_steps": ns_steps}
        adams = {"betas": betas, "eps": eps, "weight_decay": weight_decay, "max_norm": max_norm}
        Optimizer.__init__(self, params, lr=lr, orthogonal=orthogonal, **own, **adams)

    def update(self, group: dict[str, Any], step: int, parameter: Array, grad: Array, *slots: Array) -> None:
        if parameter.ndim < 2 or not group["orthogonal"]:
            return super().update(group, step, parameter, grad, *slots)
        lr, momentum, velocity = float(group["lr"]), float(group["momentum"]), slots[0]
        velocity *= momentum
        velocity += grad
        direction = (grad + momentum * velocity if group["nesterov"] else velocity).reshape(len(grad), -1)
        rate = lr * math.sqrt(max(1, len(direction) / direction.shape[1]))  # so each row moves by about lr
        parameter *= 1 - lr * float(group["weight_decay"])
        parameter -= rate * orthogonalized(direction, group["ns_steps"]).reshape(parameter.shape)

"""Hardt, Recht and Singer's bound on the uniform stability of SGD, and a loss that meets its terms."""

import math
from typing import Any

from minigrad import functional as F
from minigrad.core.tensor import Tensor
from minigrad.guards.arguments import UsageError
from minigrad.ops.losses import reduced


def hardt_bound(lipschitz: float, smoothness: float, rate: float, steps: int, examples: int) -> float:
    """ε ≤ (1 + 1/βc)/(n - 1) · (2cK²)^(1/(βc + 1)) · S^(βc/(βc + 1)).

    It holds for a loss in [0, 1] that is K-Lipschitz and β-smooth, after S steps of plain SGD, each on
    one of n examples and of size at most c/t, where c is `rate`. From 1 up it says nothing.
    """
    if not (0 <= lipschitz < math.inf and 0 < smoothness < math.inf and 0 < rate < math.inf):
        raise UsageError(
            "hardt_bound: needs lipschitz >= 0, smoothness > 0 and rate > 0, all finite, "
            f"not {lipschitz}, {smoothness} and {rate}"
        )
    if steps < 0 or examples < 2:
        raise UsageError(f"hardt_bound: needs steps >= 0 and examples >= 2, not {steps} and {examples}")
    q = smoothness * rate
    return (1 + 1 / q) / (examples - 1) * (2 * rate * lipschitz**2) ** (1 / (q + 1)) * steps ** (q / (q + 1))


def bounded_loss(logits: Tensor, labels: Any, reduction: str = "mean") -> Tensor:
    """The probability given to the wrong classes. Unlike cross-entropy it lies in [0, 1]."""
    return reduced(-F.expm1(-F.cross_entropy(logits, labels, "none")), reduction)

"""Snake, the periodic activation of Ziyin, Hartwig and Ueda (2020)."""

from typing import Any

from minigrad import functional as F
from minigrad.core.tensor import Tensor
from minigrad.nn.learned import LearnedActivation, Units


class Snake(LearnedActivation):
    """f(x) = x + sin²(a·x)/a: a line with a ripple. Its frequency a is learned, and starts at `frequency`."""

    TINY = 1e-12  # a/(a² + TINY) stands for 1/a, so that f is x where a is 0

    def __init__(self, units: Units, frequency: float = 1.0, **options: Any) -> None:
        super().__init__(units, [frequency], **options)

    def function(self, x: Tensor, weights: Tensor) -> Tensor:
        a = weights[..., 0]
        return x + F.square(F.sin(a * x)) * (a / (a * a + self.TINY))

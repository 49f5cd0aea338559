"""A learned activation made of cubic pieces."""

from typing import Any

import numpy as np

from minigrad import functional as F
from minigrad.backend import Array
from minigrad.core.tensor import Tensor
from minigrad.guards.arguments import check_counts
from minigrad.nn.basis import BasisActivation
from minigrad.nn.learned import Units
from minigrad.nn.module import overridden
from minigrad.nn.starts import Start
from minigrad.ops.learned import Formula


class Spline(BasisActivation):
    """A sum of `size` cubic B-splines on evenly spaced knots, constant beyond ±`boundary`.

    At u spacings from its knot, a B-spline is (max(2 - |u|, 0)³ - 4·max(1 - |u|, 0)³)/6. At any x, at most
    four are above 0, and they add up to 1. For that, one knot lies beyond each end.
    """

    _built_for = ("units", "size")
    _printed = "size={size}"

    def __init__(
        self, units: Units, size: int = 11, boundary: float = 3.0, init: Start = "relu", **options: Any
    ) -> None:
        check_counts("Spline", size=size)
        if size < 4:
            raise ValueError(f"Spline: a cubic needs a size of 4 or more, not {size}")
        self.size = size
        super().__init__(units, boundary, init, **options)

    @property
    def spacing(self) -> float:
        return 2 * self.boundary / (self.size - 3)

    @property
    def knots(self) -> Array:
        return self.spacing * np.arange(-1, self.size - 1) - self.boundary

    def basis(self, x: Tensor) -> Tensor:
        u = abs(F.clip(x, -self.boundary, self.boundary)[..., None] - self.knots) / self.spacing
        return (F.relu(2 - u) ** 3 - 4 * F.relu(1 - u) ** 3) / 6

    def _formula(self) -> Formula:
        if overridden(self, Spline, ["function", "basis", "fixed_part"]):
            return super()._formula()
        return Formula("Spline", lambda x, weights, _: self.function(x, weights), (self.boundary,), "spline")

"""Learned activations from outside the two papers, to set beside theirs."""

from typing import Any

import numpy as np

from minigrad import functional as F
from minigrad.backend import Array
from minigrad.core.tensor import Tensor, tensor
from minigrad.guards.arguments import check_counts
from minigrad.nn.activations import LeakyReLU
from minigrad.nn.basis import BasisActivation
from minigrad.nn.learned import Units
from minigrad.nn.module import overridden
from minigrad.nn.starts import Start
from minigrad.ops.learned import learned


class Polynomial(BasisActivation):
    """f(x) = w₀ + w₁x + … + wₖxᵏ, the basis that Eisenach, Wang and Liu report as a failure.

    Each switch removes one difference from their Fourier series. `clipped` makes it constant beyond
    ±boundary. `orthogonal` puts Chebyshev's polynomials of x/boundary in place of the powers.
    """

    _built_for = ("units", "degree")
    _printed, _usual = "degree={degree}", (("clipped", False), ("orthogonal", False))

    def __init__(
        self,
        units: Units,
        degree: int = 5,
        boundary: float = 3.0,
        clipped: bool = False,
        orthogonal: bool = False,
        init: Start = "tanh",
        **options: Any,
    ) -> None:
        check_counts("Polynomial", degree=degree)
        self.degree, self.clipped, self.orthogonal = degree, clipped, orthogonal
        super().__init__(units, boundary, init, **options)

    def basis(self, x: Tensor) -> list[Tensor]:
        x = F.clip(x, -self.boundary, self.boundary) if self.clipped else x
        x = x / self.boundary if self.orthogonal else x
        terms = [x**0, x]
        while len(terms) <= self.degree:
            terms.append(2 * x * terms[-1] - terms[-2] if self.orthogonal else x * terms[-1])
        return terms


class PReLU(BasisActivation):
    """f(x) = max(x, 0) + a·min(x, 0), with the slope a learned (He et al.). `init` may be that slope."""

    def __init__(self, units: Units = 1, init: float | Start = 0.25, **options: Any) -> None:
        start = LeakyReLU(init) if isinstance(init, (int, float)) else init
        super().__init__(units, init=start, **options)

    def fixed_part(self, x: Tensor) -> Tensor:
        return F.relu(x)

    def basis(self, x: Tensor) -> list[Tensor]:
        return [F.clip(x, None, 0)]

    def _rename_keys(self, state: dict[str, Any], prefix: str) -> None:
        if f"{prefix}weight" in state and f"{prefix}coefficients" not in state:
            state[f"{prefix}coefficients"] = tensor(state.pop(f"{prefix}weight"))[:, None]
            state[f"{prefix}scale"] = np.ones(self.units)
        super()._rename_keys(state, prefix)


class APL(BasisActivation):
    """f(x) = max(x, 0) + Σ aₛ·max(bₛ - x, 0), with S slopes and hinges learned (Agostinelli et al.).

    The coefficients are a₁ … aₛ, then b₁ … bₛ. The hinges start evenly spaced within ±boundary.
    """

    _built_for = ("units", "hinges", "boundary")
    _printed = "hinges={hinges}"

    def __init__(
        self, units: Units, hinges: int = 5, boundary: float = 3.0, init: Start = "relu", **options: Any
    ) -> None:
        check_counts("APL", hinges=hinges)
        self.hinges, self._places = hinges, np.linspace(-boundary, boundary, hinges + 2)[1:-1]
        super().__init__(units, boundary, init, **options)

    def fixed_part(self, x: Tensor) -> Tensor:
        return F.relu(x)

    def basis(self, x: Tensor) -> Tensor:
        """With the hinges where they start."""
        return F.relu(-x[..., None] + self._places)

    def function(self, x: Tensor, weights: Tensor) -> Tensor:
        if overridden(self, APL, ["basis"]):
            return super().function(x, weights)
        slopes, places = weights[..., : self.hinges], weights[..., self.hinges :]
        return self._with_fixed_part(x, (slopes * F.relu(places - x[..., None])).sum(-1))

    def _change(self, x: Tensor) -> Tensor:
        """The gain scales the slopes, and leaves the hinges in their places."""
        if overridden(self, APL, ["basis"]):
            return super()._change(x)
        slopes, places = self.weights[..., : self.hinges], self.weights[..., self.hinges :]
        gained = F.concatenate([slopes * self.gain.reshape(*self.units, 1), places], -1)
        return learned(self._formula(), x, gained, self._needed_scale(), self.axis)

    def _zero_function(self) -> Array:
        return self._with_places(super()._zero_function())

    def _weights_for(self, init: Start, scales: Array) -> Array:
        return self._with_places(super()._weights_for(init, scales))

    def _with_places(self, slopes: Array) -> Array:
        if overridden(self, APL, ["basis"]):
            return slopes
        return np.concatenate([slopes, np.broadcast_to(self._places, slopes.shape)], axis=-1)

"""Learned activations from outside the two papers, to set beside theirs."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from minigrad import functional as F
from minigrad.backend import Array
from minigrad.checks import check_counts
from minigrad.core.tensor import Tensor, tensor
from minigrad.nn.activations import LeakyReLU
from minigrad.nn.basis import BasisActivation, Start
from minigrad.nn.notation import Notation


class Polynomial(BasisActivation):
    """f(x) = w₀ + w₁x + … + wₖxᵏ, the basis that Eisenach, Wang and Liu report as a failure.

    Each switch removes one difference from their Fourier series. `clipped` makes it constant beyond
    ±boundary. `orthogonal` puts Chebyshev's polynomials of x/boundary in place of the powers.
    """

    def __init__(
        self,
        units: int | Sequence[int],
        degree: int = 5,
        boundary: float = 3.0,
        clipped: bool = False,
        orthogonal: bool = False,
        init: Start = "tanh",
        *,
        axis: int = 1,
        base: Any = None,
    ) -> None:
        check_counts("Polynomial", degree=degree)
        self.degree, self.clipped, self.orthogonal = degree, clipped, orthogonal
        super().__init__(units, boundary, init, axis=axis, base=base)

    def basis(self, x: Tensor) -> list[Tensor]:
        x = F.clip(x, -self.boundary, self.boundary) if self.clipped else x
        x = x / self.boundary if self.orthogonal else x
        terms = [x**0, x]
        while len(terms) <= self.degree:
            terms.append(2 * x * terms[-1] - terms[-2] if self.orthogonal else x * terms[-1])
        return terms

    def _series_in_notation(self, write: Notation, x: str, weights: Array) -> str:
        x = write.named("c", write("clip", x, -self.boundary, self.boundary)) if self.clipped else x
        x = write.named("t", f"{x}/{write.text(self.boundary)}") if self.orthogonal else x
        higher = [write("chebyshev" if self.orthogonal else "power", x, i) for i in range(2, self.degree + 1)]
        return write.sum(weights[0], write.weighted(weights[1:], [x, *higher]))

    def extra_repr(self) -> str:
        switches = "".join(f", {name}=True" for name in ("clipped", "orthogonal") if getattr(self, name))
        return f"{super().extra_repr()}, degree={self.degree}{switches}"


class PReLU(BasisActivation):
    """f(x) = max(x, 0) + a·min(x, 0), with the slope a learned (He et al.). `init` may be that slope."""

    def __init__(
        self, units: int | Sequence[int] = 1, init: float | Start = 0.25, *, axis: int = 1, base: Any = None
    ) -> None:
        start = LeakyReLU(init) if isinstance(init, (int, float)) else init
        super().__init__(units, init=start, axis=axis, base=base)

    def fixed_part(self, x: Tensor) -> Tensor:
        return F.relu(x)

    def basis(self, x: Tensor) -> list[Tensor]:
        return [F.clip(x, None, 0)]

    def _series_in_notation(self, write: Notation, x: str, weights: Array) -> str:
        return write.weighted(weights, [write("min", x)])

    def _rename_keys(self, state: dict[str, Any], prefix: str) -> None:
        if f"{prefix}weight" in state and f"{prefix}coefficients" not in state:
            state[f"{prefix}coefficients"] = tensor(state.pop(f"{prefix}weight"))[:, None]
            state[f"{prefix}scale"] = np.ones(self.units)


class APL(BasisActivation):
    """f(x) = max(x, 0) + Σ aₛ·max(bₛ - x, 0), with S slopes and hinges learned (Agostinelli et al.).

    The coefficients are a₁ … aₛ, then b₁ … bₛ. The hinges start evenly spaced within ±boundary.
    """

    def __init__(
        self,
        units: int | Sequence[int],
        hinges: int = 5,
        boundary: float = 3.0,
        init: Start = "relu",
        *,
        axis: int = 1,
        base: Any = None,
    ) -> None:
        check_counts("APL", hinges=hinges)
        self.hinges, self._places = hinges, np.linspace(-boundary, boundary, hinges + 2)[1:-1]
        super().__init__(units, boundary, init, axis=axis, base=base)

    def fixed_part(self, x: Tensor) -> Tensor:
        return F.relu(x)

    def basis(self, x: Tensor) -> Tensor:
        """With the hinges where they start."""
        return F.relu(-x[..., None] + self._places)

    def _series_at(self, x: Tensor, weights: Tensor) -> Tensor:
        if not self._inherits("basis", APL):
            return super()._series_at(x, weights)
        slopes, places = weights[..., : self.hinges], weights[..., self.hinges :]
        return (slopes * F.relu(places - x[..., None])).sum(-1)

    def _series_in_notation(self, write: Notation, x: str, weights: Array) -> str:
        slopes, places = weights[: self.hinges], weights[self.hinges :]
        return write.weighted(slopes, [write("max", f"{write.text(place)} - {x}") for place in places])

    def _starting_weights(self, init: Start, scales: Array) -> Array:
        slopes = super()._starting_weights(init, scales)
        if not self._inherits("basis", APL):
            return slopes
        return np.concatenate([slopes, np.broadcast_to(self._places, slopes.shape)], axis=-1)

    def extra_repr(self) -> str:
        return f"{super().extra_repr()}, hinges={self.hinges}"

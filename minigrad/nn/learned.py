"""The two papers' learned activations."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from minigrad import functional as F
from minigrad.backend import Array
from minigrad.checks import check_counts
from minigrad.core.tensor import Tensor, floating
from minigrad.nn.basis import BasisActivation, Start
from minigrad.nn.module import Parameter
from minigrad.nn.notation import Notation
from minigrad.nn.other_bases import APL, Polynomial, PReLU
from minigrad.ops.basis import Formula
from minigrad.ops.fourier import fourier_formula, waves
from minigrad.ops.kaf import gaussians, kaf_formula


class Fourier(BasisActivation):
    """A Fourier series of order k and half period L, constant beyond ±(L - tail) (Eisenach, Wang, Liu).

    With one function per unit it is the paper's NPF, with one per filter its NPFC, and with
    `smoothing` its NPF_ε. `init="tanh"` is the paper's start, tanh's own series on [-L, L].
    """

    coefficients: Parameter  # (*units, 2k + 1): a₀, a₁ … aₖ, b₁ … bₖ

    def __init__(
        self,
        units: int | Sequence[int],
        order: int = 5,
        half_period: float = 4.0,
        tail: float = 1.0,
        smoothing: float = 0.0,
        init: Start = "tanh",
        *,
        axis: int = 1,
        base: Any = None,
    ) -> None:
        check_counts("Fourier", order=order)
        self.order, self.half_period, self.tail, self.smoothing = order, half_period, tail, smoothing
        self._own_formula()  # checks them
        super().__init__(units, half_period - tail, init, axis=axis, base=base)

    def basis(self, x: Tensor) -> Tensor:
        """The waves at the clipped input, before any smoothing."""
        return waves(F.clip(floating(x), -self.boundary, self.boundary), self.order, self.half_period)

    def term_names(self) -> list[str]:
        if not self._inherits("basis", Fourier):
            return super().term_names()
        orders = range(1, self.order + 1)
        cosines, sines = [f"a{i}·cos {i}t" for i in orders], [f"b{i}·sin {i}t" for i in orders]
        return [*self._fixed_names(), "a0", *cosines, *sines]

    def _own_formula(self) -> Formula | None:
        formula = fourier_formula(self.half_period, self.tail, self.smoothing)
        if self._inherits("basis", Fourier):
            return formula
        if self.smoothing:
            raise ValueError(f"{type(self).__name__}: smoothing works only with Fourier's own basis")
        return None

    def _starting_weights(self, init: Start, scales: Array) -> Array:
        as_in_the_paper = (
            self._whole_formula().op == "fourier" and self._placement.base is None and (scales == 1).all()
        )
        if not (isinstance(init, str) and init == "tanh" and as_in_the_paper):
            return super()._starting_weights(init, scales)
        # bᵢ = (1/L)·∫ tanh x · sin(iπx/L) dx over [-L, L], by the midpoint rule. tanh is odd, so aᵢ = 0.
        x = (np.arange(20_000) + 0.5) / 20_000 * self.half_period
        sines = [np.sin(i * np.pi * x / self.half_period) for i in range(1, self.order + 1)]
        b = [2 * np.mean(np.tanh(x) * sine) for sine in sines]
        return np.concatenate([np.zeros(self.order + 1), b])

    def _series_in_notation(self, write: Notation, x: str, weights: Array) -> str:
        reach = self.boundary + self.smoothing
        t = write.named("t", write("angle", self.half_period, write("clip", x, -reach, reach)))
        angles = [t, *(write("times", i, t) for i in range(2, self.order + 1))]
        terms = [write(wave, angle) for wave in ("cos", "sin") for angle in angles]
        inner = write.sum(weights[0], write.weighted(weights[1:], terms))
        if not self.smoothing:
            return inner
        ramp = write("over", f"{write.text(reach)} - {write('abs', x)}", 2 * self.smoothing)
        share = write.named(r"\lambda", write("clip", ramp, 0, 1))
        left, right = self._basis_at(np.array([-self.boundary, self.boundary])) @ weights
        tails = write.sum((right + left) / 2, write("times", (right - left) / 2, write("sign", x)))
        parts = [(share, inner), (f"(1 - {share})", tails)]
        return write.sum(*(write("times", factor, write("brackets", part)) for factor, part in parts))

    def extra_repr(self) -> str:
        smoothing = f", smoothing={self.smoothing}" if self.smoothing else ""
        return f"{super().extra_repr()}, order={self.order}{smoothing}"


def fourier_order(examples: int) -> int:
    """The order for a training set of this size: ⌈n^(1/7)⌉, which is 5 for MNIST and CIFAR."""
    check_counts("fourier_order", examples=examples)
    return next(order for order in itertools.count(1) if order**7 >= examples)


class KAF(BasisActivation):
    """A mix of `size` Gaussians, spaced evenly by Δ on ±`boundary` (Cirillo et al.). γ defaults to 1/6Δ²."""

    weights_name = "alpha"
    alpha: Parameter  # (*units, size)

    def __init__(
        self,
        units: int | Sequence[int],
        size: int = 20,
        boundary: float = 3.0,
        gamma: float | None = None,
        init: Start = "random",
        *,
        axis: int = 1,
        base: Any = None,
    ) -> None:
        check_counts("KAF", size=size)
        if size < 2 or not boundary > 0 or not (gamma is None or gamma > 0):
            raise ValueError(
                f"KAF: needs size >= 2, boundary > 0 and gamma > 0, not {size}, {boundary} and {gamma}"
            )
        self.size, self.dictionary = size, np.linspace(-boundary, boundary, size)
        self.gamma = float((size - 1) ** 2 / (24 * boundary**2) if gamma is None else gamma)
        super().__init__(units, boundary, init, axis=axis, base=base)

    def basis(self, x: Tensor) -> Tensor:
        return gaussians(floating(x), self.dictionary, self.gamma)

    def _own_formula(self) -> Formula | None:
        return kaf_formula(self.dictionary, self.gamma) if self._inherits("basis", KAF) else None

    def _series_in_notation(self, write: Notation, x: str, weights: Array) -> str:
        distances = [write.sum(x, -centre) for centre in self.dictionary]
        return write.weighted(weights, [write("gaussian", self.gamma, distance) for distance in distances])

    def extra_repr(self) -> str:
        return f"{super().extra_repr()}, size={self.size}, gamma={self.gamma:.3g}"


LEARNED: dict[str, type[BasisActivation]] = {
    "fourier": Fourier,
    "kaf": KAF,
    "polynomial": Polynomial,
    "prelu": PReLU,
    "apl": APL,
}

"""The Fourier activation of Eisenach, Wang and Liu. `ops/fourier.py` has the series and its gradients."""

import itertools
from typing import Any

import numpy as np

from minigrad import functional as F
from minigrad.backend import Array
from minigrad.core.tensor import Tensor, floating
from minigrad.guards.arguments import check_counts
from minigrad.nn.basis import BasisActivation
from minigrad.nn.learned import Units
from minigrad.nn.module import Parameter, overridden
from minigrad.nn.starts import Start
from minigrad.ops.fourier import fourier_formula, waves
from minigrad.ops.learned import Formula


class Fourier(BasisActivation):
    """A Fourier series of order k and half period L, constant beyond ±(L - tail).

    With one function per unit it is the paper's NPF, with one per filter its NPFC, and with
    `smoothing` its NPF_ε. `init="tanh"` is the paper's start, tanh's own series on [-L, L].
    The slope jumps at the edges. With `edges=False` the series repeats for ever, and is smooth.
    """

    coefficients: Parameter  # (*units, 2k + 1): a₀, a₁ … aₖ, b₁ … bₖ
    _built_for = ("units", "order", "boundary")
    _printed, _usual = "order={order}", (("smoothing", 0), ("edges", True))

    def __init__(
        self,
        units: Units,
        order: int = 5,
        half_period: float = 4.0,
        tail: float = 1.0,
        smoothing: float = 0.0,
        init: Start = "tanh",
        edges: bool = True,
        **options: Any,
    ) -> None:
        check_counts("Fourier", order=order)
        self.order, self.half_period, self.tail, self.smoothing = order, half_period, tail, smoothing
        self.edges = edges
        self._formula()  # checks them
        super().__init__(units, half_period - tail, init, **options)

    def __setattr__(self, name: str, value: Any) -> None:
        super().__setattr__(name, value)
        if name in ("half_period", "tail") and "boundary" in vars(self):
            vars(self)["boundary"] = float(self.half_period - self.tail)

    def function(self, x: Tensor, weights: Tensor) -> Tensor:
        if not overridden(self, Fourier, ["basis"]):
            series = fourier_formula(self.half_period, self.tail, self.smoothing, self.edges)
            return self._with_fixed_part(x, series.function(x, weights, *series.settings))
        if self.smoothing:
            raise ValueError(f"{type(self).__name__}: smoothing works only with Fourier's own basis")
        return super().function(x, weights)

    def basis(self, x: Tensor) -> Tensor:
        """The waves at the clipped input, before any smoothing."""
        edge = self.boundary if self.edges else np.inf
        return waves(F.clip(floating(x), -edge, edge), self.order, self.half_period)

    def _formula(self) -> Formula:
        own = fourier_formula(self.half_period, self.tail, self.smoothing, self.edges)
        return super()._formula() if overridden(self, Fourier, ["function", "basis", "fixed_part"]) else own

    def _weights_for(self, init: Start, scales: Array) -> Array:
        as_in_the_paper = self._formula().op == "fourier" and self.base is None and (scales == 1).all()
        if isinstance(init, str) and init == "tanh" and as_in_the_paper:
            return self._series_of_tanh()
        return super()._weights_for(init, scales)

    def _series_of_tanh(self) -> Array:
        """bᵢ = (1/L)·∫ tanh x · sin(iπx/L) dx over [-L, L], by the midpoint rule. tanh is odd, so aᵢ = 0."""
        x = (np.arange(20_000) + 0.5) / 20_000 * self.half_period
        sines = [np.sin(i * np.pi * x / self.half_period) for i in range(1, self.order + 1)]
        b = [2 * np.mean(np.tanh(x) * sine) for sine in sines]
        return np.concatenate([np.zeros(self.order + 1), b])


def fourier_order(examples: int) -> int:
    """The order for a training set of this size: ⌈n^(1/7)⌉, which is 5 for MNIST and CIFAR."""
    check_counts("fourier_order", examples=examples)
    return next(order for order in itertools.count(1) if order**7 >= examples)

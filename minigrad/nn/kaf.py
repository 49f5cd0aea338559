"""The kernel activation function of Cirillo et al. `ops/kaf.py` has the sum and its gradients."""

from typing import Any

import numpy as np

from minigrad.core.tensor import Tensor, floating
from minigrad.guards.layers import check_kaf
from minigrad.nn.basis import BasisActivation
from minigrad.nn.learned import Units
from minigrad.nn.module import Parameter, overridden
from minigrad.nn.starts import Start
from minigrad.ops.kaf import gaussians, kaf_formula
from minigrad.ops.learned import Formula


class KAF(BasisActivation):
    """A mix of `size` Gaussians, spaced evenly by Δ on ±`boundary`. γ defaults to 1/6Δ²."""

    weights_name = "alpha"
    alpha: Parameter  # (*units, size)
    _built_for = ("units", "size", "boundary")
    _printed = "size={size}, gamma={gamma:.3g}"

    def __init__(
        self,
        units: Units,
        size: int = 20,
        boundary: float = 3.0,
        gamma: float | None = None,
        init: Start = "random",
        **options: Any,
    ) -> None:
        check_kaf(size, boundary, gamma)
        self.size, self.dictionary = size, np.linspace(-boundary, boundary, size)
        self.gamma = float((size - 1) ** 2 / (24 * boundary**2) if gamma is None else gamma)
        super().__init__(units, boundary, init, **options)

    def basis(self, x: Tensor) -> Tensor:
        return gaussians(floating(x), self.dictionary, self.gamma)

    def _formula(self) -> Formula:
        own = kaf_formula(self.dictionary, self.gamma)
        return super()._formula() if overridden(self, KAF, ["function", "basis", "fixed_part"]) else own

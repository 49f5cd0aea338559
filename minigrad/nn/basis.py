"""BasisActivation: a learned activation that is a weighted sum of fixed basis functions."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from minigrad import backend
from minigrad import functional as F
from minigrad.backend import Array
from minigrad.core.tensor import Tensor, tensor
from minigrad.guards import layers as guards
from minigrad.nn import sampling, starts
from minigrad.nn.learned import LearnedActivation, Units
from minigrad.nn.starts import Start
from minigrad.ops.learned import learned


class BasisActivation(LearnedActivation):
    """f(x) = Σⱼ wⱼ·φⱼ(x), which is linear in its weights. A subclass writes the φⱼ as `basis`.

    Every function starts as `init`: a name such as "relu", "tanh" or "random", or any callable. With a
    `base`, f starts at zero whatever `init` is. The `options` are `axis` and `base`.
    `basis` is first called in this constructor, so a subclass sets its own attributes before that.
    """

    _origin_name = None

    def __init__(self, units: Units, boundary: float = 3.0, init: Start = "relu", **options: Any) -> None:
        super().__init__(units, self._zero_function, boundary=boundary, init=init, **options)

    def basis(self, x: Tensor) -> Tensor | Sequence[Tensor]:
        """The basis functions at x: a list of tensors like x, or one tensor with them on a new last axis."""
        raise NotImplementedError(f"{type(self).__name__} needs a basis method")

    def fixed_part(self, x: Tensor) -> Tensor | None:
        """A term with no weight, as PReLU adds max(x, 0). A base takes its place. By default, none."""
        return None

    def function(self, x: Tensor, weights: Tensor) -> Tensor:
        return self._with_fixed_part(x, (self._stacked_basis(x) * weights).sum(-1))

    def _with_fixed_part(self, x: Tensor, y: Tensor) -> Tensor:
        fixed = self.fixed_part(x) if self.base is None else None
        return y if fixed is None else y + fixed

    def _stacked_basis(self, x: Tensor) -> Tensor:
        terms: Any = self.basis(x)
        terms = F.stack(terms, axis=-1) if isinstance(terms, (list, tuple)) else terms
        guards.check_basis(self, x, terms)
        return terms.astype(x.dtype)

    def _change(self, x: Tensor) -> Tensor:
        """The origin is at zero, and the gain may scale the few weights in place of the many values."""
        gained = self.weights * self.gain.reshape(*self.units, 1)
        return learned(self._formula(), x, gained, self._needed_scale(), self.axis)

    def _zero_function(self) -> Array:
        self._basis_size = self._stacked_basis(tensor(np.zeros(2))).shape[1]
        return np.zeros(self._basis_size)

    def _weights_for(self, init: Start, scales: Array) -> Array:
        if init is self.base:  # nothing is left for f to add
            return np.zeros(self._basis_size)
        if isinstance(init, str) and init == "random":
            return backend.rng().normal(0, starts.SPREAD, (*self.units, self._basis_size))
        return starts.linear_fit(self, init, scales)

    def terms(self, xs: Any, function: int = 0) -> Array:
        """The weighted terms that add up to one function, counted flat, as an array (terms, len(xs))."""
        return sampling.terms(self, xs, function, self._basis_size)

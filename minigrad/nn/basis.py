"""BasisActivation: an activation that is learned as a weighted sum of fixed basis functions."""

import math
import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from minigrad import backend
from minigrad import functional as F
from minigrad.backend import Array
from minigrad.checks import check_counts
from minigrad.core import edits
from minigrad.core.engine import grad
from minigrad.core.forms import fast_or_plain
from minigrad.core.modes import enable_grad, no_grad
from minigrad.core.tensor import Tensor, floating, tensor
from minigrad.nn.activations import FIXED, as_fixed
from minigrad.nn.built_in import built_in_class
from minigrad.nn.module import Buffer, Module, Parameter
from minigrad.nn.notation import Notation
from minigrad.nn.state import Settings, deciding_class, simple_attributes
from minigrad.ops.basis import Formula, learned

Start: TypeAlias = str | Callable[[Any], Any]
STARTS = (*FIXED, "identity", "random")

_FIT_POINTS = 1001
_RIDGE = 1e-6  # without it, ReLU's Fourier coefficients have a norm of 1,400 at order 20


@dataclass(frozen=True)
class Placement:
    """A layer's `axis` and `base`. In here, the base is no layer of the model, and no name can clash."""

    axis: int = 1
    base: Any = None


class BasisActivation(Module):
    """f(x) = Σⱼ wⱼ·φⱼ(s·x) / s, with weights w learned for each unit. A subclass writes `basis`.

    `units` lines up with the input's axes from `axis` on, and the axes left over share a function. On
    images, C is one function per filter, (C, H, W) one per unit, and 1 one for the layer. On (N, T, C),
    pass C and `axis=-1`. The basis is meant for inputs within ±`boundary`. The `scale` s is fixed: 1,
    unless the hand-over sets it.

    Every function starts as `init`: a name such as "relu", "tanh" or "random", or any callable. With a
    `base`, a fixed activation, the layer is base(x) + f(x), and f starts at zero whatever `init` is.
    `basis` is first called in this constructor, so a subclass sets its own attributes before that.
    """

    weights_name = "coefficients"  # the attribute, and the `state_dict` key, of the weights
    _placement = Placement()
    _starting_shape: Any = None  # the weights and the scale at the start, for dashed lines in pictures

    def __init__(
        self,
        units: int | Sequence[int],
        boundary: float = 3.0,
        init: Start = "relu",
        *,
        axis: int = 1,
        base: Any = None,
    ) -> None:
        name = type(self).__name__
        self.units = tuple(units) if isinstance(units, (tuple, list)) else (units,)
        for count in self.units or [None]:
            check_counts(name, units=count)
        if not 0 < boundary < math.inf:
            raise ValueError(f"{name}: boundary must be above 0, not {boundary}")
        self.boundary = float(boundary)
        self._placement = Placement(operator.index(axis), None if base is None else as_fixed(name, base))
        self._size = self._basis_at(np.zeros(2)).shape[1]
        start = self._starting_weights(init if base is None else self._placement.base, np.ones(self.units))
        weights = Parameter(np.zeros((*self.units, start.shape[-1]), np.float32))
        weights.unit_axes = len(self.units)
        setattr(self, self.weights_name, weights)
        self.scale = Buffer(np.ones(self.units, np.float32))
        self._begin_with(start, np.ones(self.units))

    def __getattr__(self, name: str) -> Any:
        """`axis` and `base` can be read, unless a subclass has attributes of its own by those names."""
        return getattr(self._placement, name) if name in ("axis", "base") else super().__getattribute__(name)

    def basis(self, x: Tensor) -> Tensor | Sequence[Tensor]:
        """The basis functions at x: a list of tensors like x, or one tensor with them on a new last axis."""
        raise NotImplementedError(f"{type(self).__name__} needs a basis method")

    def fixed_part(self, x: Tensor) -> Tensor | None:
        """A term that is added to the sum with no weight, as PReLU adds max(x, 0). By default, none."""
        return None

    @property
    def weights(self) -> Parameter:
        return getattr(self, self.weights_name)

    def forward(self, x: Tensor) -> Tensor:
        return self._with_base(x, self.weights, self._needed_scale(), self._placement.axis)

    def _with_base(self, x: Tensor, weights: Any, scale: Any, axis: int) -> Tensor:
        y = learned(self._whole_formula(), x, weights, scale, axis)
        if (base := self._placement.base) is None:
            return y
        base.training = self.training
        return fast_or_plain("added", operator.add, y, base(floating(x)))

    def _needed_scale(self) -> Tensor | None:
        """None where it would change nothing, which saves a pass over the input."""
        return None if self.scale.device == "cpu" and (self.scale.data == 1).all() else self.scale

    def _whole_formula(self) -> Formula:
        own = self._own_formula()
        if own is None or self._has_fixed_part:
            return Formula(type(self).__name__, self._weighted_sum)
        return own

    def _own_formula(self) -> Formula | None:
        """Fourier and KAF put theirs here, which have analytic gradients."""
        return None

    def _weighted_sum(self, x: Tensor, weights: Tensor) -> Tensor:
        y, fixed = self._series_at(x, weights), self.fixed_part(x) if self._placement.base is None else None
        return y if fixed is None else y + fixed

    def _series_at(self, x: Tensor, weights: Tensor) -> Tensor:
        if own := self._own_formula():
            return own.function(x, weights, *own.settings)
        return (self._stacked_basis(x) * weights).sum(-1)

    def _inherits(self, method: str, kind: type) -> bool:
        """Whether this is still the method that `kind` has. If not, the override is what must run."""
        return getattr(getattr(self, method), "__func__", None) is getattr(kind, method)

    @property
    def _has_fixed_part(self) -> bool:
        return self._placement.base is None and not self._inherits("fixed_part", BasisActivation)

    def curve(self, xs: Any) -> Array:
        """Every function at the points `xs`, as a NumPy array of shape (*units, len(xs))."""
        points = tensor(xs).numpy().reshape(1, -1)
        return self._sample(points.repeat(self.scale.size, axis=0), slice(None)).reshape(*self.units, -1)

    def terms(self, xs: Any, function: int = 0) -> Array:
        """The weighted terms that add up to one function, counted flat, as an array (terms, len(xs))."""
        weights = self.weights.numpy().reshape(self.scale.size, -1)[function]
        alone = np.tile(weights, (self._size + 1, 1))
        alone[:, : self._size] *= np.eye(self._size + 1, self._size, -1, alone.dtype)  # none, then one by one
        scales = np.full(len(alone), self.scale.numpy().ravel()[function])
        fixed, *sums = self._values(np.tile(tensor(xs).numpy().ravel(), (len(alone), 1)), alone, scales)
        terms = [total - fixed for total in sums]
        return np.stack([fixed, *terms] if self._fixed_names() else terms)

    def formula(self, unit: int = 0, latex: bool = False) -> str:
        """One function, counted flat, as an expression in `x` and `np`. Or in LaTeX, to four digits."""
        writers = [kind for kind in type(self).__mro__ if "_series_in_notation" in vars(kind)]
        built_in_class("formula", self, writers)
        if not -self.scale.size <= unit < self.scale.size:
            raise IndexError(f"formula: unit must be from 0 to {self.scale.size - 1}, not {unit}")
        weights = self.weights.numpy().reshape(self.scale.size, -1)[unit]
        if not np.isfinite(weights).all():
            raise ValueError(f"formula: the weights of unit {unit} hold NaN or infinity")
        write = Notation(bool(latex), digits=4 if latex else 17 if weights.dtype == np.float64 else 9)
        scale, base = self.scale.numpy().ravel()[unit], self._placement.base
        x = "x" if scale == 1 else write.named("u", write("times", scale, "x"))
        y = self._series_in_notation(write, x, weights)
        y = write.sum(write("max", x), y) if self._has_fixed_part else y  # PReLU's and APL's
        y = y if scale == 1 else write("over", y, scale)
        return write.with_definitions(y if base is None else write.sum(write.base(base), y))

    def term_names(self) -> list[str]:
        return [*self._fixed_names(), *(f"term {j}" for j in range(self._size))]

    def _fixed_names(self) -> list[str]:
        if self._placement.base is not None:
            return [f"base: {type(self._placement.base).__name__}"]
        return ["fixed part"] if self._has_fixed_part else []

    def _sample(self, xs: Array, which: Any, start: bool = False, slope: bool = False) -> Array:
        """The functions `which`, counted flat, each on its own row of `xs`: now, or as they started.

        Loaded weights may come without their start, which is then NaN.
        """
        if start and self._starting_shape is None:
            return np.full(xs.shape, np.nan, np.float32)
        weights, scale = self._starting_shape if start else (self.weights.numpy(), self.scale.numpy())
        return self._values(xs, weights.reshape(scale.size, -1)[which], scale.reshape(-1)[which], slope)

    def _values(self, xs: Array, weights: Array, scales: Array, slope: bool = False) -> Array:
        x = Tensor(backend.like(xs.T, self.weights), requires_grad=slope)
        with enable_grad() if slope else no_grad():
            y = self._with_base(x, backend.like(weights, x), backend.like(scales, x), axis=1)
            return (grad(y.sum(), x)[0] if slope else y).numpy().T

    def start_as(self, init: Start, scale: Any = 1.0) -> None:
        """Set the scale, and make every function match `init` on ±boundary/scale."""
        scales = np.broadcast_to(np.asarray(scale, np.float64), self.units)
        if not (np.isfinite(scales) & (scales > 0)).all():
            raise ValueError(f"{type(self).__name__}: every scale must be finite and above 0")
        self._begin_with(self._starting_weights(init, scales), scales)

    def _begin_with(self, weights: Array, scales: Array) -> None:
        for target, values in [(self.weights, weights), (self.scale, scales)]:
            target.data[...] = backend.like(values, target)
            edits.note_edit(target.data)
        self._starting_shape = self.weights.numpy(), self.scale.numpy()

    def _starting_weights(self, init: Start, scales: Array) -> Array:
        """The least-squares fit: with the basis at n points as A, solve (AᵀA/n + ridge·I)·w = Aᵀy/n."""
        if isinstance(init, str) and init == "random":
            return backend.rng().normal(0, 0.3, (*self.units, self._size))
        grid = np.linspace(-self.boundary, self.boundary, _FIT_POINTS)
        distinct, which = np.unique(scales, return_inverse=True)
        points = grid[:, None] / distinct
        targets = distinct * _evaluate(init, points)  # so that f(s·x)/s is init(x)
        if (base := self._placement.base) is not None:  # the series is what the base leaves over
            targets -= targets if init is base else distinct * _evaluate(base, points)
        else:
            with no_grad():
                fixed = self.fixed_part(self._as_points(grid))
            targets -= 0 if fixed is None else fixed.numpy()[:, None]
        a = self._basis_at(grid)
        weights = np.linalg.solve(a.T @ a / len(a) + _RIDGE * np.eye(a.shape[1]), a.T @ targets / len(a))
        return weights.T[which.reshape(self.units)]

    def _basis_at(self, points: Array) -> Array:
        with no_grad():
            return self._stacked_basis(self._as_points(points)).numpy().astype(np.float64)

    def _as_points(self, points: Array) -> Tensor:
        return tensor(points, device=self.scale.device if hasattr(self, "scale") else "cpu")

    def _stacked_basis(self, x: Tensor) -> Tensor:
        terms = self.basis(x)
        terms = F.stack(terms, axis=-1) if isinstance(terms, (list, tuple)) else terms
        if not isinstance(terms, Tensor) or terms.shape[:-1] != x.shape:
            raise ValueError(
                f"{type(self).__name__}.basis: for x of shape {x.shape} it must return a tensor of shape "
                f"(*x.shape, size), or a list of tensors like x, not {type(terms).__name__} {np.shape(terms)}"
            )
        return terms.astype(x.dtype)

    def _saved_settings(self) -> Settings:
        if (base := self._placement.base) is not None:
            base = base._saved_settings() or {"class": type(base).__name__}
        own = {"class": deciding_class(self), "axis": self._placement.axis, "base": base}
        return {**simple_attributes(self), **own}

    def extra_repr(self) -> str:
        notes = [str(self.units[0] if len(self.units) == 1 else self.units)]
        if self._placement.axis != 1:
            notes.append(f"axis={self._placement.axis}")
        if self._placement.base is not None:
            notes.append(f"base={self._placement.base!r}")
        return ", ".join(notes)


def _evaluate(init: Start, points: Array) -> Array:
    """A named function, or a callable written for arrays, for tensors or for single numbers."""
    if isinstance(init, str) and init in STARTS:
        init = (lambda x: x) if init == "identity" else FIXED[init]()
    if not callable(init):
        raise ValueError(f"init must be a function or one of {', '.join(STARTS)}, not {init!r}")
    flat = points.ravel()
    with no_grad():
        try:
            values = init(Tensor(flat) if isinstance(init, Module) else flat)
        except AttributeError:
            values = init(Tensor(flat))
        except (TypeError, ValueError):
            values = [init(point) for point in flat.tolist()]
        values = np.asarray(values, np.float64)
    if values.shape not in ((), flat.shape) or not np.isfinite(values).all():
        raise ValueError(
            f"init must give one finite value for each x from {flat.min():.3g} to {flat.max():.3g}"
        )
    return np.broadcast_to(values, flat.shape).reshape(points.shape)


def activation_parameters(model: Module) -> list[Parameter]:
    """The parameters of a model's learned activations."""
    layers = [module for module in model.modules() if isinstance(module, BasisActivation)]
    return list(dict.fromkeys(parameter for layer in layers for parameter in layer.parameters()))


def weight_parameters(model: Module) -> list[Parameter]:
    """All the other parameters: weights, biases and batch norm's."""
    activations = set(activation_parameters(model))
    return [parameter for parameter in model.parameters() if parameter not in activations]

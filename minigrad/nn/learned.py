"""LearnedActivation: any function of x and a few weights, with one set of weights for each unit."""

import math
import operator
from collections.abc import Iterator, Sequence
from typing import Any, TypeAlias

import numpy as np

from minigrad import backend
from minigrad.backend import Array
from minigrad.core.forms import fast_or_plain
from minigrad.core.tensor import Tensor, floating, tensor
from minigrad.guards import layers as guards
from minigrad.nn import sampling, starts
from minigrad.nn.activations import Elementwise, activation_settings, as_fixed
from minigrad.nn.module import Buffer, Module, Parameter
from minigrad.nn.starts import Start
from minigrad.nn.state import Settings
from minigrad.ops.learned import Formula, learned, lined_up

Units: TypeAlias = int | Sequence[int]


class LearnedActivation(Elementwise):
    """y = f(s·x; w)/s, with weights w learned for each unit. A subclass writes f as `function`.

    `units` lines up with the input's axes from `axis` on, and the axes left over share a function. On
    images, C is one function per filter, (C, H, W) one per unit, and 1 one for the layer. On (N, T, C),
    pass C and `axis=-1`. f is meant for inputs within ±`boundary`, and the fixed `scale` s brings them there.

    Each unit's weights begin as `start`. An `init`, such as "relu" or any callable, then fits them to that.

    After a hand-over, `weights` holds a change d that starts at 0, so weight decay pulls y back to its start.
    The fixed `gain` c says how far a step of d moves y. The hand-over sets s and c.

    - With a `base`, y = base(x) + c·(f(s·x; w₀ + d) - f(s·x; w₀))/s, where w₀ are the `origin_weights`.
    - After a fit, y = f(s·x; w₀ + c·d)/s, where w₀ are the `fitted_weights`.
    """

    weights_name = "coefficients"  # the attribute, and the `state_dict` key, of the weights
    base: Any = None
    gain: Buffer
    origin_weights: Buffer
    fitted_weights: Buffer
    _origin_name: str | None = "origin_weights"  # None where f is 0 for weights of 0, and needs no origin
    _built_for: tuple[str, ...] = ("units",)

    def __init__(
        self,
        units: Units,
        start: Any,
        *,
        boundary: float = 3.0,
        init: Start | None = None,
        axis: int = 1,
        base: Any = None,
    ) -> None:
        self.units = tuple(units) if isinstance(units, (tuple, list)) else (units,)
        guards.check_learned(self, boundary)
        self.boundary, self.axis = float(boundary), operator.index(axis)
        first = np.array(start() if callable(start) else start, np.float32, ndmin=1)
        guards.check_start(self, first)
        setattr(self, self.weights_name, Parameter(np.broadcast_to(first, (*self.units, first.shape[-1]))))
        self.weights.unit_axes = len(self.units)
        self.scale = Buffer(np.ones(self.units, np.float32))
        self.base = base
        self.start_as(init if base is None else self.base)

    def function(self, x: Tensor, weights: Tensor) -> Tensor:
        """f, written with tensor ops. `weights[..., j]` broadcasts against x."""
        raise NotImplementedError(f"{type(self).__name__} needs a function method")

    def forward(self, x: Tensor) -> Tensor:
        if self.base is None:
            return learned(self._formula(), x, self.effective_weights(), self._needed_scale(), self.axis)
        self.base.training = self.training
        return fast_or_plain("added", operator.add, self.base(floating(x)), self._change(x))

    def _change(self, x: Tensor) -> Tensor:
        """What is added to the base."""
        formula, scale = self._formula(), self._needed_scale()
        now = learned(formula, x, self.effective_weights(), scale, self.axis)
        then = learned(formula, x, self.origin_weights, scale, self.axis)
        *_, gain = lined_up(formula.name, x, self.weights, self.gain, self.axis)
        return gain * (now - then)

    def _formula(self) -> Formula:
        """`function`, as an op. Fourier and KAF put their ops here, which have analytic gradients."""
        return Formula(type(self).__name__, self._checked_function)

    def _checked_function(self, x: Tensor, weights: Tensor) -> Tensor:
        guards.check_function(self, x, y := self.function(x, weights))
        return y

    def _needed_scale(self) -> Tensor | None:
        """None where it would change nothing, which saves a pass over the input."""
        is_known = type(self.scale.data) is np.ndarray
        return None if is_known and not np.count_nonzero(self.scale.data != 1) else self.scale

    @property
    def weights(self) -> Parameter:
        return getattr(self, self.weights_name)

    def effective_weights(self) -> Tensor:
        """The w that `function` gets, also where `weights` holds only a change."""
        if "fitted_weights" in vars(self):
            return self.fitted_weights + self.gain[..., None] * self.weights
        return self.origin_weights + self.weights if "origin_weights" in vars(self) else self.weights

    def curve(self, xs: Any) -> Array:
        """Every function at the points `xs`, as a NumPy array of shape (*units, len(xs))."""
        rows = tensor(xs).numpy().reshape(1, -1).repeat(math.prod(self.units), axis=0)
        return sampling.sample(self, rows, slice(None)).reshape(*self.units, -1)

    # Starting

    def start_as(self, init: Start | None, scale: Any = 1.0) -> None:
        """Set the scale, and make every function match `init` on ±boundary/scale."""
        scales = np.broadcast_to(np.asarray(scale, np.float64), self.units)
        guards.check_scales(self, scales)
        weights = self.effective_weights().numpy() if init is None else self._weights_for(init, scales)
        new = {self.weights_name: weights, "scale": scales, "gain": 1}
        if "origin_weights" in vars(self):
            new[self.weights_name] = weights - self.origin_weights.numpy()
        if "fitted_weights" in vars(self):  # a step goes on moving y just as far
            gain = self.gain.numpy() * scales / self.scale.numpy()
            new |= {self.weights_name: 0, "fitted_weights": weights, "gain": gain}
        for name in filter(vars(self).__contains__, new):
            self._write(name, new[name])
        self._starting_shape = self.effective_weights().numpy(), self.scale.numpy()

    def _write(self, name: str, values: Any) -> None:
        target = getattr(self, name)
        target.detach()[...] = backend.like(values, target)

    def _weights_for(self, init: Start, scales: Array) -> Array:
        return starts.nonlinear_fit(self, init, scales)

    def _build_on(self, base: Module | None) -> None:
        if "gain" in vars(self) and (self.base is None or base is None):
            self._learn_whole_weights()
        if self.base is None and base is not None:
            self._learn_a_change(self._origin_name)
        vars(self)["base"] = base

    def _learn_a_change(self, start: str | None) -> None:
        """Add a gain of 1. With a `start`, the weights move into a buffer of that name, and leave zeros."""
        self.gain = Buffer(backend.like(np.ones(self.units), self.weights))
        if start:
            setattr(self, start, Buffer(self.weights))
            self._write(self.weights_name, 0)

    def _learn_whole_weights(self) -> None:
        """Undo `_learn_a_change`."""
        self._write(self.weights_name, self.effective_weights().numpy())
        for name in ("gain", "origin_weights", "fitted_weights"):
            vars(self).pop(name, None)

    # What `Module` asks

    def __setattr__(self, name: str, value: Any) -> None:
        if name == "base" and "scale" in vars(self):
            return self._build_on(None if value is None else as_fixed(type(self).__name__, value))
        super().__setattr__(name, value)

    def _members(self) -> Iterator[tuple[str, Any]]:
        """The base is a part of this function, and no layer of the model. Its tensors are saved."""
        for name, value in super()._members():
            if name != "base":
                yield name, value
            else:
                yield from ((key, x) for key, x in value._walk("base.") if isinstance(x, Tensor))

    def _rename_keys(self, state: dict[str, Any], prefix: str) -> None:
        """The same function, in the form that this layer has."""
        if self.base is not None:
            self.base._rename_keys(state, f"{prefix}base.")
        weights, gain, fitted = (prefix + name for name in (self.weights_name, "gain", "fitted_weights"))
        if not {weights, f"{prefix}scale"} <= state.keys():
            return
        if "gain" not in vars(self) and {gain, fitted} <= state.keys():
            change = tensor(state.pop(gain))[..., None] * tensor(state[weights])
            state[weights] = tensor(state.pop(fitted)) + change
        if "gain" in vars(self) and not {gain, fitted} & state.keys():
            state[gain] = np.ones(self.units)
            if "fitted_weights" in vars(self):
                state[fitted] = np.zeros(self.weights.shape)

    def _saved_settings(self) -> Settings:
        base = None if self.base is None else self.base._saved_settings() or activation_settings(self.base)
        return {**super()._saved_settings(), "base": base}

    def extra_repr(self) -> str:
        notes = [str(self.units[0] if len(self.units) == 1 else self.units)]
        if self.axis != 1:
            notes.append(f"axis={self.axis}")
        if self.base is not None:
            notes.append(f"base={type(self.base).__name__}({self.base.extra_repr()})")
        return ", ".join(filter(None, [*notes, super().extra_repr()]))


def is_learned(layer: Module) -> bool:
    """A `LearnedActivation`, or an `Activation` to which its author has given parameters."""
    return isinstance(layer, Elementwise) and bool(layer.parameters())


def activation_parameters(model: Module) -> list[Parameter]:
    """The parameters of a model's learned activations."""
    layers = filter(is_learned, model.modules())
    return list(dict.fromkeys(parameter for layer in layers for parameter in layer.parameters()))


def weight_parameters(model: Module) -> list[Parameter]:
    """All the other parameters: weights, biases and batch norm's."""
    activations = set(activation_parameters(model))
    return [parameter for parameter in model.parameters() if parameter not in activations]

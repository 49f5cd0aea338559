"""The fixed activations as modules."""

from collections.abc import Callable
from typing import Any

import numpy as np

from minigrad import functional as F
from minigrad.core.forms import fast, fast_or_plain
from minigrad.core.tensor import Tensor, floating
from minigrad.guards.ops import takes_axis
from minigrad.nn import formulas
from minigrad.nn.module import Module, overridden
from minigrad.nn.state import Settings, StateDict


class Elementwise(Module):
    """What fixed and learned activations share. Pictures draw their start, so it travels with the weights."""

    _starting_shape: Any = None

    def formula(self, unit: int = 0, latex: bool = False) -> str:
        """One function, counted flat, as an expression in `x` and `np`. Or in LaTeX, to four digits."""
        return formulas.formula(self, unit, latex)

    def _saved_settings(self) -> Settings:
        return activation_settings(self)

    def _describe(self, state: StateDict, name: str) -> None:
        if self.parameters():
            state.settings[name], state.starts[name] = self._saved_settings(), self._starting_shape

    def _after_loading(self, state: StateDict, name: str, loaded: set[Tensor]) -> None:
        if not loaded.isdisjoint(self.parameters()):
            self._starting_shape = state.starts.get(name)


class Activation(Elementwise):
    """A function of one element at a time. `swap_activations` replaces those that have no parameters."""

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if "_starting_shape" not in vars(self):  # its parameters at its first call
            self._starting_shape = [parameter.numpy() for parameter in self.parameters()]
        y = fast("Activation", self, args, {}) if len(args) == 1 and not kwargs else None
        return super().__call__(*args, **kwargs) if y is None else y


class ReLU(Activation):
    """max(x, 0)"""

    def forward(self, x: Tensor) -> Tensor:
        return F.relu(x)


class LeakyReLU(Activation):
    """x above 0, and negative_slope·x below."""

    _printed = "{negative_slope}"

    def __init__(self, negative_slope: float = 0.01) -> None:
        self.negative_slope = negative_slope

    def forward(self, x: Tensor) -> Tensor:
        return F.leaky_relu(x, self.negative_slope)


class ELU(Activation):
    """x above 0, and α·(eˣ - 1) below."""

    _printed = "{alpha}"

    def __init__(self, alpha: float = 1.0) -> None:
        self.alpha = alpha

    def forward(self, x: Tensor) -> Tensor:
        return F.elu(x, self.alpha)


class Tanh(Activation):
    """tanh x"""

    def forward(self, x: Tensor) -> Tensor:
        return F.tanh(x)


class Sigmoid(Activation):
    """1/(1 + e⁻ˣ)"""

    def forward(self, x: Tensor) -> Tensor:
        return F.sigmoid(x)


class Softplus(Activation):
    """ln(1 + eˣ)"""

    def forward(self, x: Tensor) -> Tensor:
        return F.softplus(x)


class SiLU(Activation):
    """x·sigmoid x"""

    def forward(self, x: Tensor) -> Tensor:
        return F.silu(x)


class GELU(Activation):
    """x·Φ(x), where Φ is the standard normal distribution function."""

    def forward(self, x: Tensor) -> Tensor:
        return F.gelu(x)


class Sine(Activation):
    """sin(frequency·x)"""

    _printed = "{frequency}"

    def __init__(self, frequency: float = 1.0) -> None:
        self.frequency = frequency

    def forward(self, x: Tensor) -> Tensor:
        return fast_or_plain("sine", lambda x: F.sin(self.frequency * x), floating(x))


class Abs(Activation):
    """The absolute value of x."""

    def forward(self, x: Tensor) -> Tensor:
        return F.abs(x)


class Softmax(Module):
    """It mixes the elements along `axis`, so it is no `Activation`."""

    _printed = "axis={axis}"

    @takes_axis
    def __init__(self, axis: int = -1) -> None:
        self.axis = axis

    def forward(self, x: Tensor) -> Tensor:
        return F.softmax(x, self.axis)

    def _saved_settings(self) -> Settings:
        return {"class": "Softmax", "axis": self.axis}


FIXED: dict[str, type[Activation]] = {
    "relu": ReLU,
    "leaky_relu": LeakyReLU,
    "elu": ELU,
    "tanh": Tanh,
    "sigmoid": Sigmoid,
    "softplus": Softplus,
    "silu": SiLU,
    "gelu": GELU,
    "sine": Sine,
    "abs": Abs,
}


class Function(Activation):
    """A function of tensors, as a module."""

    _printed = "{name}"

    def __init__(self, function: Callable[[Tensor], Tensor]) -> None:
        self.apply, self.name = function, getattr(function, "__name__", type(function).__name__)

    def forward(self, x: Tensor) -> Tensor:
        return self.apply(x)


def as_fixed(caller: str, given: Any) -> Module:
    """A fixed activation from its name, its class, a module or a function."""
    functions: dict[Any, str] = {getattr(F, name, F.sin): name for name in FIXED}
    given = functions.get(given, given) if callable(given) else given
    given = FIXED.get(given, given) if isinstance(given, str) else given
    given = given() if isinstance(given, type) else given
    if not callable(given) or (isinstance(given, Module) and given.state_dict()):
        raise ValueError(
            f"{caller}: base must be a fixed activation with no parameters or buffers, such as nn.SiLU() "
            f"or one of {', '.join(FIXED)}, not {given!r}"
        )
    return given if isinstance(given, Module) else Function(given)


def activation_settings(layer: Any) -> Settings:
    """The class that says what a layer computes, and its public numbers, texts and short lists of those."""
    found = {}
    for name, value in vars(layer).items():
        items = list(value) if isinstance(value, (tuple, list)) else [value]
        simple = all(isinstance(item, (int, float, str, np.generic)) for item in items)
        simple = simple or (isinstance(value, np.ndarray) and value.dtype.kind in "biuf")
        if simple and not name.startswith("_") and name != "training" and np.size(value) <= 1000:
            found[name] = np.asarray(value).tolist()
    alike = [kind for kind in type(layer).__mro__ if not overridden(layer, kind)] or [type(layer)]
    return {**found, "class": alike[-1].__name__}

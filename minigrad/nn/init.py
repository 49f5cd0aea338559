"""Starting weights, under PyTorch's names. Each function fills a tensor in place, and returns it."""

import math
from typing import Any

import numpy as np

from minigrad import backend
from minigrad.core.tensor import Tensor

_GAINS = {"tanh": 5 / 3, "relu": math.sqrt(2), "selu": 3 / 4}
_GAINS |= dict.fromkeys(["linear", "conv1d", "conv2d", "sigmoid"], 1.0)


def calculate_gain(nonlinearity: str, param: float | None = None) -> float:
    """The factor on the weights' spread that makes up for an activation. `param` is a leaky ReLU's slope."""
    if nonlinearity == "leaky_relu":
        return math.sqrt(2 / (1 + (0.01 if param is None else param) ** 2))
    if nonlinearity not in _GAINS:
        raise ValueError(f"calculate_gain: knows leaky_relu, {', '.join(_GAINS)}, not {nonlinearity!r}")
    return _GAINS[nonlinearity]


def constant_(tensor: Tensor, val: Any) -> Tensor:
    if not isinstance(tensor, Tensor):
        raise TypeError(
            f"nn.init: takes a tensor, such as layer.weight without .data, not {type(tensor).__name__}"
        )
    tensor.detach()[...] = backend.like(val, tensor)
    return tensor


def zeros_(tensor: Tensor) -> Tensor:
    return constant_(tensor, 0)


def ones_(tensor: Tensor) -> Tensor:
    return constant_(tensor, 1)


def eye_(tensor: Tensor) -> Tensor:
    rows, columns = tensor.shape
    return constant_(tensor, np.eye(rows, columns))


def uniform_(tensor: Tensor, a: float = 0.0, b: float = 1.0) -> Tensor:
    return constant_(tensor, backend.rng().uniform(a, b, tensor.shape))


def normal_(tensor: Tensor, mean: float = 0.0, std: float = 1.0) -> Tensor:
    return constant_(tensor, backend.rng().normal(mean, std, tensor.shape))


def trunc_normal_(
    tensor: Tensor, mean: float = 0.0, std: float = 1.0, a: float = -2.0, b: float = 2.0
) -> Tensor:
    """Normal, within [a, b]."""
    from scipy.stats import truncnorm

    ends = (a - mean) / std, (b - mean) / std
    return constant_(tensor, truncnorm.rvs(*ends, mean, std, tensor.shape, random_state=backend.rng()))


def xavier_uniform_(tensor: Tensor, gain: float = 1.0) -> Tensor:
    bound = gain * math.sqrt(6 / (_fan(tensor, "fan_in") + _fan(tensor, "fan_out")))
    return uniform_(tensor, -bound, bound)


def xavier_normal_(tensor: Tensor, gain: float = 1.0) -> Tensor:
    """The variance is 2/(inputs + outputs) (Glorot and Bengio, 2010)."""
    return normal_(tensor, 0, gain * math.sqrt(2 / (_fan(tensor, "fan_in") + _fan(tensor, "fan_out"))))


def kaiming_uniform_(
    tensor: Tensor, a: float = 0, mode: str = "fan_in", nonlinearity: str = "leaky_relu"
) -> Tensor:
    bound = calculate_gain(nonlinearity, a) * math.sqrt(3 / _fan(tensor, mode))
    return uniform_(tensor, -bound, bound)


def kaiming_normal_(
    tensor: Tensor, a: float = 0, mode: str = "fan_in", nonlinearity: str = "leaky_relu"
) -> Tensor:
    """For ReLU the variance is 2/inputs, which keeps a signal's size through the layers (He et al., 2015)."""
    return normal_(tensor, 0, calculate_gain(nonlinearity, a) / math.sqrt(_fan(tensor, mode)))


def orthogonal_(tensor: Tensor, gain: float = 1.0) -> Tensor:
    """Its rows, or its columns if they are fewer, get the length `gain` and right angles."""
    inputs, outputs = _fan(tensor, "fan_in"), len(tensor)
    q, r = np.linalg.qr(backend.rng().normal(size=(max(inputs, outputs), min(inputs, outputs))))
    q *= gain * np.sign(r.diagonal())  # or else QR's choice of signs would favour some directions
    return constant_(tensor, (q.T if outputs < inputs else q).reshape(tensor.shape))


def _fan(tensor: Tensor, mode: str) -> int:
    """How many weights lead to one output, or away from one input."""
    if tensor.ndim < 2 or mode not in ("fan_in", "fan_out"):
        raise ValueError(
            f"nn.init: needs two axes or more, and fan_in or fan_out, not {tensor.shape} and {mode!r}"
        )
    return tensor.shape[mode == "fan_in"] * math.prod(tensor.shape[2:])

"""The fixed activations as modules."""

from minigrad import functional as F
from minigrad.core.tensor import Tensor
from minigrad.nn.module import Module


class Activation(Module):
    """A fixed function of one element at a time. `swap_activations` replaces modules of this kind."""


class ReLU(Activation):
    def forward(self, x: Tensor) -> Tensor:
        return F.relu(x)


class LeakyReLU(Activation):
    def __init__(self, negative_slope: float = 0.01) -> None:
        self.negative_slope = negative_slope

    def forward(self, x: Tensor) -> Tensor:
        return F.leaky_relu(x, self.negative_slope)

    def extra_repr(self) -> str:
        return str(self.negative_slope)


class ELU(Activation):
    def __init__(self, alpha: float = 1.0) -> None:
        self.alpha = alpha

    def forward(self, x: Tensor) -> Tensor:
        return F.elu(x, self.alpha)

    def extra_repr(self) -> str:
        return str(self.alpha)


class Tanh(Activation):
    def forward(self, x: Tensor) -> Tensor:
        return F.tanh(x)


class Sigmoid(Activation):
    def forward(self, x: Tensor) -> Tensor:
        return F.sigmoid(x)


class Softplus(Activation):
    def forward(self, x: Tensor) -> Tensor:
        return F.softplus(x)


class SiLU(Activation):
    def forward(self, x: Tensor) -> Tensor:
        return F.silu(x)


class Softmax(Module):
    """It mixes the elements along `axis`, so it is no `Activation`."""

    def __init__(self, axis: int = -1) -> None:
        self.axis = axis

    def forward(self, x: Tensor) -> Tensor:
        return F.softmax(x, self.axis)

    def extra_repr(self) -> str:
        return f"axis={self.axis}"


FIXED: dict[str, type[Activation]] = {
    "relu": ReLU,
    "leaky_relu": LeakyReLU,
    "elu": ELU,
    "tanh": Tanh,
    "sigmoid": Sigmoid,
    "softplus": Softplus,
    "silu": SiLU,
}

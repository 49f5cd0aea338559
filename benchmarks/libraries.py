"""minigrad and PyTorch under one set of names, for the wide benchmark's programs."""

import math
from functools import partial
from typing import Any

import numpy as np


def ripple(x: Any, w: Any) -> Any:
    return x + w[1] * (w[0] * x).sin() ** 2


def hats(x: Any, knots: Any) -> Any:
    return (1 - abs(x.clip(-3, 3)[..., None] - knots) / 0.5).relu()


# The functions that minigrad has built in, for PyTorch. w[j] is a row with weight j of each unit.


def fourier(x: Any, w: Any) -> Any:
    t = x.clamp(-3, 3) * (math.pi / 4)
    y = w[0]
    for i in range(1, 6):
        angle = i * t
        y = y + w[i] * angle.cos() + w[5 + i] * angle.sin()
    return y


def kaf(x: Any, w: Any) -> Any:
    """Point by point, so that no array is 20 times the input."""
    points = [-3 + 6 * j / 19 for j in range(20)]
    return sum(a * (-(19**2) / 216 * (x - d) ** 2).exp() for a, d in zip(w, points, strict=True))


def rational(x: Any, w: Any) -> Any:
    above, square = w[5], x * x
    for j in range(4, -1, -1):
        above = above * x + w[j]
    return above / (1 + square * (w[6] ** 2 + square * w[7] ** 2))


def spline(x: Any, table: Any) -> Any:
    """Each x looks up the cubic of its piece."""
    u = (x.clamp(-3, 3) + 3) / 0.75
    piece = u.detach().clamp(max=7).long()
    t, (a, b, c, d) = u - piece, (table[j : j + 8] for j in range(4))
    y = ((d - a) / 6 + (b - c) / 2).gather(0, piece)
    for coefficient in ((a + c) / 2 - b, (c - a) / 2, (a + 4 * b + c) / 6):
        y = y * t + coefficient.gather(0, piece)
    return y


class Library:
    """Both libraries get the same random inputs."""

    def __init__(self, name: str, dtype: str = "float32") -> None:
        self.is_ours, self.dtype, self.rng = name == "minigrad", dtype, np.random.default_rng(0)
        module: Any = __import__("minigrad" if self.is_ours else "torch")
        self.nn, self.optim, self.tensor, self.where = module.nn, module.optim, module.tensor, module.where
        self.concatenate, self.stack, self.logsumexp = module.concatenate, module.stack, module.logsumexp
        self.F = module.functional if self.is_ours else module.nn.functional
        self.grad = module.grad if self.is_ours else module.autograd.grad
        self.repeat = module.repeat if self.is_ours else module.repeat_interleave

    def normal(self, *shape: int, requires_grad: bool = False) -> Any:
        return self.tensor(self.rng.normal(size=shape).astype(self.dtype), requires_grad=requires_grad)

    def whole(self, count: int, *shape: int) -> Any:
        return self.tensor(self.rng.integers(count, size=shape))

    def activation(self, name: str, units: int) -> Any:
        nn, softplus = self.nn, self.F.softplus
        if shared := {"relu": nn.ReLU, "tanh": nn.Tanh, "gelu": nn.GELU, "silu": nn.SiLU}.get(name):
            return shared()
        if name == "mish":
            forward = {"forward": lambda _, x: x * softplus(x).tanh()}
            return type("Mish", (nn.Activation if self.is_ours else nn.Module,), forward)()
        knots = self.tensor(np.linspace(-3, 3, 13, dtype=self.dtype))
        return (self._ours if self.is_ours else self._theirs)(name, units, knots)

    def _ours(self, name: str, units: int, knots: Any) -> Any:
        nn: Any = self.nn

        class Ripple(nn.LearnedActivation):
            def function(self, x: Any, weights: Any) -> Any:
                return ripple(x, [weights[..., 0], weights[..., 1]])

        class Hats(nn.BasisActivation):
            def basis(self, x: Any) -> Any:
                return hats(x, knots)

        kinds = {"sine": lambda _: nn.Sine(30), "ripple": partial(Ripple, start=[1, 0.5]), "hats": Hats}
        return (kinds | {k.__name__.lower(): k for k in (nn.Fourier, nn.KAF, nn.Rational, nn.Spline)})[name](
            units
        )

    def _theirs(self, name: str, units: int, knots: Any) -> Any:
        nn: Any = self.nn
        layer, key = nn.Module(), "alpha" if name == "kaf" else "coefficients"
        if name == "sine":
            layer.forward = lambda x: (30 * x).sin()
            return layer
        size = {"ripple": 2, "hats": 13, "rational": 8, "kaf": 20}.get(name, 11)
        layer.register_parameter(key, weights := nn.Parameter(knots.new_zeros(units, size)))
        if name == "hats":
            layer.forward = lambda x: (hats(x, knots) * weights).sum(-1)
        elif name == "spline":
            layer.forward = lambda x: spline(x, weights.T.contiguous())
        else:
            function = {"ripple": ripple, "fourier": fourier, "kaf": kaf, "rational": rational}[name]
            layer.forward = lambda x: function(x, weights.T.contiguous().unbind())
        return layer

"""The learned activations in PyTorch. Each class is built from minigrad's layer of the same name."""

import functools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from minigrad import nn
from minigrad.nn.sampling import UNIT_BUFFERS
from minigrad.ops.learned import _shape_against


class Learned(torch.nn.Module):
    """What `nn.LearnedActivation` computes. A subclass writes f as `series`.

    It gets a tensor for each weight, and adds its terms one by one. That keeps the memory small.
    """

    settings: tuple[str, ...] = ()  # the attributes that it takes over from minigrad's layer
    __getattr__: Any  # so type checkers take those, and the tensors, for what they are

    def __init__(self, layer: Any) -> None:
        super().__init__()
        self.units, self.axis = layer.units, layer.axis
        self.base: Any = None
        self.weights_name = layer.weights_name
        for name in filter(vars(layer).__contains__, (self.weights_name, *UNIT_BUFFERS)):
            own = getattr(layer, name)
            if isinstance(own, nn.Parameter):
                self.register_parameter(name, torch.nn.Parameter(torch.empty(own.shape)))
            else:
                self.register_buffer(name, torch.empty(own.shape))
        for name in self.settings:
            setattr(self, name, np.asarray(getattr(layer, name)).tolist())

    def series(self, x: Tensor, weights: Sequence[Tensor]) -> Any:
        raise NotImplementedError

    def forward(self, x: Tensor) -> Tensor:
        # Without its cache, since an export leaves the size of the batch open.
        shape = _shape_against.__wrapped__(type(self).__name__, tuple(x.shape), self.units, self.axis)
        scale = self.scale.reshape(shape)

        def scaled(weights: Any) -> Tensor:
            return self.series(scale * x, weights.reshape(*scale.shape, -1).unbind(-1)) / scale

        weights = getattr(self, self.weights_name)
        if hasattr(self, "fitted_weights"):
            y = scaled(self.fitted_weights + self.gain[..., None] * weights)
        elif hasattr(self, "origin_weights"):
            y = scaled(self.origin_weights + weights) - scaled(self.origin_weights)
        else:
            y = scaled(weights)
        return y if self.base is None else self.base(x) + self.gain.reshape(scale.shape) * y

    def extra_repr(self) -> str:
        return f"{self.units}, axis={self.axis}"


class Fourier(Learned):
    settings = ("order", "half_period", "tail", "smoothing")

    def series(self, x: Tensor, weights: Sequence[Tensor]) -> Tensor:
        edge = self.half_period - self.tail
        reach = edge + self.smoothing
        inner = self.waves(x.clamp(-reach, reach), weights)
        if not self.smoothing:
            return inner
        share = ((reach - x.abs()) / (2 * self.smoothing)).clamp(0, 1)
        left, right = (self.waves(x.new_full((), end), weights) for end in (-edge, edge))
        return share * inner + (1 - share) * torch.where(x < 0, left, right)

    def waves(self, x: Tensor, weights: Sequence[Tensor]) -> Tensor:
        y = weights[0]
        for i in range(1, self.order + 1):
            angle = x * (i * math.pi / self.half_period)
            y = y + weights[i] * angle.cos() + weights[self.order + i] * angle.sin()
        return y


class KAF(Learned):
    settings = ("dictionary", "gamma")

    def series(self, x: Tensor, weights: Sequence[Tensor]) -> Any:
        far = max(map(abs, self.dictionary)) + 40 / self.gamma**0.5
        x = x.clamp(-far, far)  # every Gaussian is 0 out there, and this keeps ∞·0 out of the slope
        pairs = zip(weights, self.dictionary, strict=True)
        return sum(alpha * (-self.gamma * (x - centre).square()).exp() for alpha, centre in pairs)


class Spline(Learned):
    settings = ("knots", "spacing", "boundary")

    def series(self, x: Tensor, weights: Sequence[Tensor]) -> Any:
        x = x.clamp(-self.boundary, self.boundary)
        places = ((x - knot).abs() / self.spacing for knot in self.knots)
        bumps = (((2 - u).relu() ** 3 - 4 * (1 - u).relu() ** 3) / 6 for u in places)
        return sum(weight * bump for weight, bump in zip(weights, bumps, strict=True))


class Snake(Learned):
    def series(self, x: Tensor, weights: Sequence[Tensor]) -> Tensor:
        (a,) = weights
        return x + (a * x).sin().square() * (a / (a * a + nn.Snake.TINY))


class Rational(Learned):
    settings = ("degree",)

    def series(self, x: Tensor, weights: Sequence[Tensor]) -> Tensor:
        a, b = weights[: -self.degree], weights[-self.degree :]
        above = functools.reduce(lambda y, c: y * x + c, reversed(a))
        return above / (1 + sum((c * x**power).square() for power, c in enumerate(b, 1)))


class Polynomial(Learned):
    settings = ("boundary", "clipped", "orthogonal")

    def series(self, x: Tensor, weights: Sequence[Tensor]) -> Any:
        x = x.clamp(-self.boundary, self.boundary) if self.clipped else x
        x = x / self.boundary if self.orthogonal else x
        terms = [torch.ones_like(x), x]
        while len(terms) < len(weights):
            terms.append(2 * x * terms[-1] - terms[-2] if self.orthogonal else x * terms[-1])
        return sum(weight * term for weight, term in zip(weights, terms, strict=True))


class PReLU(Learned):
    def series(self, x: Tensor, weights: Sequence[Tensor]) -> Tensor:
        y = weights[0] * x.clamp(max=0)
        return y + x.relu() if self.base is None else y


class APL(Learned):
    def series(self, x: Tensor, weights: Sequence[Tensor]) -> Any:
        hinges = len(weights) // 2
        pairs = zip(weights[:hinges], weights[hinges:], strict=True)
        y = sum(slope * (place - x).relu() for slope, place in pairs)
        return y + x.relu() if self.base is None else y


def _ramps(x: Tensor, knots: Tensor) -> Tensor:
    starts, ends = knots[..., :-1], knots[..., 1:]
    return ((x[..., None] - (starts + ends) / 2) / (ends - starts)).clamp(-0.5, 0.5)


class Polyline(Learned):
    settings = ("boundary", "size")

    def basis(self, x: Tensor) -> Tensor:
        return _ramps(x, x.new_tensor(np.linspace(-self.boundary, self.boundary, self.size + 1).tolist()))

    def series(self, x: Tensor, weights: Sequence[Tensor]) -> Tensor:
        return (self.basis(x) * torch.stack(list(weights), -1)).sum(-1)


class RankCurves(torch.nn.Module):
    def __init__(self, layer: Any) -> None:
        super().__init__()
        self.shapes, self.ranks = None, layer._ranks
        self.register_buffer("marks", None if layer.marks is None else torch.empty(0))

    def forward(self: Any, x: Tensor) -> Tensor:
        if self.shapes is None:
            return x
        curves = (self.shapes.basis(x[:, self.ranks].T) @ self.shapes.coefficients.mT).transpose(0, 1)
        if self.marks is not None:
            curves = curves * ((x[:, self.marks] <= 0) | (self.marks < 0))[..., None]
        return torch.cat([x, curves.flatten(1)], 1)


class ColumnCurves(RankCurves):
    def __init__(self, layer: Any) -> None:
        super().__init__(layer)
        for name in ("low", "high", "numeric", "knots", "shares", "had_zeros"):
            self.register_buffer(name, torch.empty(0))

    def forward(self: Any, x: Tensor) -> Tensor:
        parts, numbers = [x.maximum(self.low).minimum(self.high)], x[:, self.numeric]
        if len(self.numeric):
            parts += [(_ramps(numbers, self.knots) * self.shares).sum(-1), (numbers == 0) * self.had_zeros]
        return super().forward(torch.cat(parts, 1))

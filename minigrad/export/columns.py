"""The layers for tables, in PyTorch."""

import math
from typing import Any

import numpy as np
import torch
from torch import Tensor

from minigrad import nn
from minigrad.train.recipes.committee import GAIN, SOFT


def _ramps(x: Tensor, knots: Tensor) -> Tensor:
    starts, ends = knots[..., :-1], knots[..., 1:]
    return ((x[..., None] - (starts + ends) / 2) / (ends - starts)).clamp(-0.5, 0.5)


class RankCurves(torch.nn.Module):
    def __init__(self, layer: Any) -> None:
        super().__init__()
        self.shapes, self.ranks = None, layer._ranks
        self.register_buffer("marks", None if layer.marks is None else torch.empty(0))

    def forward(self: Any, x: Tensor) -> Tensor:
        return x if self.shapes is None else torch.cat([x, self.curves(x, self.shapes.coefficients)], 1)

    def curves(self: Any, x: Tensor, rises: Tensor) -> Tensor:
        knots = x.new_tensor(np.linspace(-nn.columns.REACH, nn.columns.REACH, rises.shape[-1] + 1).tolist())
        curves = (_ramps(x[..., self.ranks].mT, knots) @ rises.mT).transpose(-3, -2)
        if self.marks is not None:
            curves = curves * ((x[..., self.marks] <= 0) | (self.marks < 0))[..., None]
        return curves.flatten(-2)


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


class OwnCurves(RankCurves):
    def __init__(self, layer: Any) -> None:
        super().__init__(layer)
        self.factors = torch.nn.Parameter(torch.empty(0))
        self.rises = None if layer.shapes is None else layer.shapes.rises.tolist()

    def forward(self: Any, x: Tensor) -> Tensor:
        numbers = x[..., : self.ranks.start]
        parts = [numbers / (1 + numbers * numbers / SOFT**2).sqrt(), x[..., self.ranks.start :]]
        if self.shapes is not None:
            rises = (self.shapes.coefficients @ x.new_tensor(self.rises)).unflatten(0, (x.shape[0], -1))
            parts.append(self.curves(x, rises))
        return torch.cat(parts, -1) * (GAIN * self.factors)


class Linears(torch.nn.Module):
    def __init__(self, layer: Any) -> None:
        super().__init__()
        self.weight, self.bias = torch.nn.Parameter(torch.empty(0)), torch.nn.Parameter(torch.empty(0))

    def forward(self, x: Tensor) -> Tensor:
        return x @ self.weight + self.bias


class Committee(torch.nn.Sequential):
    """In training, the members take the rows of a batch in turn. After `eval()` they answer together."""

    def __init__(self, layer: Any) -> None:
        super().__init__()
        self.members, self.mixes = layer.members, layer.mixes

    def forward(self, x: Tensor) -> Tensor:
        outputs = super().forward(x.expand(self.members, -1, -1))
        if self.training:
            rows = torch.arange(len(x))
            return outputs[rows % self.members, rows]
        return (
            outputs.log_softmax(-1).logsumexp(0) - math.log(self.members) if self.mixes else outputs.mean(0)
        )

"""Activations as users write them. Each takes another way through the tracer."""

import numpy as np

import minigrad as mg
from minigrad import functional as F
from minigrad import nn


class Ripple(nn.LearnedActivation):
    def __init__(self, units, **options):
        super().__init__(units, start=[1.0, 0.5], **options)

    def function(self, x, weights):
        return x + weights[..., 1] * F.sin(weights[..., 0] * x) ** 2


class Hats(nn.BasisActivation):
    def basis(self, x):
        return F.relu(1 - abs(F.clip(x, -3, 3)[..., None] - np.linspace(-3, 3, 7)))


class Blend(nn.BasisActivation):
    def basis(self, x):
        return [x, np.tanh(x), F.gelu(x), F.elu(x), mg.maximum(x, 0.5), mg.ones(1) * (x > 1)]

    def fixed_part(self, x):
        return F.softplus(x) / 3


class Branches(nn.LearnedActivation):
    def __init__(self, units, **options):
        super().__init__(units, start=[0.3, 1.0, -0.2], **options)

    def function(self, x, weights):
        left = weights[..., 0] * mg.arctan(x - weights[..., 2]) - x.detach() / 4
        right = (x * x + weights[..., 1] ** 2 + 1).sqrt() ** -1.5 * weights[..., :2].mean(-1)
        return mg.where((x < 0) | (x > 2), left, right - (2 * (x > 1) - 1) * F.sigmoid(x))


class Mish(nn.Activation):
    def forward(self, x):
        return x * F.softplus(x).tanh()


class Spike(nn.Activation):
    """A step, with a made-up slope."""

    sharpness = 2.0

    def forward(self, x):
        rule = [lambda grad, y: grad / (1 + self.sharpness * x * x)]
        return mg.record((x.data > 0).astype(x.dtype), [x], rule)


OWN_LEARNED, OWN_FIXED = [Ripple, Hats, Blend, Branches], [Mish, Spike]

"""Each fast form beside its plain form, with an ∞ or a NaN in one example, on any device."""

import contextlib
import itertools
import warnings
from unittest import mock

import numpy as np

import minigrad as mg
from minigrad import functional as F
from minigrad import nn
from minigrad.kernels import traced
from minigrad.nn.activations import Function
from minigrad.nn.columns import RankCurves
from tests.helpers import assert_close, weights_for
from tests.nn.made_up import Hats, Mish

IMAGES, ROWS = (4, 3, 6, 6), (4, 3)
# name: (the layer, the shape of its input)
SMALL = {
    "linear": (lambda: nn.Linear(3, 2), ROWS),
    "conv2d": (lambda: nn.Conv2d(3, 2, 3, padding=1), IMAGES),
    "conv2d in groups": (lambda: nn.Conv2d(3, 6, 3, 2, groups=3), IMAGES),
    "max_pool2d": (lambda: nn.MaxPool2d(2), IMAGES),
    "max_pool2d with overlaps": (lambda: nn.MaxPool2d(3, 2, 1), IMAGES),
    "relu": (nn.ReLU, IMAGES),
    "leaky_relu": (nn.LeakyReLU, IMAGES),
    "sine": (lambda: nn.Sine(3), IMAGES),
    "elu": (nn.ELU, IMAGES),
    "softplus": (nn.Softplus, IMAGES),
    "Activation": (Mish, IMAGES),
    "silu": (nn.SiLU, IMAGES),
    "gelu": (nn.GELU, IMAGES),
    "batch_norm": (lambda: nn.BatchNorm2d(3).eval(), IMAGES),
    "batch_norm on rows": (lambda: nn.BatchNorm1d(3).eval(), ROWS),
    "softmax": (nn.Softmax, IMAGES),
    "layer_norm": (lambda: nn.LayerNorm((6, 6)), IMAGES),
    "avg_pool2d": (lambda: nn.AvgPool2d(3, 2, 1), IMAGES),
    "conv2d, depthwise": (lambda: nn.Conv2d(3, 3, 3, padding=1, groups=3), IMAGES),
    "conv2d, pointwise": (lambda: nn.Conv2d(3, 2, 1), IMAGES),
    "scatter": (lambda: Function(lambda x: x[:, [0, 0, 2]] + x[:, :1]), IMAGES),
    "moments": (lambda: nn.BatchNorm2d(3), IMAGES),
    "masked": (lambda: nn.Dropout(1.0), IMAGES),
    "cross_entropy": (lambda: Loss("none"), ROWS),
    "cross_entropy as a mean": (lambda: Loss("mean"), ROWS),
    "fourier": (lambda: nn.Fourier(3), IMAGES),
    "fourier on rows": (lambda: nn.Fourier(3), ROWS),
    "fourier, long and smoothed": (lambda: nn.Fourier(3, order=7, smoothing=0.5), IMAGES),
    "added": (lambda: nn.Fourier(3, base="silu"), IMAGES),
    "kaf": (lambda: nn.KAF(3), IMAGES),
    "kaf on rows": (lambda: nn.KAF(3), ROWS),
    "spline": (lambda: nn.Spline(3), IMAGES),
    "basis": (lambda: nn.Rational(3), IMAGES),
    "basis with an axis": (lambda: Hats(3), IMAGES),
    "rank_curves": (lambda: RankCurves(3, range(3), 2, pieces=5), ROWS),
    "Sequential": (
        lambda: nn.Sequential(nn.Fourier(3), nn.MaxPool2d(2), nn.ReLU(), nn.MaxPool2d(2, 1)),
        IMAGES,
    ),
}
LARGE = {
    "conv2d by winograd": (lambda: nn.Conv2d(16, 16, 3, padding=1), (4, 16, 14, 14)),
    "conv2d by spectral": (lambda: nn.Conv2d(32, 32, 5, padding=2), (8, 32, 8, 8)),
    "conv2d by taps": (lambda: nn.Conv2d(64, 4, 1, 2), (4, 64, 3, 3)),
}


class Loss(nn.Module):
    def __init__(self, reduction):
        self.reduction = reduction

    def forward(self, logits):
        return F.cross_entropy(logits, [0, 1, 2, 0], self.reduction)


def results(layer, x, device, spoil_gradient, plain):
    x = mg.tensor(x, requires_grad=True, device=device)
    with mg.plain_ops() if plain else contextlib.nullcontext(), warnings.catch_warnings(action="ignore"):
        y = layer(x)
        gradient = weights_for(y.numpy())
        if y.ndim:
            spoil_gradient(gradient)
        return [t.numpy() for t in (y, *mg.grad(y, [x, *layer.parameters()], gradient))]


@mock.patch.multiple(traced, SMALLEST=0, SMALLEST_LEARNED=0)
def check(name, device):
    """The bad value is in the input, or in the gradient, or in an example that the loss leaves out."""
    make, shape = (SMALL | LARGE)[name]
    layer = make().astype(np.float64).to(device)
    for bad, place in itertools.product([np.inf, -np.inf, np.nan], ["input", "gradient", "left out"]):
        x = 3 * np.random.default_rng(0).normal(size=shape)
        if place != "gradient":
            x[(1,) * x.ndim] = bad

        def spoil(gradient, bad=bad, place=place):
            if place == "gradient":
                gradient[(1,) * gradient.ndim] = bad
            elif place == "left out":
                gradient[1] = 0

        fast, plain = (results(layer, x, device, spoil, plain) for plain in (False, True))
        if name == "moments" or (device == "cuda" and name.startswith("conv2d")):
            fast, plain = fast[:2], plain[:2]  # these do not spare their weights
        for ours, theirs in zip(fast, plain, strict=True):
            finite = np.isfinite(theirs)
            assert np.isfinite(ours[finite]).all(), (bad, place)
            assert_close(ours[finite], theirs[finite], least=1e-2)
        assert np.isfinite(fast[0]).all() == np.isfinite(plain[0]).all(), (bad, place)
        if name != "moments":  # a batch's own statistics join its examples
            assert np.isfinite(np.delete(fast[1], 1, 0)).all(), (bad, place)

import tracemalloc

import numpy as np
import pytest
from threadpoolctl import threadpool_limits

import minigrad as mg
from minigrad import functional as F
from minigrad import nn
from minigrad.kernels import blocked, fourier, small
from tests.helpers import assert_matches_plain


@pytest.fixture(params=["small", "blocked"])
def either_kernel(request, monkeypatch):
    monkeypatch.setattr(small, "suits", lambda x, weights: request.param == "small")


def channels_last(array):
    return np.ascontiguousarray(array.transpose(2, 3, 0, 1)).transpose(2, 3, 0, 1)


@pytest.mark.parametrize("units", [(1,), (7,), (7, 23), (7, 23, 110), (1, 23, 1)])
@pytest.mark.parametrize("layout", [np.asarray, channels_last])
@pytest.mark.parametrize("kind", ["fourier", "smoothed", "complex", "kaf"])
def test_many_blocks_match_the_plain_form(units, layout, kind, rng, monkeypatch):
    if kind == "complex":
        monkeypatch.setattr(fourier, "MOST_ORDER", 0)
    x, scale = layout(2 * rng.standard_normal((19, 7, 23, 110), np.float32)), rng.uniform(0.5, 2, units)

    def f(weights, x=x):
        x = mg.Tensor(x)
        if kind == "kaf":
            return F.kaf(x * weights.mean(), weights, np.linspace(-3, 3, 5), 0.7, scale=scale)
        return F.fourier(x * weights.mean(), weights, smoothing=0.5 * (kind == "smoothed"), scale=scale)

    assert_matches_plain(f, [1 + rng.standard_normal((*units, 5), np.float32)])


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("order", [1, 2, 5, 6, 9, 50])
def test_high_orders_stay_accurate(order, dtype, rng, either_kernel):
    assert_matches_plain(
        F.fourier,
        [rng.uniform(-5, 5, (300, 3)).astype(dtype), rng.normal(size=(3, 2 * order + 1)).astype(dtype)],
    )


@pytest.mark.parametrize("order", [fourier.MOST_ORDER, fourier.MOST_ORDER + 1])
@pytest.mark.parametrize("smoothing", [0, 0.5])
def test_each_wave_keeps_five_digits_in_float32(order, smoothing):
    x, waves = np.linspace(-4, 4, 20_001)[:, None].repeat(2 * order + 1, 1), np.eye(2 * order + 1)
    with mg.plain_ops():
        exact = F.fourier(mg.tensor(x), waves, smoothing=smoothing).numpy()
    ours = F.fourier(mg.tensor(x, dtype=np.float32), np.float32(waves), smoothing=smoothing).numpy()
    assert ours.dtype == np.float32 and abs(ours - exact).max() < 5e-6


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    ("size", "gamma"), [(20, 1.67), (20, 0.005), (20, 200), (200, 183), (200, 1), (2, 1)]
)
def test_any_bandwidth_stays_accurate_near_and_far(size, gamma, dtype, rng, either_kernel):
    x = np.concatenate([np.linspace(-12, 12, 1201), [-1e4, 1e4, 300]]).astype(dtype)[:, None]
    alpha = 30 * rng.normal(size=(1, size)).astype(dtype)
    assert_matches_plain(lambda x, a: F.kaf(x, a, np.linspace(-3, 3, size), gamma), [x, alpha])


class Powers(nn.BasisActivation):
    def basis(self, x):
        return [x**i for i in range(4)]


@pytest.mark.parametrize(
    "make",
    [
        lambda: nn.Fourier(96),
        lambda: nn.Fourier(96, order=50),
        lambda: nn.Fourier(96, smoothing=0.2),
        lambda: nn.KAF(96),
        lambda: nn.KAF(96, size=100),
        lambda: Powers(96),
    ],
)
def test_forward_and_backward_peak_below_four_inputs(make):
    layer, x = make(), mg.randn(64, 96, 32, 32, requires_grad=True)
    gradient = mg.ones(x.shape)
    tracemalloc.start()
    with threadpool_limits(16):
        layer(x).backward(gradient)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert x.grad.shape == x.shape
    assert peak <= 4 * x.data.nbytes


@pytest.mark.parametrize("layout", [np.asarray, channels_last])
def test_batch_norm_in_many_blocks_matches_the_plain_form_far_from_zero(layout, rng):
    x = mg.Tensor(layout(30 + rng.standard_normal((70, 7, 23, 110), np.float32)))
    weights = [rng.standard_normal(7, np.float32) for _ in range(2)]
    assert_matches_plain(
        lambda w, b: F.batch_norm(x + F.sin(x) * w.mean(), None, None, w, b, training=True), weights
    )


@pytest.mark.parametrize("f", [F.silu, F.gelu])
@pytest.mark.parametrize("layout", [np.asarray, channels_last])
def test_fixed_activations_in_many_blocks_match_the_plain_form(f, layout, rng):
    x = layout(4 * rng.standard_normal((19, 7, 23, 110), np.float32))
    x[0, 0, 0, :2] = -1000, 1000
    assert_matches_plain(f, [x])


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("units", [1, 16])
@pytest.mark.parametrize("kind", ["fourier", "kaf", "narrow kaf"])
def test_a_small_input_takes_the_whole_basis_and_matches_the_plain_form(kind, units, dtype, rng, monkeypatch):
    x, scale = (3 * rng.normal(size=(128, 16))).astype(dtype), rng.uniform(0.5, 2, units)
    x[0, :4] = -np.inf, np.inf, 1e4, 0
    monkeypatch.setattr(blocked, "activate", None)

    def f(x, weights):
        if kind == "fourier":
            return F.fourier(x, weights, scale=scale)
        return F.kaf(x, weights, np.linspace(-3, 3, 11), 0.7 if kind == "kaf" else 30, scale=scale)

    assert_matches_plain(f, [x, rng.normal(size=(units, 11)).astype(dtype)])

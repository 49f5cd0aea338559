"""The CUDA kernels against their plain forms. test_host_kernels.py and test_gpu.py both run these."""

import contextlib

import numpy as np
import pytest

import minigrad as mg
from minigrad import functional as F
from minigrad import nn, optim
from minigrad.kernels.cuda import conv
from minigrad.nn.activations import FIXED
from minigrad.nn.named import LEARNED
from tests.helpers import assert_close, value_and_gradients
from tests.kernels import bad_values
from tests.nn.made_up import OWN_FIXED, OWN_LEARNED

pytestmark = pytest.mark.usefixtures("cupy")
BOTH = pytest.mark.parametrize("dtype", [np.float32, np.float64])


def on_device(f):
    return lambda *tensors: f(*(t.to("cuda") for t in tensors)).to("cpu")


def assert_matches_plain(f, arrays):
    with mg.plain_ops():
        plain = value_and_gradients(f, arrays)
    for ours, theirs in zip(value_and_gradients(on_device(f), arrays), plain, strict=True):
        assert_close(ours, theirs, least=1e-2)


def activation(kind, scale=None):
    if kind == "kaf":
        return lambda x, alpha: F.kaf(x, alpha, np.linspace(-3, 3, 11), 0.7, scale=scale)
    return lambda x, weights: F.fourier(x, weights, smoothing=0.5 * (kind == "smoothed"), scale=scale)


@BOTH
@pytest.mark.parametrize("units", [(1,), (7,), (7, 5), (7, 5, 9), (1, 5, 1)])
@pytest.mark.parametrize("kind", ["fourier", "smoothed", "kaf"])
def test_activations_match_the_plain_form_for_any_sharing_and_layout(kind, units, dtype, rng):
    x, weights = 2 * rng.normal(size=(13, 7, 5, 9)).astype(dtype), rng.normal(size=(*units, 11)).astype(dtype)
    f = activation(kind, rng.uniform(0.5, 2, units))
    assert_matches_plain(f, [x, weights])
    assert_matches_plain(
        lambda x, w: f(x.transpose(2, 3, 0, 1), w), [x.transpose(2, 3, 0, 1).copy(), weights]
    )


@BOTH
@pytest.mark.parametrize("kind", ["fourier", "smoothed", "kaf"])
def test_activations_match_at_the_edges_and_far_away(kind, dtype, rng):
    x = np.array([0, 2.5, 3, 3.5, 3.6, 100, 1e4, np.inf], dtype)
    assert_matches_plain(
        activation(kind), [np.concatenate([x, -x])[:, None], rng.normal(size=(1, 11)).astype(dtype)]
    )
    y = activation(kind)(mg.tensor([[np.nan], [1]], dtype=dtype, device="cuda"), np.ones((1, 11)))
    assert np.isnan(y.numpy()).tolist() == [[True], [False]]


@BOTH
@pytest.mark.parametrize("size", [3, 101])
def test_short_and_long_bases_stay_accurate(size, dtype, rng):
    arrays = [rng.uniform(-5, 5, (300, 3)).astype(dtype), rng.normal(size=(3, size)).astype(dtype)]
    assert_matches_plain(F.fourier, arrays)
    assert_matches_plain(lambda x, alpha: F.kaf(x, alpha, np.linspace(-2, 1, size) ** 3, 9.0), arrays)


@pytest.mark.parametrize("kind", ["fourier", "kaf"])
def test_either_gradient_can_be_had_alone(kind, rng):
    x, weights = rng.normal(size=(50, 4)), rng.normal(size=(4, 11))
    assert_matches_plain(lambda x: activation(kind)(x, weights), [x])
    assert_matches_plain(lambda w: activation(kind)(mg.tensor(x, device=w.device), w), [weights])


@BOTH
@pytest.mark.parametrize(
    "window",
    [(2, 2, 0), (3, 2, 0), (3, 1, 1), ((2, 3), (2, 1), (1, 0)), (2, 3, 0), (3, 2, 1, True), (17, 1, 8)],
)
def test_pooling_matches_the_plain_form_with_ties_and_padding(window, dtype, rng):
    x = rng.integers(-6, -2, (3, 2, 8, 11)).astype(dtype)
    x[0, 0] = -np.inf
    assert_matches_plain(lambda x: F.max_pool2d(x, *window[:3], ceil_mode=len(window) > 3), [x])


@pytest.mark.parametrize("name", bad_values.SMALL)
def test_a_bad_value_goes_no_further_than_in_the_plain_form(name):
    bad_values.check(name, "cuda")


def test_a_nan_wins_its_window():
    x = mg.tensor([[[[1, np.nan, 1, 2], [5, 2, 3, 0]]]], requires_grad=True, device="cuda")
    y = F.max_pool2d(x, 2)
    y.backward(np.ones(y.shape))
    np.testing.assert_array_equal(y.numpy(), [[[[np.nan, 3]]]])
    assert x.grad.numpy().tolist() == [[[[0, 1, 0, 0], [0, 0, 1, 0]]]]


@pytest.mark.parametrize("kind", [nn.Fourier, nn.KAF])
def test_an_activation_fused_with_pooling_matches_the_plain_form(kind, rng):
    model = nn.Sequential(kind(3, init="random"), nn.MaxPool2d(3, 2)).astype(np.float64)
    assert_matches_plain(lambda x: model.to(x.device)(x), [rng.normal(size=(4, 3, 9, 7))])


def test_dropout_drops_its_share_independently_and_follows_the_seed():
    def mask(seed):
        mg.manual_seed(seed)
        return F.dropout(mg.ones(400, 500, device="cuda"), 0.3).numpy()

    first, other = mask(0), mask(1)
    assert np.array_equal(first, mask(0)) and np.allclose(np.unique(first), [0, 1 / 0.7])
    assert abs((first == 0).mean() - 0.3) < 0.005
    for neighbour in (other, np.roll(first, 1, 0), np.roll(first, 1, 1)):
        assert abs(np.corrcoef(first.ravel(), neighbour.ravel())[0, 1]) < 0.01


@pytest.mark.parametrize("kind", [nn.Fourier, nn.KAF])
def test_gradients_repeat_bit_for_bit_in_any_order_of_threads(kind, cupy, monkeypatch):
    model = nn.Sequential(kind(6), nn.MaxPool2d(3, 2)).to("cuda")
    x = mg.randn(16, 6, 21, 21, requires_grad=True, device="cuda")

    def bits():
        return [g.numpy().tobytes() for g in mg.grad(F.sin(model(x)).sum(), [x, *model.parameters()])]

    first = bits()
    monkeypatch.setattr(cupy, "threads_run_backwards", True, raising=False)  # a GPU picks its own order
    assert bits() == first


@BOTH
@pytest.mark.parametrize("most_values", [1 << 27, 1])  # the second makes each row of the output a launch
@pytest.mark.parametrize(
    ("kernel", "settings"),
    [
        ((3, 3), {"padding": 1}),
        ((1, 1), {}),
        ((2, 3), {"stride": (3, 2), "padding": (0, 2)}),
        ((3, 2), {"stride": 2, "padding": 3, "dilation": (2, 3)}),
    ],
)
def test_convolution_matches_the_plain_form(kernel, settings, most_values, dtype, rng, monkeypatch):
    monkeypatch.setattr(conv, "_MOST_VALUES", most_values)
    arrays = [rng.normal(size=shape).astype(dtype) for shape in [(2, 3, 7, 6), (4, 3, *kernel), 4]]
    assert_matches_plain(lambda x, weight, bias: F.conv2d(x, weight, bias, **settings), arrays)


@BOTH
@pytest.mark.parametrize("training", [True, False])
@pytest.mark.parametrize("shape", [(70, 3), (5, 3, 4), (4, 3, 5, 6)])
def test_batch_norm_matches_the_plain_form(shape, training, dtype, rng):
    def normalised(x, weight, bias):
        running = [mg.tensor(values, dtype=dtype, device=x.device) for values in ([1, 0, 9], [1, 2, 3])]
        y = F.batch_norm(x, *running, weight, bias, training)
        return F.concatenate([y.reshape(-1), *running])

    assert_matches_plain(normalised, [rng.normal(30, 2, size).astype(dtype) for size in (shape, 3, 3)])


@BOTH
@pytest.mark.parametrize("f", [F.relu, F.silu, F.gelu])
def test_fixed_activations_match_the_plain_form(f, dtype, rng):
    assert_matches_plain(lambda x: f(x.transpose(2, 0, 1)), [3 * rng.normal(size=(3, 4, 5)).astype(dtype)])
    assert_matches_plain(f, [np.array([0, -1e4, 1e4, -100, 100], dtype)])
    assert np.isnan(f(mg.tensor(np.nan, dtype=dtype, device="cuda")).item())


@pytest.mark.parametrize("kind", [*FIXED.values(), *OWN_FIXED, *LEARNED.values(), *OWN_LEARNED])
def test_any_activation_matches_the_plain_form(kind, rng):
    x = np.float32(np.r_[2 * rng.normal(size=(20, 3)), np.arange(-3, 3, 0.5).reshape(4, 3)])
    if issubclass(kind, nn.Activation):
        return assert_matches_plain(kind(), [x])
    layer = kind(3)
    layer.scale.data[1:] = 0.5

    def f(x, weights):
        vars(layer.to(x.device))[layer.weights_name] = weights
        return layer(x)

    assert_matches_plain(f, [x, layer.weights.numpy() + np.float32(0.1)])


@BOTH
@pytest.mark.parametrize("smoothing", [0, 0.2])
def test_cross_entropy_matches_the_plain_form(smoothing, dtype, rng):
    logits, labels = (rng.normal(size=(5, 7)) + 1000).astype(dtype), rng.integers(1, 5, 7, np.int32)
    logits[0, 0] = 0 if smoothing else -np.inf
    assert_matches_plain(lambda z: F.cross_entropy(z.T, labels, label_smoothing=smoothing), [logits])


@pytest.mark.parametrize("label", [3, -1])
def test_a_label_out_of_range_spoils_the_mean_and_its_own_gradient(label):
    logits = mg.zeros(2, 3, requires_grad=True, device="cuda")
    (loss := F.cross_entropy(logits, mg.tensor([0, label], device="cuda"))).backward()
    assert np.isnan(loss.item()) and np.isnan(logits.grad.numpy()).all(1).tolist() == [False, True]


@BOTH
@pytest.mark.parametrize(
    "make",
    [
        lambda p: optim.SGD(p, 0.1),
        lambda p: optim.SGD(p, 0.1, 0.9, weight_decay=0.1, max_norm=2),
        lambda p: optim.SGD(p, 0.1, 0.9, nesterov=True),
        lambda p: optim.Adam(p, 0.1, weight_decay=0.1, max_norm=2),
        lambda p: optim.AdamW(p, 0.1, (0.5, 0.9), weight_decay=0.1),
        lambda p: optim.Muon(p, 0.1, 0.1, ns_steps=2, max_norm=6),
        lambda p: optim.Muon(p, 0.1, nesterov=False, ns_steps=1),
    ],
)
def test_updates_and_max_norm_match_the_plain_form(make, dtype):
    results = []
    for device in ("cpu", "cuda"):
        rng = np.random.default_rng(0)
        arrays = [
            1.5 * rng.normal(size=shape).astype(dtype) for shape in [(), 5, (4, 3), (6, 2, 5, 7), (4, 3)]
        ]
        parameters = [mg.tensor(array, requires_grad=True, device=device) for array in arrays]
        parameters[-1].data = parameters[-1].data.T  # no kernel takes that, so the plain form must
        parameters.append(nn.Fourier((2, 3)).astype(dtype).to(device).weights)
        optimizer = make(parameters)
        for _ in range(3):
            for p in parameters:
                p.grad = mg.tensor(rng.normal(size=p.shape[::-1]), dtype=dtype, device=device).T
            with mg.plain_ops() if device == "cpu" else contextlib.nullcontext():
                optimizer.step()
        results.append([p.numpy() for p in parameters])
    for plain, ours in zip(*results, strict=True):
        assert_close(ours, plain)


def test_images_keep_one_order_in_memory_from_layer_to_layer():
    layers = (
        nn.Conv2d(2, 3, 3),
        nn.BatchNorm2d(3),
        nn.SiLU(),
        nn.Dropout(),
        nn.Fourier(3),
        nn.ReLU(),
        nn.MaxPool2d(2),
    )
    x = mg.randn(4, 2, 8, 8, requires_grad=True, device="cuda")
    for layer in layers:
        y = layer.to("cuda")(x)
        for images in (y, mg.grad(y, [x], y.detach())[0]):
            assert images.data.transpose(2, 3, 0, 1).flags.c_contiguous, layer
        x = mg.Tensor(y.data, requires_grad=True)


def test_a_base_is_added_in_that_order_too(rng):
    layer, x = nn.Fourier(3, base="silu").astype(np.float64), rng.normal(size=(4, 5, 2, 3))
    layer.weights.data[...] = rng.normal(size=layer.weights.shape)
    assert_matches_plain(lambda x: layer.to(x.device)(x.transpose(2, 3, 0, 1)), [x])
    assert (
        layer(mg.tensor(x, device="cuda").transpose(2, 3, 0, 1)).data.transpose(2, 3, 0, 1).flags.c_contiguous
    )


def test_dropouts_gradient_passes_through_the_same_mask():
    x = mg.ones(3, 2, 4, 5, requires_grad=True, device="cuda")
    y = F.dropout(x, 0.5)
    assert np.array_equal(mg.grad(y.sum(), [x])[0].numpy(), y.numpy())

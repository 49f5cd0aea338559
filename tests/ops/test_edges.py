"""Ties, zeros, saturation, NaN, infinities and empty batches."""

import contextlib

import numpy as np
import pytest

import minigrad as mg
from minigrad import functional as F
from tests.helpers import leaf

INF, NAN = np.inf, np.nan


@pytest.fixture(params=["fast", "fast, as for large inputs", "plain"], autouse=True)
def both_forms(request, monkeypatch):
    if "large" in request.param:
        monkeypatch.setattr(pytest.importorskip("minigrad.kernels.small"), "suits", lambda *_: False)
    with mg.plain_ops() if request.param == "plain" else contextlib.nullcontext():
        yield


def run(f, values, dtype=np.float64):
    x = leaf(values, dtype)
    y = f(x)
    y.sum().backward()
    return y.numpy(), x.grad.numpy()


def pool(x, *args):
    return F.max_pool2d(x.reshape(1, 1, 2, 2), *args)


@pytest.mark.parametrize(
    ("f", "values", "gradient"),
    [
        (F.max, [1, 3, 3], [0, 0.5, 0.5]),
        (lambda x: x.min(-1), [[1, 1], [2, 3]], [[0.5, 0.5], [1, 0]]),
        (F.max, [1, NAN, INF], [0, 1, 0]),
        (F.max, [-INF, -INF], [0.5, 0.5]),
        (lambda x: F.maximum(x, 1), [0, 1, 2], [0, 0.5, 1]),
        (lambda x: F.minimum(x, x), [2], [1]),
        (lambda x: pool(x, 2), [1, 3, 3, 3], [0, 1, 0, 0]),
        (lambda x: pool(x, 2), [1, NAN, INF, 3], [0, 1, 0, 0]),
        (lambda x: pool(x, 2, 2, 1), [-INF] * 4, [1, 1, 1, 1]),
        (lambda x: pool(x, 3, 1, 1), [0, 0, 0, 1], [0, 0, 0, 4]),
        (lambda x: x**0, [0, 2], [0, 0]),
        (lambda x: x**1, [0], [1]),
        (lambda x: x**2, [0, -3], [0, -6]),
        (lambda x: 0**x, [0, 2], [0, 0]),
        (lambda x: x[0] ** x[1], [0, 0], [0, 0]),
        (F.prod, [0, 2, 3], [6, 0, 0]),
        (F.prod, [0, 0, 3], [0, 0, 0]),
        (F.std, [2, 2], [0, 0]),
        (F.abs, [-2, 0], [-1, 0]),
        (F.relu, [-INF, 0, INF, NAN], [0, 0, 1, 1]),
        (lambda x: F.clip(x, 0, 1), [-1, 0, 1, INF], [0, 1, 1, 0]),
        (lambda x: F.where(x > 0, x, 0), [NAN, 1], [0, 1]),
        (F.logsumexp, [-INF, 5], [0, 1]),
        (lambda x: F.cross_entropy(x, [1]), [[-INF, 0, 0]], [[0, -0.5, 0.5]]),
    ],
)
def test_gradients_at_special_points(f, values, gradient):
    np.testing.assert_allclose(run(f, values)[1], gradient, atol=1e-15)


def test_an_infinite_gradient_stops_where_none_should_pass():
    x = leaf([-1, 2, 0, 1])
    assert mg.grad(F.relu(x), x, [INF, 1, NAN, 1])[0].tolist() == [0, 1, 0, 1]
    assert mg.grad(pool(x, 2), x, [[[[INF]]]])[0].tolist() == [0, INF, 0, 0]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    "f",
    [
        F.sigmoid,
        F.softplus,
        F.softmax,
        F.log_softmax,
        F.logsumexp,
        F.tanh,
        F.elu,
        F.silu,
        lambda x: F.cross_entropy(x, [0]),
    ],
)
def test_saturation_stays_finite_without_a_warning(f, dtype):
    x = leaf([[-1000, 0, 1000]], dtype)
    y = f(x)
    (first,) = mg.grad(y.sum(), x, create_graph=True)
    assert all(np.isfinite(t).all() for t in (y, first, *mg.grad(first.sum(), x)))


def test_small_tails_keep_their_digits():
    assert F.sigmoid(np.float64(-50)).item() == pytest.approx(np.exp(-50), rel=1e-12)
    assert F.softplus(np.float64(-50)).item() == pytest.approx(np.exp(-50), rel=1e-12)
    assert F.cross_entropy(np.array([[-1000.0, 1000.0]]), [0]).item() == 2000


def test_padding_never_wins_a_max_pool():
    assert (F.max_pool2d(np.full((1, 2, 4, 5), -5.0), 3, 2, padding=1, ceil_mode=True) == -5).all()


def fourier(x):
    return F.fourier(x, np.arange(11.0)[None])


def kaf(x):
    return F.kaf(x, np.ones((1, 20)), np.linspace(-3, 3, 20), 1.67)


@pytest.mark.parametrize("f", [F.relu, F.sigmoid, F.softplus, F.elu, fourier, kaf, lambda x: F.clip(x, 0, 1)])
def test_a_nan_is_kept_and_stays_in_its_place(f):
    assert np.isnan(f(mg.tensor([[1.0, NAN, 0.0]])).numpy()).tolist() == [[False, True, False]]


@pytest.mark.parametrize("smoothing", [0, 0.25])
def test_fourier_tails_are_constant_and_still_teach_the_coefficients(smoothing):
    x, c = leaf([[-INF], [-100], [100], [INF]]), leaf(np.arange(11.0)[None])
    y = F.fourier(x, c, smoothing=smoothing)
    y[2:].sum().backward()
    np.testing.assert_allclose(y.numpy(), fourier(np.array([[-3.0], [-3], [3], [3]])).numpy())
    angles = np.arange(1, 6) * np.pi * 3 / 4
    np.testing.assert_allclose(c.grad.numpy()[0] / 2, [1, *np.cos(angles), *np.sin(angles)], atol=1e-12)
    assert not x.grad.any()


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_kaf_is_finite_at_its_centres_and_zero_far_away(dtype):
    y, slope = run(kaf, [[*np.linspace(-3, 3, 20), -1e4, 1e4, 1e30, -INF]], dtype)
    assert (
        np.isfinite(slope).all() and (y[0, :20] > 1).all() and not y[0, 20:].any() and not slope[0, 20:].any()
    )


@pytest.mark.parametrize(
    ("f", "shape"),
    [
        (lambda x: F.conv2d(x, mg.ones(5, 2, 3, 3)), (0, 5, 2, 2)),
        (lambda x: F.max_pool2d(x, 2), (0, 2, 2, 2)),
        (lambda x: F.avg_pool2d(x, 2), (0, 2, 2, 2)),
        (lambda x: F.linear(x, mg.ones(3, 4)), (0, 2, 4, 3)),
        (lambda x: F.batch_norm(x, mg.zeros(2), mg.ones(2), training=True), (0, 2, 4, 4)),
        (lambda x: F.cross_entropy(x[:, 0, 0], [], "none"), (0,)),
        (lambda x: F.prod(x, 0), (2, 4, 4)),
        (mg.nn.Flatten(), (0, 32)),
        *((f, (0, 2, 4, 4)) for f in (F.relu, F.softmax, F.dropout, fourier, kaf)),
    ],
)
def test_an_empty_batch_goes_through(f, shape):
    y, gradient = run(f, np.zeros((0, 2, 4, 4)))
    assert (y.shape, gradient.shape) == (shape, (0, 2, 4, 4))


IMAGES = mg.zeros(2, 3, 4, 4)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: F.mse_loss(mg.zeros(8, 1), mg.zeros(8)), r"\(8, 1\).*\(8,\)"),
        (lambda: F.cross_entropy(mg.zeros(2, 10), [3, 10]), "label 10 is out of range for 10 classes"),
        (lambda: F.cross_entropy(mg.zeros(2, 10), [3, -1]), "label -1"),
        (lambda: F.cross_entropy(mg.zeros(2, 10), [[3], [1]]), r"\(2, 10\) and \(2, 1\)"),
        (lambda: F.cross_entropy(mg.zeros(2, 10), [0.5, 1.0]), "integers"),
        (lambda: F.conv2d(IMAGES, mg.zeros(32, 1, 3, 3)), r"3 channels but weight \(32, 1, 3, 3\) expects 1"),
        (lambda: F.conv2d(IMAGES, mg.zeros(2, 3, 5, 5)), "does not fit"),
        (lambda: F.conv2d(IMAGES, mg.zeros(2, 3, 3, 3), mg.zeros(1)), "bias"),
        (lambda: F.conv2d(IMAGES, mg.zeros(2, 3, 3, 3), stride=0), "stride"),
        (lambda: F.max_pool2d(IMAGES[0], 2), r"\(N, C, H, W\)"),
        (lambda: F.max_pool2d(IMAGES, 2, padding=2), "half"),
        (lambda: F.linear(IMAGES, mg.zeros(5, 48)), "Flatten"),
        (lambda: F.fourier(IMAGES, mg.zeros(4, 11)), r"units \(4,\).*\(2, 3, 4, 4\)"),
        (lambda: F.fourier(IMAGES, mg.zeros(3, 10)), "2.order . 1"),
        (lambda: F.fourier(IMAGES, mg.zeros(3, 11), tail=4), "tail"),
        (lambda: F.kaf(IMAGES, mg.zeros(3, 5), np.arange(4), 1), r"\(4,\) and \(3, 5\)"),
        (lambda: F.kaf(IMAGES, mg.zeros(3, 4), np.arange(4), 0), "gamma"),
        (lambda: F.dropout(IMAGES, 1.5), "chance to drop"),
        (lambda: F.batch_norm(mg.zeros(1, 3), None, None, training=True), "more than one value"),
        (lambda: IMAGES.sum(4), "out of bounds"),
        (lambda: IMAGES.transpose(0, 1), "swapaxes"),
    ],
)
def test_a_mistake_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_non_square_everything(torch, rng):
    arrays = rng.normal(size=(2, 3, 7, 10)), rng.normal(size=(4, 3, 2, 3))
    ours, theirs = [leaf(a) for a in arrays], [torch.tensor(a, requires_grad=True) for a in arrays]
    losses = [
        (f.max_pool2d(f.conv2d(*inputs, stride=(2, 1), padding=(0, 2)), (2, 3), (2, 1), (0, 1)) ** 2).sum()
        for f, inputs in [(F, ours), (torch.nn.functional, theirs)]
    ]
    for loss in losses:
        loss.backward()
    assert losses[0].item() == pytest.approx(losses[1].item(), rel=1e-12)
    for a, b in zip(ours, theirs, strict=True):
        np.testing.assert_allclose(a.grad.numpy(), b.grad.numpy(), atol=1e-10)


MANY = 70_000  # float16 ends at 65,504


@pytest.mark.parametrize(
    ("f", "expected"),
    [
        (F.mean, 0.5),
        (lambda x: x.reshape(-1, 2).sum(0)[0], 17_500),
        (lambda x: x.cumsum()[9_999], 5000),
        (lambda x: (x * np.resize([0, 2], MANY)).var(), 0.25),
        (lambda x: (x * np.resize([0, 2], MANY)).std(), 0.5),
        (F.logsumexp, 0.5 + np.log(MANY)),
        (lambda x: -F.log_softmax(x)[0], np.log(MANY)),
        (lambda x: F.softmax(x)[0], 1 / MANY),
        (F.norm, 0.5 * MANY**0.5),
        (lambda x: F.mse_loss(x, np.zeros(MANY)), 0.25),
        (lambda x: F.cross_entropy(x.reshape(-1, 1) * [1, 1], np.zeros(MANY, int)), np.log(2)),
        (lambda x: F.batch_norm(x[:, None] + 1, None, None, None, x[:1], training=True)[0, 0], 0.5),
        (lambda x: F.avg_pool2d(4000 * x[:64].reshape(1, 1, 8, 8), 8).sum(), 2000),
        (lambda x: mg.grad(x.max(), x)[0][0], 1 / MANY),
        (lambda x: mg.grad(x[np.zeros(5000, int)].sum(), x)[0][0], 5000),
    ],
)
def test_float16_can_count(f, expected):
    y = f(leaf(np.full(MANY, 0.5), np.float16))
    assert y.dtype == np.float16 and y.item() == pytest.approx(expected, rel=5e-3)


def test_no_degree_of_freedom_gives_an_infinite_variance():
    assert [F.var([1, 3], ddof=2).item(), F.var([1, 3], ddof=3).item(), F.std([1, 3], ddof=3).item()] == [
        INF
    ] * 3


def test_an_empty_axis_gives_an_empty_result():
    for f in (F.softmax, F.log_softmax):
        assert [part.shape for part in run(f, np.zeros((2, 0)))] == [(2, 0)] * 2
    assert F.logsumexp(np.zeros((2, 0)), 1).tolist() == [-INF, -INF]


def test_binary_cross_entropy_is_finite_at_saturation():
    y, slope = run(lambda x: F.binary_cross_entropy_with_logits(x, [1, 1], "none"), [-1000, 1000])
    assert (y.tolist(), slope.tolist()) == ([1000, 0], [-1, 0])

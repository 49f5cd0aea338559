"""A traced function gives what its plain form gives, and one that cannot be traced runs in that form."""

import tracemalloc
from functools import partial
from unittest import mock

import numpy as np
import pytest
from scipy.special import erfc

import minigrad as mg
from minigrad import functional as F
from minigrad import nn
from minigrad.kernels import replay, ufuncs
from minigrad.nn.activations import FIXED
from minigrad.nn.named import LEARNED
from tests.helpers import assert_close, weights_for
from tests.nn.made_up import OWN_FIXED, OWN_LEARNED, Ripple, Spike

SHAPE = (40, 6, 11, 13)


@pytest.fixture
def replays():
    with mock.patch.object(replay, "activate", wraps=replay.activate) as spy:
        yield spy


def results(layer, x):
    x = mg.Tensor(x, requires_grad=True)
    y = layer(x)
    return [t.numpy() for t in (y, *mg.grad(y, [x, *layer.parameters()], weights_for(y.numpy())))]


def assert_as_plain(layer, x):
    quick = results(layer, x)
    with mg.plain_ops():
        for ours, theirs in zip(quick, results(layer, x), strict=True):
            assert_close(ours, theirs, least=1e-2)
    with mg.no_grad():
        assert_close(layer(mg.Tensor(x)).numpy(), quick[0])


def inputs(rng, shape=SHAPE, dtype=np.float32):
    x = 2 * rng.normal(size=shape).astype(dtype)
    x.flat[:13] = np.arange(-3, 3.5, 0.5)  # the kinks
    return x


def written(function, start=(1.0, 0.5), units=6):
    return type("Mine", (nn.LearnedActivation,), {"function": staticmethod(function)})(units, start)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("kind", [*FIXED.values(), *OWN_FIXED])
def test_a_fixed_activation(kind, dtype, rng, replays):
    assert_as_plain(kind(), inputs(rng, (160, *SHAPE[1:]), dtype))
    assert replays.called or kind in (nn.Tanh, nn.Sigmoid, nn.Abs)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("kind", [*LEARNED.values(), *OWN_LEARNED, partial(nn.Polynomial, orthogonal=True)])
def test_a_learned_activation_in_any_layout(kind, dtype, rng, replays):
    for units, axis, base in [
        (6, 1, None),
        (1, 1, "silu"),
        ((6, 11), 1, None),
        (13, -1, "relu"),
        (19, 0, None),
    ]:
        layer = kind(units, axis=axis, base=base).astype(dtype)
        layer.weights.data += rng.normal(0, 0.2, layer.weights.shape)
        layer.scale.data[...] = rng.uniform(0.5, 1, layer.units) if units != 6 else 1
        x = inputs(rng, (19, *SHAPE[1:]), dtype)
        assert_as_plain(layer, np.asfortranarray(x) if base else x)
    assert replays.called == (kind not in (nn.Fourier, nn.KAF, nn.Spline))


@pytest.mark.parametrize("shape", [(3001, 200), (3, 200_003), (600_011,)])
@pytest.mark.parametrize("kind", [nn.Rational, nn.Spline, Ripple])
def test_many_blocks(kind, shape, rng):
    assert_as_plain(kind(shape[-1] if len(shape) > 1 else 1).astype(np.float64), inputs(rng, shape, float))


def test_a_graph_can_be_walked_twice_and_for_either_input(rng):
    layer, x = nn.Rational(6), mg.Tensor(inputs(rng), requires_grad=True)
    y = layer(x).sum()
    both = mg.grad(y, [x, layer.weights], retain_graph=True)
    for leaf, expected in zip([x, layer.weights], both, strict=True):
        np.testing.assert_array_equal(mg.grad(y, leaf, retain_graph=True)[0].numpy(), expected.numpy())


def test_no_trace_is_stale(rng, replays):
    now = {"factor": 1.0, "wave": F.sin, "hold": lambda x: x, "which": 0, "knots": np.zeros(2)}

    def function(x, weights):
        both = mg.stack([x, x.detach()], -1)[..., now["which"]]
        hinges = F.relu(x[..., None] - now["knots"]).sum(-1)
        return now["wave"](now["factor"] * weights[..., 0] * x) * now["hold"](x) + both + hinges

    layer, x = written(function), inputs(rng)
    changes = {"factor": 2.5, "wave": F.cos, "hold": mg.Tensor.detach, "which": 1, "knots": np.arange(2.0)}
    assert_as_plain(layer, x)
    for name, value in changes.items():
        now[name] = value
        assert_as_plain(layer, x)
    now["knots"][0] = -1
    assert_as_plain(layer, x)
    assert replays.call_count == 2 * (len(changes) + 2)


def test_a_setting_that_only_a_rule_reads_acts_too(rng, replays):
    layer, x = Spike(), inputs(rng)
    for layer.sharpness in (2.0, 5.0):
        assert_as_plain(layer, x)
    assert replays.call_count == 4


CHANNELS = np.arange(13.0)
UNTRACEABLE = {
    "a branch": lambda x, w: w[..., 0] * (x if x.max() > 20 else -x),
    "a mean": lambda x, w: w[..., 0] * (x - x.mean()),
    "a mean over the batch": lambda x, w: w[..., 0] * (x - x.mean(0)),
    "a softmax": lambda x, w: w[..., 0] * F.softmax(x),
    "a flip": lambda x, w: w[..., 0] * x[..., ::-1],
    "a flipped batch": lambda x, w: w[..., 0] * x[::-1],
    "the weights of all units": lambda x, w: x * w.mean(),
    "an array for each place": lambda x, w: w[..., 0] * x + CHANNELS,
    "the values": lambda x, w: w[..., 0] * x * np.interp(x.numpy(), [0, 1], [1, 2]),
}


@pytest.mark.parametrize("rows", [40, 400])
@pytest.mark.parametrize("name", UNTRACEABLE)
def test_what_cannot_be_traced_gives_the_plain_forms_result(name, rows, rng, replays):
    x = inputs(rng, (rows, *SHAPE[1:]))
    x[3, 0, 0, 0] = 30
    assert_as_plain(written(UNTRACEABLE[name]), x)
    assert not replays.called


def test_and_it_still_saves_memory():
    class Looks(nn.BasisActivation):
        def basis(self, x):
            return F.sin(x[..., None] * np.arange(8) + np.isnan(x.numpy()).any())

    layer, x = Looks(32), mg.randn(512, 32, 16, 16, requires_grad=True)
    gradient = mg.ones(x.shape)
    tracemalloc.start()
    layer(x).backward(gradient)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 5 * x.data.nbytes


def test_a_parameter_beside_the_weights_gets_its_gradient(rng):
    layer = written(lambda x, w: w[..., 0] * F.sin(layer.rate * x))
    layer.rate = nn.Parameter(1.5)
    assert_as_plain(layer, inputs(rng))


def test_a_random_function_draws_what_its_plain_form_draws(rng):
    layer, x = written(lambda x, w: w[..., 0] * x + mg.rand(1) * F.dropout(x)), inputs(rng)
    mg.manual_seed(1)
    quick = layer(mg.Tensor(x)).numpy()
    mg.manual_seed(1)
    with mg.plain_ops():
        np.testing.assert_array_equal(quick, layer(mg.Tensor(x)).numpy())


def test_a_layer_that_keeps_notes_keeps_real_ones_once(rng):
    class Watchful(nn.Activation):
        def __init__(self, keep):
            self.keep, self.calls, self.seen = keep, 0, []

        def forward(self, x):
            self.keep(self, x)
            return x * x

    x = mg.Tensor(inputs(rng))
    counter, collector = (
        Watchful(lambda s, x: setattr(s, "calls", s.calls + 1)),
        Watchful(lambda s, x: s.seen.append(x)),
    )
    for _ in range(2):
        counter(x), collector(x)
    assert counter.calls == len(collector.seen) == 2 and all(seen is x for seen in collector.seen)


def test_a_mistake_in_the_function_raises_as_in_the_plain_form(rng):
    with pytest.raises(IndexError, match="out of bounds"):
        written(lambda x, w: x * w[..., 2])(mg.Tensor(inputs(rng)))


@pytest.mark.parametrize(
    "make",
    [
        nn.Fourier,
        nn.KAF,
        Ripple,
        partial(nn.Fourier, edges=False),
        partial(nn.Fourier, smoothing=0.4),
        partial(nn.KAF, gamma=40),
    ],
)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_the_gradients_of_a_physics_loss(make, dtype, rng):
    layer, x = (
        make(6, init="random").astype(dtype),
        mg.Tensor(inputs(rng, (300, 6), dtype), requires_grad=True),
    )
    layer.scale.data[1:] = 0.7

    def gradients():
        (slope,) = mg.grad(F.sin(layer(x)).sum(), x, create_graph=True)
        (curvature,) = mg.grad(slope.sum(), x, create_graph=True)
        return [
            t.numpy() for t in (slope, curvature, *mg.grad(F.square(curvature).sum(), [x, layer.weights]))
        ]

    quick = gradients()
    with mg.plain_ops():
        for ours, theirs in zip(quick, gradients(), strict=True):
            assert_close(ours, theirs)


@pytest.mark.parametrize(("kind", "plain"), [(nn.Fourier, "fourier.series"), (nn.KAF, "kaf.gaussians")])
def test_they_never_take_the_plain_form(kind, plain):
    layer, x = kind(3), mg.randn(5, 3, requires_grad=True)
    with mock.patch(f"minigrad.ops.{plain}", None):
        (slope,) = mg.grad(layer(x).sum(), x, create_graph=True)
        mg.grad(slope.sum(), x, create_graph=True)[0].sum().backward()
    assert layer.weights.grad.numpy().any()


def test_the_fit_to_erfc_holds_everywhere():
    z = np.r_[np.linspace(-12, 12, 100_001), -np.inf, -1e30, 1e30, np.inf].astype(np.float32)
    with np.errstate(over="ignore"):
        assert abs(ufuncs.erfc(z) - erfc(z.astype(float))).max() < 4e-7

import re
import types

import numpy as np
import pytest

import minigrad as mg
from minigrad import functional as F
from minigrad import nn
from tests.helpers import leaf


def square_with(rule):
    return lambda x: mg.record(x.data**2, [x], [lambda grad, y: rule(grad, x)])


WRONG = {
    "sign": lambda grad, x: -2 * x * grad,
    "a tenth of a percent": lambda grad, x: 2.002 * x * grad,
    "ignores grad": lambda grad, x: 2 * x,
    "errors that cancel in a sum": lambda grad, x: 2 * x * F.flip(grad),
    "nan": lambda grad, x: grad * np.nan,
}


@pytest.mark.parametrize("fault", WRONG)
@pytest.mark.parametrize("size", [4, 5000])
def test_wrong_gradients_are_caught(fault, size, rng):
    with pytest.raises(mg.GradcheckError):
        mg.gradcheck(square_with(WRONG[fault]), [rng.normal(size=size)])


@pytest.mark.parametrize("shape", [(3, 4), (300, 40)])
def test_a_failure_names_the_input_the_index_and_both_values(shape):
    factor = np.full(shape, 2.0)
    factor[2, 1] = 2.5
    square = square_with(lambda grad, x: grad * x * factor)
    with pytest.raises(mg.GradcheckError, match=r"input 1 at index \(2, 1\)") as caught:
        mg.gradcheck(lambda a, b: a + square(b), [np.ones(shape), np.ones(shape)])
    analytic, numerical = map(
        float, re.search(r"analytic (\S+), numerical (\S+)", str(caught.value)).groups()
    )
    assert analytic / numerical == pytest.approx(1.25, rel=1e-5)


def test_a_dropped_graph_is_caught():
    with pytest.raises(mg.GradcheckError, match="analytic 0,"):
        mg.gradcheck(lambda x: x.detach() * 2, [np.ones(2)])


def test_a_wrong_second_derivative_is_caught():
    square = square_with(lambda grad, x: 2 * x.detach() * grad)
    assert mg.gradcheck(square, [np.ones(2)])
    with pytest.raises(mg.GradcheckError, match="order 2"):
        mg.gradcheck(square, [np.ones(2)], order=2)


@pytest.mark.parametrize(
    "f", [F.relu, F.abs, F.max, lambda x: F.clip(x, 0, 1), lambda x: F.max_pool2d(x[None, None], 2)]
)
@pytest.mark.parametrize("repeat", [1, 6])  # 6 is beyond max_size, so random directions are checked
def test_kinks_and_ties_pass(f, repeat):
    assert mg.gradcheck(f, [np.tile([[0, 1, 1, -2], [3e-7, -4e-7, 1, 0]], (repeat, repeat))], max_size=100)


def test_a_slope_outside_both_sides_of_a_kink_fails():
    with pytest.raises(mg.GradcheckError):
        mg.gradcheck(lambda x: mg.record(abs(x.data), [x], [lambda grad, y: grad * 1.5]), [np.zeros(2)])


def test_large_values_do_not_fail_on_rounding(rng):
    assert mg.gradcheck(lambda x: F.exp(x).sum() + 1e6, [rng.normal(size=5)])


def test_a_float32_model_is_checked_in_float64_and_left_as_it_was(rng):
    model = nn.Sequential(nn.Linear(3, 4), nn.Fourier(4), nn.Dropout(0.3), nn.Linear(4, 2))
    before, x = model.state_dict(), leaf(rng.normal(size=(5, 3)), np.float32)
    assert mg.gradcheck(
        lambda x, labels, *_: F.cross_entropy(model(x), labels), [x, np.arange(5) % 2, *model.parameters()]
    )
    for name, parameter in model.named_parameters():
        assert parameter.grad is None and parameter.data.tobytes() == before[name].data.tobytes()


def test_nothing_to_check_is_an_error():
    with pytest.raises(ValueError, match="nothing to check"):
        mg.gradcheck(lambda n: n * 2, [np.arange(3)])


def sine_times(factor):
    """The sine, with its rule off by a factor."""
    return lambda x: mg.record(np.sin(x.data), [x], [lambda grad, y: grad * factor * F.cos(x)])


def alternating(x, large, small):
    return np.resize([large, small], x.shape)


def last_only(sine, x):
    return F.concatenate([F.sin(x[:-1]), sine(x[-1:])])


SIZES = {
    "tiny outputs": lambda sine, x: 1e-8 * sine(x),
    "huge outputs": lambda sine, x: 1e8 * sine(x),
    "an offset": lambda sine, x: sine(x) + 1e7,
    "an offset that cancels": lambda sine, x: (sine(x) + 1e7) - 1e7,
    "a small output among large ones": lambda sine, x: last_only(sine, x) * alternating(x, 1e8, 1e-8),
    "a small term among large ones": lambda sine, x: (last_only(sine, x) * alternating(x, 1e2, 1e-2)).sum(),
    "quick waves": lambda sine, x: sine(1e3 * x),
}


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize("max_size", [500, 3])
def test_the_tolerance_follows_the_size_of_the_function(size, max_size, rng):
    x = rng.normal(size=6)
    assert mg.gradcheck(lambda x: SIZES[size](sine_times(1), x), [x], max_size=max_size)
    for factor in (-1, 0, 1.05):
        with pytest.raises(mg.GradcheckError, match=r"numerical \S+$"):
            mg.gradcheck(lambda x, k=factor: SIZES[size](sine_times(k), x), [x], max_size=max_size)


@pytest.mark.parametrize("scale", [1e-9, 1e9])
def test_the_step_follows_the_size_of_the_input(scale, rng):
    x = scale * rng.uniform(0.5, 2, 4)
    assert mg.gradcheck(F.log, [x], order=2)
    with pytest.raises(mg.GradcheckError):
        mg.gradcheck(lambda x: sine_times(1.01)(F.log(x)), [x])


@pytest.mark.parametrize("factor", [1, -1, 0])
@pytest.mark.parametrize("max_size", [500, 1])
def test_where_differences_cannot_tell_the_check_says_so(factor, max_size):
    with pytest.raises(mg.GradcheckError, match="cannot tell"):
        mg.gradcheck(lambda x: sine_times(factor)(x) + 1e16, [np.ones(2)], max_size=max_size)


def test_an_input_that_is_drowned_by_another_does_not_pass():
    with pytest.raises(mg.GradcheckError, match="input 1 .* cannot tell"):
        mg.gradcheck(lambda a, b: 1e9 * a + 1e-9 * sine_times(-1)(b), [np.ones(2), np.ones(2)])


@pytest.mark.parametrize(
    ("f", "x"),
    [
        (lambda x: x**3, [0.0]),
        (F.relu, [-1.0, 0.0]),
        (F.tanh, [0.5, 15.0, 40.0]),
        (lambda x: F.cross_entropy(x, [0, 1], "none"), [[30.0, 0.0], [1.0, 2.0]]),
        (lambda x: F.softmax(x).sum(), [0.3, 1.0, -2.0]),
    ],
)
def test_flat_places_pass(f, x):
    assert mg.gradcheck(f, [np.array(x)], order=2)


def test_a_rule_that_is_not_differentiable_in_its_gradient_is_caught_at_second_order():
    with pytest.raises(mg.GradcheckError, match="`grad`.*order 2"):
        mg.gradcheck(square_with(lambda grad, x: 2 * x * grad.detach()), [np.ones(2)], order=2)


@pytest.mark.parametrize("x", [mg.ones(2), np.ones(2, np.float32), 1.5, leaf([1, 2]) * 2])
def test_every_listed_float_is_checked(x):
    with pytest.raises(mg.GradcheckError, match="input 0"):
        mg.gradcheck(lambda x, w: sine_times(-1)(x) * w, [x, leaf([1, 2])])


def test_a_frozen_parameter_is_checked_and_stays_frozen():
    weight = nn.Parameter([1.0, 2.0], requires_grad=False)
    with pytest.raises(mg.GradcheckError, match="input 1"):
        mg.gradcheck(lambda x, _: x * sine_times(-1)(weight), [mg.ones(2), weight])
    assert not weight.requires_grad and weight.dtype == np.float32


def test_floats_inside_a_list_are_refused():
    layer = nn.Linear(2, 2)
    with pytest.raises(TypeError, match=r"\*layer.parameters"):
        mg.gradcheck(lambda x, _: layer(x), [mg.ones(1, 2), layer.parameters()])


@pytest.mark.parametrize("training", [True, False])
def test_listed_running_statistics_are_checked(training):
    inputs = [mg.randn(4, 2), mg.randn(2), mg.rand(2) + 1, mg.randn(2), mg.randn(2)]
    before = [x.tolist() for x in inputs]
    assert mg.gradcheck(F.batch_norm, [*inputs, training])
    assert [x.tolist() for x in inputs] == before


class Restless(nn.Module):
    """Each call changes all that it can, and its output depends on that."""

    def __init__(self):
        self.layers = nn.Sequential(nn.Linear(3, 3), nn.BatchNorm1d(3, momentum=None), nn.Dropout(0.3))
        self.gain, self.calls, self.generator = nn.Buffer(1.0), 0, np.random.default_rng(0)

    def forward(self, x):
        self.calls += 1
        self.gain[...] = self.gain * 1.5
        return self.layers(x) * self.gain * self.calls * self.generator.uniform(1, 2)


models = types.ModuleType("models")
WAYS = {
    "closure": lambda model: lambda x, *_: model(x),
    "global": lambda model: lambda x, *_: models.model.forward(x),
    "wrong": lambda model: lambda x, *_: model(sine_times(-1)(x)),
    "crash": lambda model: lambda x, *_: model(x).reshape(7),
}


@pytest.mark.parametrize("way", WAYS)
def test_a_check_leaves_the_layer_and_the_random_state_as_they_were(way):
    def state():
        tensors = [(p.dtype, id(p.data), id(p.grad), p.grad.tolist()) for p in model.parameters()]
        values = {name: (value.dtype, value.tolist()) for name, value in model.state_dict().items()}
        streams = [g.bit_generator.state for g in (model.generator, mg.backend.rng())]
        return tensors, values, streams, model.calls, x.dtype, x.requires_grad, x.grad

    model = models.model = Restless()
    x = mg.randn(5, 3)
    loss = F.sin(model(x)).sum()
    loss.backward(retain_graph=True)
    before = state()
    if way in ("wrong", "crash"):
        with pytest.raises((mg.GradcheckError, ValueError), match="input 0|reshape"):
            mg.gradcheck(WAYS[way](model), [x, *model.parameters()])
    else:
        assert mg.gradcheck(WAYS[way](model), [x, *model.parameters()])
    assert state() == before
    loss.backward()  # a graph from before the check is not stale


def test_the_rounding_of_many_outputs_does_not_pass_for_a_kink(rng):
    matrix = rng.normal(size=(2, 5000))
    with pytest.raises(mg.GradcheckError):
        mg.gradcheck(lambda x: sine_times(1.5)(x) @ matrix + 1e13, [np.ones(2)])


def cnn(middle, side, batch):
    """The loss as a function that counts its calls, and its inputs."""
    layers = nn.Conv2d(1, 4, 3, padding=1), nn.BatchNorm2d(4), nn.ReLU(), nn.MaxPool2d(2), nn.Flatten()
    model, calls = nn.Sequential(*layers), []
    last = nn.Linear(side * side, 10)

    def loss(x, *_):
        calls.append(1)
        return F.cross_entropy(F.linear(model(x), middle(last.weight), last.bias), np.arange(batch) % 10)

    return loss, [mg.randn(batch, 1, side, side), *model.parameters(), *last.parameters()], calls


@pytest.mark.parametrize(("side", "batch"), [(8, 4), (34, 8)])  # about 700 and 12,000 parameters
def test_a_whole_network_takes_a_few_calls_for_each_input(side, batch):
    loss, inputs, calls = cnn(lambda weight: weight, side, batch)
    assert mg.gradcheck(loss, inputs) and len(calls) < 500


def test_one_slightly_wrong_slope_in_a_whole_network_is_named():
    factor = np.ones((10, 64))
    factor[3, 17] = 1.001
    loss, inputs, _ = cnn(lambda w: mg.record(w.data, [w], [lambda grad, y: grad * factor]), 8, 4)
    with pytest.raises(mg.GradcheckError, match=r"input 5 at index \(3, 17\).* numerical \S+$"):
        mg.gradcheck(loss, inputs)


def test_many_kinks_near_the_point_do_not_pass_for_rounding(rng):
    offsets, calls = rng.uniform(-0.01, 0.01, 20_000), []

    def f(x):
        calls.append(1)
        return F.relu(x.mean() - 1 + offsets).mean()

    assert mg.gradcheck(f, [np.ones(600)]) and len(calls) < 500


def test_a_failure_at_ties_says_so_and_one_elsewhere_does_not():
    mg.manual_seed(3)
    model = nn.Sequential(nn.Conv2d(1, 2, 3), nn.ReLU(), nn.MaxPool2d(2), nn.Flatten(), nn.Linear(8, 3))
    with pytest.raises(mg.GradcheckError, match="tie"):
        mg.gradcheck(model, [mg.zeros(1, 1, 6, 6)])
    assert mg.gradcheck(model, [mg.randn(1, 1, 6, 6)])
    with pytest.raises(mg.GradcheckError, match=r"numerical \S+$"):
        mg.gradcheck(square_with(WRONG["sign"]), [np.ones(2)])


@pytest.mark.parametrize(("order", "max_size"), [(1, 500), (2, 500), (1, 2)])
def test_the_finite_outputs_beside_a_mask_are_checked(order, max_size, rng):
    def masked(f):
        return lambda s: F.log_softmax(f(s) + np.array([0, 0, -np.inf]))

    assert mg.gradcheck(masked(F.square), [rng.normal(size=3)], order=order, max_size=max_size)
    with pytest.raises(mg.GradcheckError, match=r"numerical [-\d]"):
        mg.gradcheck(masked(square_with(WRONG["sign"])), [rng.normal(size=3)], max_size=max_size)


def test_outputs_that_are_all_infinite_show_nothing():
    with pytest.raises(mg.GradcheckError, match="infinite"):
        mg.gradcheck(lambda x: x.sum() + np.inf, [np.ones(2)])

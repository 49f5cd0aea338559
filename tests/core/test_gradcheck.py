import re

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

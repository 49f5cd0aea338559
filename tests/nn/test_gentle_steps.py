"""After a default swap, the optimiser and the rate that the network had do no harm, and the shapes learn."""

import numpy as np
import pytest

import minigrad as mg
from benchmarks.hand_over import KINDS, TIMES, trial
from minigrad import nn, optim
from tests.nn.test_any_function import Mine


@pytest.mark.parametrize("scale", [0.1, 100])
@pytest.mark.parametrize(
    ("kind", "options"),
    [
        (nn.Fourier, {}),
        (nn.Fourier, {"order": 40}),
        (nn.KAF, {}),
        (nn.Spline, {}),
        (nn.Rational, {}),
        (Mine, {}),
    ],
)
def test_adams_first_step_moves_a_function_by_a_share_of_the_rate(kind, options, scale):
    x, layers = scale * mg.tensor(np.linspace(-1, 1, 201)[:, None]), nn.Sequential(nn.ReLU(), nn.Softmax())
    layer = nn.swap_activations(layers, kind, x, **options)[0].astype(np.float64)
    start, moves = layer.state_dict(), []
    for point in x[5:-5:10]:
        layer.load_state_dict(start)
        optimizer = optim.Adam(layer.parameters(), lr=0.01)
        optimizer.zero_grad()
        layer(point[None]).backward()
        optimizer.step()
        moves.append(abs(layer(x) - x.relu()).max().item() / 0.01)
    assert 0.15 < max(moves) < 0.26


@pytest.mark.parametrize(
    ("task", "method", "scale"),
    [("spirals", "adam", 1), ("regression", "sgd", 0.1), ("regression", "adam", 100), ("cnn", "sgd", 1)],
)
def test_the_loss_does_not_leap(task, method, scale):
    losses = trial(
        task, 0, method, scale, 100, {name: {"activation": KINDS[name]} for name in KINDS}, steps=20
    )
    assert all(losses[name][0] < 2 * losses["control"][0] for name in KINDS)


def test_without_the_gain_it_leaps_and_with_it_the_shapes_still_pay():
    swaps = {"gentle": {"activation": nn.Fourier}, "unscaled": {"activation": nn.Fourier, "shape_step": 0}}
    losses = trial("spirals", 0, "adam", 1, TIMES["late"], swaps)
    assert losses["unscaled"][0] > 2 * losses["control"][0] > losses["gentle"][0]
    assert losses["gentle"][1] < losses["control"][1]

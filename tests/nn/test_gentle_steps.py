"""After a swap, the optimiser and the rate that the network had do no harm, and the shapes learn."""

import numpy as np
import pytest

import minigrad as mg
from benchmarks.hand_over import KINDS, TIMES, follow, race_at, trial
from minigrad import nn, optim
from minigrad.play.settings import Settings
from tests.nn.test_any_function import Mine


@pytest.mark.parametrize(("way", "scale"), [("exact", 0.1), ("exact", 100), ("fit", 30)])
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
def test_adams_first_step_moves_a_function_by_a_share_of_the_rate(kind, options, way, scale):
    x, layers = scale * mg.tensor(np.linspace(-1, 1, 201)[:, None]), nn.Sequential(nn.ReLU(), nn.Softmax())
    layer = nn.swap_activations(layers, kind, x, hand_over=way, **options)[0].astype(np.float64)
    start, before, moves = layer.state_dict(), layer(x), []
    for point in x[5:-5:10]:
        layer.load_state_dict(start)
        optimizer = optim.Adam(layer.parameters(), lr=0.01)
        optimizer.zero_grad()
        layer(point[None]).backward()
        optimizer.step()
        moves.append(abs(layer(x) - before).max().item() / 0.01)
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


@pytest.mark.parametrize("when", TIMES)
def test_no_step_after_a_hand_over_leaps_or_stops_the_playground(when):
    race = race_at(Settings(), TIMES[when])
    control = follow(race, 20)
    for learned in ("kaf", "fourier"):
        runs = {way: follow(race, 20, learned=learned, hand_over=way) for way in ("exact", "fit", "tanh")}
        assert not any(run["stopped"] for run in runs.values())
        assert all(
            runs[way]["peak"] < 2 * max(runs[way]["entering"], control["peak"]) for way in ("exact", "fit")
        )
        assert runs["exact"]["entering"] == pytest.approx(control["entering"])
        assert runs["tanh"]["entering"] > runs["fit"]["entering"]


def adamw(parameters):
    return optim.AdamW(parameters, 0.1, weight_decay=0.5).step


def adam(parameters):
    return optim.Adam(parameters, 0.1, weight_decay=0.5, max_norm=0.1).step


def shrinking(parameters):
    def step():
        for parameter in parameters:
            parameter.data *= 0.95

    return step


def decay(model, optimizer):
    step = optimizer(parameters := nn.activation_parameters(model))
    for parameter in parameters:
        parameter.grad = mg.zeros(*parameter.shape)
    for _ in range(100):
        step()


@pytest.mark.parametrize("way", ["exact", "fit"])
@pytest.mark.parametrize(
    ("kind", "optimizer"),
    [(nn.Snake, adamw), (nn.Rational, adam), (nn.APL, adamw), (nn.Fourier, adam), (Mine, shrinking)],
)
def test_weight_decay_leaves_a_function_at_its_start(kind, optimizer, way):
    x = mg.randn(50, 3)
    layer = nn.swap_activations(nn.ReLU(), kind, x, hand_over=way)
    before = layer(x).tolist()
    decay(layer, optimizer)
    assert layer(x).tolist() == before


def test_weight_decay_pulls_a_function_back_to_its_base_even_a_learned_one():
    x, old = mg.randn(50, 3), nn.KAF(3)
    swapped = nn.swap_activations(old, Mine, x, replace=nn.KAF)
    for layer, base in [(nn.Snake(3, base="tanh"), x.tanh()), (swapped, old(x))]:
        layer.weights.data += 0.5
        away = abs(layer(x) - base).max()
        decay(layer, shrinking)
        assert abs(layer(x) - base).max() < away / 50

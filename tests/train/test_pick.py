"""Which epoch `fit` keeps."""

import numpy as np
import pytest

import minigrad as mg
from minigrad import nn, optim
from minigrad.train import Epoch, History, fit


def history_of(misses, errors, pick="steady"):
    epochs = [Epoch(n, validation_loss=1.0, validation_error=error) for n, error in enumerate(errors)]
    history = History(epochs[0], misses=misses[0])
    for epoch, each in zip(epochs[1:], misses[1:], strict=True):
        history.add(epoch, each, pick)
    return history


def test_a_lucky_example_does_not_hold_an_early_epoch():
    plain, lucky, unlucky = np.zeros((3, 400))
    plain[:6] = unlucky[2:8] = lucky[:5] = 2
    misses, errors = [plain + 1, lucky, plain, unlucky], [90, 1.25, 1.5, 1.5]
    assert (history_of(misses, errors).kept, history_of(misses, errors, "lowest").kept) == (3, 1)
    assert history_of(misses, errors).out_of_patience(2) and not history_of(misses, errors).out_of_patience(3)


def test_a_slow_decline_is_measured_from_the_lowest_epoch(rng):
    misses = [rng.random(400) + offset for offset in [1, 0, *np.arange(1, 30) / 100]]
    assert 1 <= history_of(misses, [1.0] * 31).kept <= 6


@pytest.mark.parametrize("classes", [True, False])
def test_a_second_stage_that_does_harm_gives_the_first_one_back(classes, rng):
    x = rng.normal(size=(600, 2))
    data = mg.data.from_arrays(x, (x[:, 0] > 0).astype(int) if classes else x[:, 0], test=0.1)
    model = nn.Sequential(nn.Linear(2, 8), nn.ReLU(), nn.Linear(8, 1 + classes))
    fit(model, data, optim.Adam(model.parameters(), 0.03), 10, progress=False)
    before = model(x).tolist()
    nn.swap_activations(model, nn.KAF, x)
    noise = lambda inputs, rng: rng.normal(size=inputs.shape)  # noqa: E731
    second = fit(model, data, optim.Adam(model.parameters(), 0.1), 3, augment=noise, progress=False)
    assert second.best is second.entering and model(x).tolist() == before
    assert mg.viz.training(second).axes


def test_training_with_class_weights_is_judged_by_that_loss(rng):
    x = rng.normal(size=(2000, 2))
    data = mg.data.from_arrays(x, (x[:, 0] + rng.normal(size=2000) > 2).astype(int), test=0.1)
    model = nn.Linear(2, 2)
    fit(model, data, optim.Adam(model.parameters(), 0.1), 3, progress=False)
    weighted = nn.CrossEntropyLoss(weight=[1, 13])
    second = fit(model, data, optim.Adam(model.parameters(), 0.1), 3, weighted, progress=False)
    assert second.best.validation_loss == min(second["validation_loss"]) < second.entering.validation_loss

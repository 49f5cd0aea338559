import copy

import numpy as np
import pytest

import minigrad as mg
from minigrad import functional as F
from minigrad import nn, optim
from tests.nn.test_learned import Hats


@pytest.fixture(scope="module")
def trained():
    mg.manual_seed(0)
    data = mg.data.load("sample").with_validation(0.25)
    convs = [nn.Conv2d(1, 8, 5), nn.ReLU(), nn.MaxPool2d(2), nn.Conv2d(8, 16, 5), nn.ReLU(), nn.MaxPool2d(2)]
    model = nn.Sequential(*convs, nn.Flatten(), nn.Linear(256, 64), nn.ReLU(), nn.Linear(64, 10))
    history = mg.train.fit(
        model, data, optim.Adam(model.parameters(), 3e-3, max_norm=4), epochs=5, progress=False
    )
    return model, data, history.best.validation_error


@pytest.mark.parametrize("kind", [nn.Fourier, nn.KAF, Hats])
def test_the_default_costs_under_a_point_also_after_max_norm(kind, trained):
    model, data, before = trained
    swapped = nn.swap_activations(copy.deepcopy(model), kind, data.train.images[:512])
    for old, new in zip(model.parameters(), nn.weight_parameters(swapped), strict=True):
        assert old.data.tobytes() == new.data.tobytes()
    assert mg.train.evaluate(swapped, data.validation).error < before + 1 < 8
    optim.max_norm(nn.activation_parameters(swapped), mg.train.Recipe().train.activation_max_norm)
    assert mg.train.evaluate(swapped, data.validation).error < before + 1


def test_the_papers_hand_over_starts_from_tanh_and_jumps(trained):
    model, data, before = trained
    swapped = nn.swap_activations(copy.deepcopy(model), nn.Fourier, data.train.images[:64], hand_over="tanh")
    assert (
        swapped[1].coefficients.tolist() == nn.Fourier(8).coefficients.tolist()
        and (swapped[1].scale == 1).all()
    )
    assert mg.train.evaluate(swapped, data.validation).error > before + 5


@pytest.mark.parametrize("kind", [nn.Fourier, nn.KAF])
@pytest.mark.parametrize("old", [nn.ReLU, nn.Tanh, nn.ELU, nn.Sigmoid])
def test_each_function_is_scaled_to_its_own_inputs(kind, old, rng):
    spread = np.array([0.2, 0.5, 1, 2] if old is not nn.ReLU else [20, 50, 100, 200], np.float32)
    x = mg.tensor(rng.uniform(-1, 1, (2000, 4)), dtype=np.float32) * spread
    new = nn.swap_activations(old(), kind, x)
    np.testing.assert_allclose(new.scale.numpy() * spread, 3, rtol=0.01)
    assert (abs(new(x) - old()(x)).max(0) < 0.03 * abs(old()(x)).max(0)).all()


@pytest.mark.parametrize(("sharing", "units"), [("filter", (2,)), ("unit", (2, 3, 4)), ("layer", (1,))])
def test_sharing_and_options_reach_the_new_layer(sharing, units):
    model = nn.swap_activations(
        nn.Sequential(nn.ReLU()), nn.Fourier, np.zeros((5, 2, 3, 4)), sharing=sharing, order=3
    )
    assert model[0].coefficients.shape == (*units, 7)


class Own(nn.Module):
    def __init__(self, width):
        self.blocks = [(nn.Linear(3, 4), nn.Tanh())]
        self.norm, self.last, self.softmax = nn.BatchNorm1d(4), nn.Linear(4, width), nn.Softmax()
        self.act = self.blocks[0][1]

    def forward(self, x):
        linear, act = self.blocks[0]
        return self.softmax(self.act(self.last(self.norm(act(linear(x))))))


def test_a_module_used_twice_stays_one_and_nothing_else_changes():
    model = nn.swap_activations(Own(4), nn.KAF, mg.randn(50, 3))
    assert (
        isinstance(model.act, nn.KAF)
        and model.act is model.blocks[0][1]
        and type(model.softmax) is nn.Softmax
    )
    assert model.training and model.act.training and not model.norm.running_mean.any()


def test_a_module_shared_between_widths_is_refused():
    model = Own(7)
    with pytest.raises(ValueError, match="shared between the widths 4 and 7"):
        nn.swap_activations(model, nn.Fourier, mg.randn(50, 3))
    assert type(model.act) is nn.Tanh
    assert nn.swap_activations(model, nn.Fourier, mg.randn(50, 3), sharing="layer").act.units == (1,)


def test_finding_nothing_is_an_error_and_an_idle_module_a_warning():
    class Functional(nn.Module):
        def forward(self, x):
            return F.relu(x)

    with pytest.raises(ValueError, match="found no activation"):
        nn.swap_activations(nn.Sequential(Functional()), nn.Fourier, mg.randn(5, 3))
    model = Own(4)
    model.idle = nn.ReLU()
    with pytest.warns(UserWarning, match="'idle' is never called"):
        nn.swap_activations(model, nn.Fourier, mg.randn(5, 3))
    assert isinstance(nn.swap_activations(Functional(), nn.KAF, mg.randn(5, 3), replace=Functional), nn.KAF)

"""A weights file gives back the same function, or is refused with the name of what differs."""

import json
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy

import minigrad as mg
from minigrad import functional as F
from minigrad import nn
from minigrad.nn.sampling import sample
from minigrad.storage.tensor_files import load_tensors, save_tensors
from minigrad.train import load_weights, save_weights
from minigrad.train.curves import capture


@pytest.fixture
def path(tmp_path):
    return tmp_path / "weights.safetensors"


class Waves(nn.BasisActivation):
    def __init__(self, units, rate=1.0):
        self.rate = rate
        super().__init__(units)

    def basis(self, x):
        return [x, F.sin(self.rate * x)]


@pytest.mark.parametrize(
    ("saved", "other", "cause"),
    [
        (nn.Fourier(1, half_period=8), nn.Fourier(1), "half_period=8.*half_period=4"),
        (nn.Fourier(1, smoothing=0.5), nn.Fourier(1), "smoothing"),
        (nn.KAF(1, gamma=9), nn.KAF(1), "gamma=9"),
        (nn.Polynomial(1, clipped=True), nn.Polynomial(1), "clipped=True"),
        (nn.Polynomial(1, 10), nn.Fourier(1), "class=Polynomial"),
        (nn.Fourier(2, axis=-1), nn.Fourier(2), "axis=-1"),
        (nn.Fourier(1, base=nn.ELU(2)), nn.Fourier(1, base="elu"), "base=.*2"),
        (Waves(1, 3), Waves(1), "rate=3"),
        (nn.LeakyReLU(0.3), nn.LeakyReLU(), "negative_slope=0.3"),
        (nn.Tanh(), nn.ReLU(), "class=Tanh"),
        (nn.Conv2d(1, 1, 3, stride=2), nn.Conv2d(1, 1, 3), "stride"),
        (nn.MaxPool2d(2), nn.AvgPool2d(2), "class=MaxPool2d"),
        (nn.BatchNorm1d(1, eps=0.1), nn.BatchNorm1d(1), "eps"),
    ],
)
def test_other_settings_are_refused_by_name(saved, other, cause, path):
    save_weights(nn.Sequential(saved), path)
    before = [t.tolist() for t in other.state_dict().values()]
    with pytest.raises(ValueError, match=f"layer '0' was saved with .*{cause}"):
        load_weights(nn.Sequential(other), path)
    if isinstance(saved, nn.BasisActivation):
        with pytest.raises(ValueError, match=cause):
            other.load_state_dict(saved.state_dict())
    assert [t.tolist() for t in other.state_dict().values()] == before
    with pytest.warns(UserWarning, match=cause):
        load_weights(nn.Sequential(other), path, strict=False)


def test_what_leaves_the_function_alone_may_differ(path):
    saved = nn.Sequential(
        nn.Conv2d(1, 1, 3, padding="same"), nn.MaxPool2d((2, 2)), nn.Dropout(0.1), nn.KAF(1)
    )
    other = nn.Sequential(
        nn.Conv2d(1, 1, 3, padding=1), nn.MaxPool2d(2, 2), nn.Identity(), nn.KAF(1, init="elu")
    )
    save_weights(saved, path)
    load_weights(other, path)
    x = mg.randn(2, 1, 4, 4)
    assert other(x).tolist() == saved.eval()(x).tolist()


def starts(layer):
    lines = [line for ax in mg.viz.activations(layer, mg.randn(50, 4)).axes for line in ax.lines]
    return [line.get_xydata() for line in lines if line.get_linestyle() == "--"]


def test_a_loaded_layer_shows_its_true_start_or_none(path):
    save_weights(nn.KAF(4, init="relu"), path)
    load_weights(layer := nn.KAF(4), path)
    assert len(starts(layer)) == 4
    for points in starts(layer):
        x, y = points[abs(points[:, 0]) < 3].T
        assert abs(y - np.maximum(x, 0)).max() < 0.1
    layer.load_state_dict(load_tensors(path)[0])
    assert starts(layer) == []


def network():
    return nn.Sequential(nn.Linear(3, 4), nn.LeakyReLU(0.2), nn.Linear(4, 5), nn.Tanh(), nn.Linear(5, 1))


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        (nn.Fourier, {"order": 3, "half_period": 5, "smoothing": 0.2}),
        (nn.KAF, {"size": 7, "boundary": 2}),
        (nn.Polynomial, {"degree": 3, "orthogonal": True}),
        (nn.Spline, {"size": 6}),
        (nn.Snake, {"frequency": 0.5}),
        (nn.Rational, {"degree": 1, "boundary": 2}),
        (nn.PReLU, {"sharing": "layer"}),
        (nn.APL, {"hinges": 2, "skip": "3"}),
    ],
)
@pytest.mark.parametrize("hand_over", ["fit", "exact"])
def test_a_model_that_was_never_swapped_takes_the_learned_layers(kind, options, hand_over, path):
    x = mg.randn(20, 6, 3)
    saved = nn.swap_activations(network(), kind, x, hand_over=hand_over, **options)
    for parameter in nn.activation_parameters(saved):
        parameter.data += 0.1 * mg.randn(*parameter.shape).data
    save_weights(saved, path)
    fresh = network().eval()
    draws = mg.backend.rng().bit_generator.state
    load_weights(fresh, path)
    assert fresh(x).tolist() == saved(x).tolist() and repr(fresh) == repr(saved)
    assert not fresh[1].training and mg.backend.rng().bit_generator.state == draws


def test_a_users_own_basis_is_never_built_from_a_file(path):
    x = mg.randn(20, 3)
    save_weights(saved := nn.swap_activations(network(), Waves, x), path)
    with pytest.raises(ValueError, match="Waves of your own; call swap_activations first"):
        load_weights(fresh := network(), path)
    load_weights(nn.swap_activations(fresh, Waves, x), path)
    assert fresh(x).tolist() == saved(x).tolist()


@pytest.mark.parametrize(
    "change",
    [
        {"order": 10**6},
        {"units": [10**9]},
        {"class": "os.system"},
        {"tail": "x"},
        {"base": {"class": "eval"}},
        {"axis": None},
    ],
)
def test_damaged_settings_are_refused_and_the_model_stays(change, path):
    save_weights(nn.swap_activations(network(), nn.Fourier, mg.randn(20, 3)), path)
    tensors, metadata = load_tensors(path)
    layers = json.loads(metadata["layers"])
    layers["3"] |= change
    save_tensors(path, tensors, layers=json.dumps(layers))
    with pytest.raises(ValueError, match="layer '3'"):
        load_weights(fresh := network(), path)
    assert repr(fresh) == repr(network())


def test_a_failed_load_takes_its_new_layers_out_again(path):
    save_weights(nn.swap_activations(network(), nn.Fourier, mg.randn(20, 3)), path)
    with pytest.raises(ValueError, match="5.weight is missing"):
        load_weights(fresh := network().append(nn.Linear(1, 1)), path)
    assert not nn.activation_parameters(fresh)


@pytest.mark.parametrize("steps", [4, 6])
def test_weights_of_format_1_mean_axis_1_and_no_base(steps, path):
    x = mg.randn(20, steps, 3)
    saved = nn.swap_activations(network(), nn.KAF, x, axis=1, hand_over="fit", shape_step=0)
    arrays = {name: value.numpy() for name, value in saved.state_dict().items()}
    safetensors.numpy.save_file(arrays, path, {"format_version": "1"})
    with pytest.warns(UserWarning, match="along axis 1"):
        load_weights(fresh := nn.swap_activations(network(), nn.KAF, x, hand_over="fit"), path)
    assert fresh(x).tolist() == saved(x).tolist()
    with pytest.raises(ValueError, match="base=None"):
        load_weights(nn.swap_activations(network(), nn.KAF, x, axis=1, hand_over="exact"), path)


def test_a_state_dict_in_place_of_the_model_is_named(tmp_path):
    with pytest.raises(TypeError, match="the model itself"):
        save_weights(nn.Linear(2, 2).state_dict(), tmp_path / "weights")


def test_an_optimiser_from_before_loading_says_why_it_cannot_go_on(path):
    save_weights(nn.swap_activations(network(), nn.KAF, x := mg.randn(9, 3)), path)
    optimizer = mg.optim.Adam((model := network()).parameters())
    load_weights(model, path)
    model(x).sum().backward()
    with pytest.raises(RuntimeError, match="add_param_group"):
        optimizer.step()
    optimizer.add_param_group({"params": nn.activation_parameters(model)})
    optimizer.step()
    assert model[1].alpha.any()


def test_loading_after_a_swap_does_not_hide_it_from_an_older_optimiser(path):
    optimizer = mg.optim.Adam((model := network()).parameters())
    save_weights(nn.swap_activations(model, nn.KAF, x := mg.randn(9, 3)), path)
    load_weights(model, path)
    model(x).sum().backward()
    with pytest.raises(RuntimeError, match="add_param_group"):
        optimizer.step()


def test_a_file_with_two_functions_is_refused_by_a_model_that_shares_one(path):
    save_weights(nn.Sequential(nn.KAF(2), nn.KAF(2)), path)
    with pytest.raises(ValueError, match="0.alpha and 1.alpha"):
        load_weights(model := nn.Sequential(*[nn.ReLU()] * 2), path)
    assert not model.parameters()
    save_weights(nn.Sequential(nn.ELU(1), nn.ELU(2)), path)
    with pytest.raises(ValueError, match="layer '1'"):
        load_weights(nn.Sequential(*[nn.ELU(1)] * 2), path)


def stored_network(x=None):
    """As in `fixtures/format-3/swaps.safetensors`, if it gets a batch to swap with."""
    model = nn.Sequential(nn.Linear(3, 3), nn.ReLU(), nn.Linear(3, 3), nn.Tanh(), nn.Linear(3, 3), nn.ReLU())
    if x is not None:
        nn.swap_activations(model, nn.Snake, x, only="1")
        nn.swap_activations(model, nn.Fourier, x, only="3", hand_over="fit")
        nn.swap_activations(model, nn.Snake, x, only="5")
        nn.swap_activations(model, nn.Rational, x, only="5", replace=nn.Snake)
    return model


@pytest.mark.parametrize("way", ["unswapped", "swapped", "bare arrays"])
def test_whole_weights_of_format_3_give_the_same_functions(way):
    stored = Path(__file__).parents[1] / "fixtures" / "format-3" / "swaps.safetensors"
    expected = json.loads(stored.with_suffix(".json").read_bytes())
    x = mg.tensor(expected["inputs"])
    model = stored_network(None if way == "unswapped" else 2 * x)
    if way == "bare arrays":
        model.load_state_dict(load_tensors(stored)[0])
    else:
        load_weights(model, stored)
        starts = [layer.start[:, ::40] for layer in capture(model, x)]
        np.testing.assert_allclose(starts, expected["starts"], atol=1e-5)
    np.testing.assert_allclose(model(x).numpy(), expected["outputs"], atol=1e-6)


def test_an_origin_of_the_users_own_in_format_3_stays(path):
    arrays = {name: np.ones(3, np.float32) for name in ("origin", "scale", "weight")}
    safetensors.numpy.save_file(arrays, path, {"format_version": "3"})
    assert {name: x.tolist() for name, x in load_tensors(path)[0].items()} == dict.fromkeys(arrays, [1] * 3)


def test_a_layer_built_by_hand_takes_a_fitted_function_and_knows_its_start(path):
    saved = nn.swap_activations(nn.ReLU(), nn.Fourier, x := mg.randn(40, 3), hand_over="fit")
    start = saved.curve([1.0])
    saved.weights.data += 1
    save_weights(saved, path)
    load_weights(layer := nn.Fourier(3), path)
    assert layer(x).tolist() == saved(x).tolist()
    np.testing.assert_allclose(sample(layer, np.ones((3, 1)), slice(None), start=True), start)
    np.testing.assert_allclose(saved.terms([1.0]), layer.terms([1.0]))

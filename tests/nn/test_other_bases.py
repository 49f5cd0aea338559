import tracemalloc

import numpy as np
import pytest

import minigrad as mg
from minigrad import nn
from minigrad.viz.anatomy import named_terms
from tests.helpers import assert_close, tiny_recipe

XS = np.linspace(-5, 5, 41)
KINDS = [nn.Polynomial, nn.PReLU, nn.APL]


def test_a_polynomial_is_numpys_in_either_family(rng):
    plain, tamed = nn.Polynomial(1, 4), nn.Polynomial(1, 4, 2.0, clipped=True, orthogonal=True)
    weights = plain.coefficients.data[...] = tamed.coefficients.data[...] = rng.normal(size=5)
    np.testing.assert_allclose(plain.curve(XS)[0], np.polynomial.polynomial.polyval(XS, weights), 1e-4)
    np.testing.assert_allclose(
        tamed.curve(XS)[0], np.polynomial.chebyshev.chebval(XS.clip(-2, 2) / 2, weights), 1e-4
    )


def test_prelu_is_pytorchs(torch, rng):
    layer, x = nn.PReLU(3), mg.tensor(rng.normal(size=(4, 3, 5)), True, np.float32)
    assert layer.coefficients.numpy().ravel() == pytest.approx([0.25] * 3, abs=1e-5)
    layer.coefficients.data[:, 0] = [0.1, -1, 2]
    theirs = [torch.tensor(a, requires_grad=True) for a in (x.numpy(), layer.coefficients.numpy()[:, 0])]
    layer(x).sin().sum().backward()
    torch.nn.functional.prelu(*theirs).sin().sum().backward()
    assert_close(x.grad.numpy(), theirs[0].grad.numpy())
    assert_close(layer.coefficients.grad.numpy()[:, 0], theirs[1].grad.numpy())


def test_apl_starts_as_relu_and_learns_its_hinges_too():
    layer = nn.APL(1, hinges=2)
    np.testing.assert_allclose(layer.curve(XS)[0], np.maximum(XS, 0), atol=1e-6)
    layer.coefficients.data[0] = [0.5, -2, 1, -3]
    expected = np.maximum(XS, 0) + 0.5 * np.maximum(1 - XS, 0) - 2 * np.maximum(-3 - XS, 0)
    np.testing.assert_allclose(layer.curve(XS)[0], expected, atol=1e-6)
    layer(mg.tensor([[-4.0]])).backward()
    assert layer.coefficients.grad.tolist() == [[5, 1, 0.5, -2]]


@pytest.mark.parametrize("kind", [*KINDS, nn.Spline, nn.Fourier, nn.KAF])
def test_scaled_functions_have_right_gradients_and_terms_that_add_up(kind):
    layer = kind(3)
    layer.start_as("random", [0.5, 1, 2])
    assert mg.gradcheck(
        lambda x, *_: layer(x), [mg.randn(4, 3, 2, requires_grad=True), layer.weights], order=2
    )
    terms = layer.terms(XS, function=2)
    assert len(terms) == len(named_terms(layer, XS))
    assert_close(terms.sum(0), layer.curve(XS)[2])


@pytest.mark.parametrize(("kind", "within"), [(nn.Polynomial, 0.06), (nn.PReLU, 1e-5), (nn.APL, 1e-4)])
def test_the_hand_over_keeps_the_function_at_any_scale(kind, within):
    x = 20 * mg.rand(300, 4) - 10
    model = nn.swap_activations(nn.Sequential(nn.LeakyReLU(0.1)), kind, x, hand_over="fit")
    assert isinstance(model[0], kind) and abs(model(x) - nn.LeakyReLU(0.1)(x)).max() < 10 * within


@pytest.mark.parametrize("name", ["polynomial", "prelu", "apl", "spline", "snake", "rational"])
def test_a_recipe_trains_saves_loads_and_draws(name, tmp_path):
    data, recipe = mg.data.load("sample"), tiny_recipe(polynomial__clipped=True).with_activation(name)
    metrics = mg.train.run_recipe(recipe.updated({"data.limit": 1000}), data, tmp_path, progress=False)
    guesses = mg.train.load_run(tmp_path).predict(data.test.images).argmax(1)
    assert 100 * (guesses != data.test.labels).mean() == pytest.approx(metrics["test_error"])
    assert metrics["test_error"] < 70
    for draw in (mg.viz.activations, mg.viz.slopes, mg.viz.overlay, mg.viz.terms):
        assert all(ax.lines for ax in draw(tmp_path).axes)


@pytest.mark.parametrize("kind", [nn.PReLU, nn.APL])
def test_memory_stays_near_the_inputs(kind):
    layer, x = kind(96), mg.randn(32, 96, 32, 32, requires_grad=True)
    gradient = mg.ones(x.shape)
    tracemalloc.start()
    layer(x).backward(gradient)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4 * x.data.nbytes


def test_prelu_is_finite_where_pytorchs_is_and_takes_its_weights():
    model = nn.Sequential(nn.PReLU(2))
    model.load_state_dict({"0.weight": np.array([0.5, 0.1])})
    assert model(mg.tensor([[np.inf, -10]])).tolist() == [[np.inf, -1]]

"""Any function of x and a few weights is a learned activation, linear in them or not."""

import numpy as np
import pytest
from scipy.interpolate import BSpline

import minigrad as mg
from minigrad import functional as F
from minigrad import nn, optim
from minigrad.train import load_weights, save_weights

XS = np.linspace(-3, 3, 61)


class Mine(nn.LearnedActivation):
    def __init__(self, units, **options):
        super().__init__(units, start=[1.0, 0.5], **options)

    def function(self, x, weights):
        return x + weights[..., 1] * F.sin(weights[..., 0] * x) ** 2


def network():
    return nn.Sequential(nn.Linear(3, 4), nn.ReLU(), nn.Linear(4, 1))


def trained(model, x):
    optimizer = optim.Adam([p for p in model.parameters() if p.requires_grad], 0.05)
    for _ in range(5):
        optimizer.zero_grad()
        F.mse_loss(model(x), x[:, :1].sin()).backward()
        optimizer.step()
    return model


@pytest.mark.parametrize("units", [1, 3, (3, 2)])
def test_each_unit_computes_the_function_with_its_own_weights(units, rng):
    layer, x = Mine(units), mg.randn(4, 3, 2)
    layer.weights.data[...] = w = rng.normal(size=layer.weights.shape)
    lined = w.reshape(*layer.units, *[1] * (2 - len(layer.units)), 2)
    expected = x.numpy() + lined[..., 1] * np.sin(lined[..., 0] * x.numpy()) ** 2
    np.testing.assert_allclose(layer(x).numpy(), expected, atol=1e-5)
    np.testing.assert_allclose(layer.curve(XS), XS + w[..., 1:] * np.sin(w[..., :1] * XS) ** 2, atol=1e-5)


@pytest.mark.parametrize("kind", [Mine, nn.Snake, nn.Rational, nn.APL])
def test_after_a_swap_it_learns_and_has_right_gradients(kind):
    x = mg.randn(30, 3)
    layer = trained(nn.swap_activations(network(), kind, x), x)[1]
    assert nn.activation_parameters(layer) == [layer.weights]
    assert abs(layer.curve(XS) - np.maximum(XS, 0)).max() > 0.01
    assert mg.gradcheck(lambda x, _: layer(x), [mg.randn(2, 4), layer.weights], order=2)


def test_it_is_saved_with_its_origin_and_drawn_in_every_picture(tmp_path):
    x, path = mg.randn(30, 3), tmp_path / "w.safetensors"
    save_weights(saved := trained(nn.swap_activations(network(), Mine, x, init="random"), x), path)
    load_weights(model := nn.swap_activations(network(), Mine, 5 * x), path)
    assert model(x).tolist() == saved(x).tolist()
    change = mg.viz.changes(model, x).axes[1].lines[0].get_xydata()
    np.testing.assert_allclose(
        change[:, 1], saved[1].curve(change[:, 0])[0] - change[:, 0].clip(0), atol=1e-5
    )
    assert change[:, 1].any() and mg.viz.activations(model, x).axes
    assert all(draw(model).axes[0].lines for draw in (mg.viz.slopes, mg.viz.overlay, mg.viz.terms))


@pytest.mark.parametrize(
    ("first", "second"), [(nn.Fourier, nn.KAF), (nn.Snake, nn.Spline), (nn.KAF, nn.Snake)]
)
def test_a_learned_layer_is_swapped_on_request_alone(first, second, tmp_path):
    x = mg.randn(200, 3)
    model = trained(nn.swap_activations(network(), first, x), x)
    before, shapes = model(x).tolist(), model[1].curve(XS)
    for wide in (nn.Activation, (nn.Activation, nn.Tanh)):
        with pytest.raises(ValueError, match="replace=nn.Fourier"):
            nn.swap_activations(model, second, x, replace=wide)
    nn.swap_activations(model, second, x, replace=first)
    assert type(model[1]) is second and model(x).tolist() == before and len(model.modules()) == 4
    trained(model, x)
    assert model[1].base.curve(XS).tolist() == shapes.tolist() != model[1].curve(XS).tolist()
    written = eval(model[1].formula(2), {"np": np, "x": XS})
    np.testing.assert_allclose(written, model[1].curve(XS)[2], atol=1e-5)
    save_weights(model, tmp_path / "w.safetensors")
    load_weights(fresh := network(), tmp_path / "w.safetensors")
    assert fresh(x).tolist() == model(x).tolist()


def test_a_fit_follows_each_function_of_the_learned_layer_that_it_replaces():
    old, x = nn.Fourier(3, order=2, init="random"), mg.randn(500, 3).clip(-2, 2)
    new = nn.swap_activations(old, nn.KAF, x, replace=nn.LearnedActivation, hand_over="fit")
    assert new.base is None and abs(new(x) - old(x)).max() < 0.02


@pytest.mark.parametrize("kind", [nn.Fourier, Mine])
def test_an_edit_of_the_axis_or_the_base_acts(kind):
    layer, x = kind(3, init="random"), mg.randn(2, 3, 3)
    before = layer(x)
    layer.axis = -1
    np.testing.assert_allclose(layer(x.swapaxes(1, 2)).swapaxes(1, 2).numpy(), before.numpy(), atol=1e-6)
    layer.axis, layer.base = 1, "tanh"
    np.testing.assert_allclose(layer(x).numpy(), (x.tanh() + before * (kind is not Mine)).numpy(), atol=1e-6)
    layer.base = None
    assert layer(x).tolist() == before.tolist() and list(layer.state_dict()) == ["coefficients", "scale"]


@pytest.mark.parametrize(("kind", "name"), [(nn.Fourier, "order"), (nn.KAF, "boundary"), (Mine, "units")])
def test_a_setting_that_the_weights_were_made_for_cannot_change(kind, name):
    with pytest.raises(AttributeError, match="build a new layer"):
        setattr(kind(1), name, 7)


def test_an_edit_of_the_half_period_moves_the_tails_too():
    layer, other = nn.Fourier(1), nn.Fourier(1, half_period=8)
    layer.half_period, layer.weights.data = 8, other.weights.data
    assert layer.curve(3 * XS).tolist() == other.curve(3 * XS).tolist() and layer.formula() == other.formula()


def test_mistakes_in_a_subclass_are_named():
    class Unindexed(Mine):
        def function(self, x, weights):
            return x[..., None] * weights

    class Clashing(Mine):
        def __init__(self):
            self.base = 2.0
            super().__init__(1)

    with pytest.raises(ValueError, match=r"Unindexed.function.*weights\[..., j\]"):
        Unindexed(2)(mg.randn(3, 2))
    with pytest.raises(TypeError, match="sets 'base' itself"):
        Clashing()
    with pytest.raises(ValueError, match="start must list"):
        nn.LearnedActivation(2, [[1.0], [2.0], [3.0]])


def test_snake_is_the_papers_and_a_line_at_frequency_zero():
    np.testing.assert_allclose(nn.Snake(1, 2.0).curve(XS)[0], XS + np.sin(2 * XS) ** 2 / 2, atol=1e-6)
    layer = nn.Snake(1, 0.0)
    layer(mg.tensor([[2.0]])).backward()
    assert layer.curve([2.0]).item() == 2 and np.isfinite(layer.weights.grad.item())


def test_the_spline_is_scipys(rng):
    layer = nn.Spline(1, size=7, boundary=2, init="random")
    theirs = BSpline(np.arange(-5.0, 6), layer.weights.numpy()[0], 3)
    np.testing.assert_allclose(layer.curve(XS)[0], theirs(XS.clip(-2, 2)), atol=1e-6)


def test_the_rational_function_starts_near_relu_and_has_no_poles(rng):
    assert abs(nn.Rational(1).curve(XS) - np.maximum(XS, 0)).max() < 0.07
    layer, xs = nn.Rational(50), np.linspace(-9, 9, 2001)
    layer.weights.data[...] = weights = 3 * rng.normal(size=(50, 8))
    assert (
        abs(layer.curve(xs)) <= 1.001 * np.polynomial.polynomial.polyval(abs(xs), abs(weights[:, :6]).T)
    ).all()


def test_an_activation_with_parameters_counts_as_learned_and_shows_its_change():
    class Swish(nn.Activation):
        def __init__(self):
            self.beta = nn.Parameter(mg.ones(4))

        def forward(self, x):
            return x * F.sigmoid(self.beta * x)

    model, x = network(), mg.randn(50, 3)
    model[1] = Swish()
    assert nn.activation_parameters(trained(model, x)) == [model[1].beta]
    above, below = mg.viz.changes(model, x).axes
    assert "learned" in above.get_title("left") and "fixed" not in above.get_title("left")
    for line, beta in zip(below.lines[:-1], model[1].beta.numpy(), strict=True):
        xs, change = line.get_xydata().T
        np.testing.assert_allclose(change, xs / (1 + np.exp(-beta * xs)) - xs / (1 + np.exp(-xs)), atol=1e-5)
    with pytest.raises(ValueError, match="found no activation"):
        nn.swap_activations(model, nn.KAF, x)


def test_the_picture_of_changes_says_when_the_start_is_unknown():
    layer = nn.KAF(2)
    layer.load_state_dict(dict(nn.KAF(2).state_dict()))
    assert "start is unknown" in mg.viz.changes(layer, mg.randn(9, 2)).axes[1].texts[0].get_text()


def test_a_pytorch_model_is_pointed_to_the_manual(torch):
    model, x = torch.nn.Sequential(torch.nn.ReLU()), np.ones((2, 2))
    for call, rest in [(nn.swap_activations, [nn.KAF, x]), (mg.viz.activations, [x]), (mg.viz.slopes, [])]:
        with pytest.raises(TypeError, match="docs/export.md"):
            call(model, *rest)


@pytest.mark.parametrize("kind", [nn.Fourier, nn.KAF, Mine])
def test_a_fitted_function_has_right_gradients_in_front_of_a_pool(kind):
    x = mg.randn(2, 2, 4, 4)
    model = nn.swap_activations(nn.Sequential(nn.ReLU(), nn.MaxPool2d(2)), kind, x, hand_over="fit")
    x.requires_grad, wanted = True, [x, model[0].weights]
    with mg.plain_ops():
        plain = mg.grad(model(x).sum(), wanted)
    for fast, expected in zip(mg.grad(model(x).sum(), wanted), plain, strict=True):
        np.testing.assert_allclose(fast.numpy(), expected.numpy(), atol=1e-4)

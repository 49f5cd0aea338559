import math
import traceback

import numpy as np
import pytest

import minigrad as mg
from minigrad import functional as F
from minigrad import nn
from minigrad.ops.learned import learned
from minigrad.viz.anatomy import named_terms
from tests.helpers import assert_matches_plain, leaf

XS = np.linspace(-3, 3, 601)


class Hats(nn.BasisActivation):
    """Linear B-splines."""

    def basis(self, x):
        return F.relu(1 - abs(F.clip(x, -3, 3)[..., None] - np.arange(-3, 4)))


def test_fouriers_default_start_is_tanhs_series():
    expected = [0] * 6 + [1.13639, -0.18405, 0.25094, -0.14778, 0.13055]
    np.testing.assert_allclose(nn.Fourier(2).coefficients.numpy(), [expected] * 2, atol=6e-6)


def test_the_fit_to_relu_is_close_and_has_small_weights():
    fourier, kaf = nn.Fourier(1, init="relu"), nn.KAF(1, init="relu")
    assert abs(fourier.curve(XS) - np.maximum(XS, 0)).max() == pytest.approx(0.067, abs=0.001)
    assert np.linalg.norm(fourier.coefficients.numpy()) == pytest.approx(1.9, abs=0.05)
    assert np.linalg.norm(kaf.alpha.numpy()) == pytest.approx(8.0, abs=0.05)
    assert np.linalg.norm(nn.Fourier(1, order=20, init="relu").coefficients.numpy()) < 2


def test_kafs_defaults():
    layer = nn.KAF(500)
    assert layer.gamma == pytest.approx(1 / (6 * (6 / 19) ** 2))
    assert layer.alpha.shape == (500, 20) and layer.alpha.numpy().std() == pytest.approx(0.3, abs=0.01)


@pytest.mark.parametrize("kind", [nn.Fourier, nn.KAF, Hats])
@pytest.mark.parametrize(
    "init", [np.abs, F.abs, math.fabs, lambda x: x.abs(), lambda x: x if x > 0 else -x, nn.LeakyReLU(-1)]
)
def test_any_callable_can_be_the_start(kind, init):
    assert abs(kind((2, 3), init=init).curve(XS) - abs(XS)).max() < 0.14


@pytest.mark.parametrize(("init", "cause"), [("reul", "one of relu"), (lambda x: x * np.nan, "finite")])
def test_a_bad_start_is_refused(init, cause):
    with pytest.raises(ValueError, match=cause):
        nn.Fourier(1, init=init)


@pytest.mark.parametrize("kind", [nn.Fourier, nn.KAF, Hats])
@pytest.mark.parametrize("units", [1, 3, (3, 3), (3, 3, 3)])
def test_units_line_up_with_the_axes_after_the_batch(kind, units, rng):
    layer = kind(units)
    layer.start_as("random", scale=rng.uniform(0.5, 2, layer.units))
    values = np.array([-1.0, 0.3, 2.0], np.float32)
    y = layer(mg.tensor(np.tile(values[:, None, None, None], (1, 3, 3, 3)))).numpy()
    curves = np.moveaxis(layer.curve(values), -1, 0)
    np.testing.assert_allclose(
        y, np.broadcast_to(curves.reshape(curves.shape + (1,) * (4 - curves.ndim)), y.shape), atol=1e-5
    )


@pytest.mark.parametrize("kind", [nn.Fourier, nn.KAF])
def test_the_papers_layers_equal_the_weighted_sum_of_their_basis(kind):
    layer, x = kind(4, init="random"), 3 * mg.randn(50, 4)
    np.testing.assert_allclose(layer(x).numpy(), (layer.basis(x) * layer.weights).sum(-1).numpy(), atol=1e-5)


def test_a_users_basis_has_all_gradients_in_blocks_too(rng):
    layer = Hats(3, init="random").astype(np.float64)
    assert mg.gradcheck(
        lambda x, _: layer(x), [leaf(rng.normal(size=(4, 3, 2))), layer.coefficients], order=2
    )
    assert_matches_plain(
        lambda x, w: learned(layer._formula(), x, w, None),
        [rng.normal(size=(50, 3, 1000)), rng.normal(size=(3, 7))],
    )


def test_a_basis_may_have_parameters_of_its_own(rng):
    class Waves(nn.BasisActivation):
        def __init__(self, units):
            self.rate = nn.Parameter(1.3)
            super().__init__(units)

        def basis(self, x):
            return [x, F.sin(self.rate * x)]

    layer, x = Waves(2), leaf(rng.normal(size=(3, 2)))
    assert nn.activation_parameters(layer) == [layer.rate, layer.coefficients]
    assert mg.gradcheck(lambda x, *_: layer(x), [x, *layer.parameters()])


def test_a_basis_of_the_wrong_shape_is_explained():
    class Wrong(nn.BasisActivation):
        def basis(self, x):
            return F.stack([x, x, x])

    with pytest.raises(ValueError, match=r"Wrong.basis.*\(\*x.shape, size\)"):
        Wrong(1)


def test_the_order_for_a_data_set_is_the_ceiling():
    assert [nn.fourier_order(n) for n in (1, 128, 129, 50_000, 60_000, 5**7, 5**7 + 1)] == [
        1,
        2,
        3,
        5,
        5,
        5,
        6,
    ]


@pytest.mark.parametrize("kind", [nn.KAF, nn.Fourier, nn.APL, nn.Polynomial])
def test_a_subclasss_own_basis_is_what_runs(kind):
    class Peaks(kind):
        def basis(self, x):
            return F.exp(-abs(x[..., None] - np.linspace(-3, 3, 20)))

    layer = Peaks(1, init="tanh")
    assert layer(mg.tensor([[2.0]])).item() == pytest.approx(np.tanh(2), abs=0.01)
    assert len(layer.terms(XS)) == len(named_terms(layer, XS))
    x = leaf(np.random.default_rng(0).normal(size=(2, 1, 4, 4)))
    assert mg.gradcheck(lambda x, _: nn.Sequential(layer, nn.MaxPool2d(2))(x), [x, layer.weights])


@pytest.mark.parametrize("kind", [nn.KAF, nn.Fourier, nn.APL, nn.PReLU])
def test_a_subclasss_fixed_part_is_added(kind):
    class Sloped(kind):
        def fixed_part(self, x):
            return 2 * x

    layer = Sloped(1, init=lambda x: 2 * x)
    assert layer(mg.tensor([[10.0]])).item() == pytest.approx(20, abs=1e-3)


def test_a_basis_that_draws_random_numbers_or_uses_an_outside_tensor_has_its_true_gradient(rng):
    gain = leaf(1.5)

    class Noisy(nn.BasisActivation):
        def basis(self, x):
            return [F.dropout(x, 0.5), x * x]

    class Gained(nn.BasisActivation):
        def basis(self, x):
            return [F.sin(gain * x)]

    x = leaf(rng.normal(size=(6, 2)))
    for layer in (Noisy(2), Gained(2)):
        assert mg.gradcheck(lambda x, *_, layer=layer: layer(x), [x, gain, layer.weights])


def test_a_replaced_method_of_one_layer_runs_in_a_sequential_too():
    relu, x = nn.ReLU(), mg.tensor([[[[1.0, -5.0], [2.0, 3.0]]]])
    relu.forward = F.abs
    assert nn.Sequential(relu, nn.MaxPool2d(2))(x).item() == 5


def test_plain_ops_runs_the_layers_in_their_order():
    with mg.plain_ops():
        y = nn.Sequential(nn.ReLU(), nn.MaxPool2d(2))(mg.randn(1, 1, 2, 2, requires_grad=True))
    assert y.op == "max_pool2d" and y.parents[0].op == "relu"


@pytest.mark.parametrize("kind", [nn.Fourier, nn.KAF, nn.Polynomial, nn.PReLU, nn.APL, nn.Spline, Hats])
@pytest.mark.parametrize(("shape", "axis"), [((2, 5, 3), -1), ((2, 5, 3, 2), 2), ((3,), -1), ((3, 2), 0)])
def test_the_functions_lie_along_any_axis(kind, shape, axis):
    layer, usual, x = kind(3, axis=axis), kind(3), mg.randn(*shape, requires_grad=True)
    layer.start_as("random", [0.5, 1, 2])
    usual.load_state_dict(dict(layer.state_dict()))
    expected = F.moveaxis(usual(F.moveaxis(x, axis, 0)[None])[0], 0, axis)
    np.testing.assert_allclose(layer(x).numpy(), expected.numpy(), atol=1e-4)
    assert mg.gradcheck(lambda x, _: layer(x), [x, layer.weights])


@pytest.mark.parametrize("kind", [nn.Fourier, nn.KAF, nn.Polynomial, nn.PReLU, nn.APL, nn.Spline, Hats])
@pytest.mark.parametrize("base", [nn.SiLU(), lambda x: x * F.sigmoid(x)])
def test_with_a_base_the_series_starts_at_zero(kind, base):
    layer, silu = kind(2, base=base), F.silu(XS).numpy()
    np.testing.assert_allclose(layer.curve(XS), [silu, silu], atol=1e-6)
    assert layer.modules() == [layer] and len(layer.terms(XS)) == len(named_terms(layer, XS))
    layer.start_as("random", [0.5, 2])
    np.testing.assert_allclose(layer.terms(XS, 1).sum(0), layer.curve(XS)[1], rtol=1e-4, atol=1e-3)
    x = mg.randn(2, 2, 4, 4, requires_grad=True)
    assert mg.gradcheck(lambda x, _: nn.Sequential(layer, nn.MaxPool2d(2))(x), [x, layer.weights])


@pytest.mark.parametrize("kind", [nn.Fourier, nn.KAF, nn.Polynomial, nn.PReLU, nn.APL, nn.Spline, Hats])
@pytest.mark.parametrize("base", ["silu", nn.SiLU, F.silu])
def test_each_way_to_name_a_base_gives_its_layer(kind, base):
    layer = kind(2, base=base)
    assert type(layer.base) is nn.SiLU
    np.testing.assert_allclose(layer.curve(XS), [F.silu(XS).numpy()] * 2, atol=1e-6)


@pytest.mark.parametrize("base", ["reul", nn.PReLU(), 3])
def test_a_base_must_be_fixed(base):
    with pytest.raises(ValueError, match="base must be a fixed activation"):
        nn.Fourier(1, base=base)


def test_the_series_is_three_calls_from_forward(monkeypatch):
    callers = []

    def series(x, *_):
        callers.extend(frame.name for frame in traceback.extract_stack()[-4:-1])
        return x

    layer = nn.Fourier(2)
    monkeypatch.setattr("minigrad.ops.fourier.series", series)
    with mg.plain_ops():
        layer(mg.ones(1, 2))
    assert callers == ["forward", "learned", "plain_fourier"]

import math

import numpy as np
import pytest

import minigrad as mg
from minigrad import functional as F
from minigrad import nn
from minigrad.ops.basis import learned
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

"""`formula()` is the learned function: NumPy evaluates it to `curve()`, and its LaTeX typesets."""

from functools import partial

import numpy as np
import pytest
from matplotlib.mathtext import MathTextParser

import minigrad as mg
from minigrad import nn
from minigrad.nn.activations import FIXED
from tests.nn.made_up import OWN_FIXED, OWN_LEARNED

XS = np.concatenate([np.linspace(-9, 9, 181), [-40, 40]])
BASES = {
    "fourier": partial(nn.Fourier, order=3, half_period=2.5, tail=0.5),
    "smoothed": partial(nn.Fourier, order=2, smoothing=0.4),
    "kaf": partial(nn.KAF, size=5, boundary=2),
    "powers": partial(nn.Polynomial, degree=3),
    "line": partial(nn.Polynomial, degree=1, clipped=True),
    "chebyshev": partial(nn.Polynomial, degree=4, clipped=True, orthogonal=True),
    "spline": partial(nn.Spline, size=6, boundary=2),
    "snake": nn.Snake,
    "rational": nn.Rational,
    "prelu": nn.PReLU,
    "apl": partial(nn.APL, hinges=2),
    "endless": partial(nn.Fourier, edges=False),
    **{kind.__name__: kind for kind in OWN_LEARNED},
}


def evaluated(formula, x):
    return eval(formula, {"__builtins__": {}, "np": np, "x": x})


def scrambled(layer, rng):
    layer.weights.data[...] = rng.normal(size=layer.weights.shape)
    layer.scale.data.flat[1:] = rng.uniform(0.3, 3, layer.scale.size - 1)  # unit 0 keeps a scale of 1
    if layer.base is not None:
        layer.gain.data.flat[1:] = rng.uniform(0.3, 1, layer.scale.size - 1)
    return layer


@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float32, 1e-6), (np.float64, 1e-12)])
@pytest.mark.parametrize("base", [None, "silu"])
@pytest.mark.parametrize("basis", BASES)
def test_numpy_evaluates_it_to_the_curve(basis, base, dtype, tolerance, rng):
    layer = scrambled(BASES[basis]((2, 3), base=base, axis=-2).astype(dtype), rng)
    formulas = [layer.formula(unit) for unit in range(6)]
    tolerance = 1e-6 if basis == "Blend" else tolerance  # it holds a GELU
    curves = layer.astype(np.float64).curve(XS).reshape(6, -1)  # the same weights, with less rounding
    np.testing.assert_allclose([evaluated(formula, XS) for formula in formulas], curves, tolerance, tolerance)
    assert layer.formula() == layer.formula(0) and layer.formula(-1) == layer.formula(5)


@pytest.mark.parametrize("base", [*FIXED, nn.LeakyReLU(-0.3), nn.ELU(0.7)], ids=str)
def test_every_base_is_written_and_overflows_nowhere(base):
    layer, xs = nn.Fourier(1, base=base).astype(np.float64), np.r_[np.linspace(-9, 9, 2001), -1e6, 1e6]
    tolerance = 1e-6 if base == "gelu" else 1e-12
    np.testing.assert_allclose(evaluated(layer.formula(), xs), layer.curve(xs)[0], 1e-14, tolerance)
    assert MathTextParser("path").parse(f"${layer.formula(latex=True)}$").width > 0


@pytest.mark.parametrize("basis", BASES)
def test_the_latex_typesets(basis, rng):
    layer = scrambled(BASES[basis](2), rng)
    layer.weights.data[1, 0] = 1.5e-7
    latex = layer.formula(1, latex=True)
    assert r"1.5 \cdot 10^{-7}" in latex and "np." not in latex and "+ -" not in latex
    assert MathTextParser("path").parse(f"${latex}$").width > 0


def test_a_small_one_reads_as_a_person_would_write_it():
    layer = nn.PReLU(1, base="tanh")
    layer.weights.data[...] = -0.25
    assert layer.formula() == "np.tanh(x) - 0.25*np.minimum(x, 0)"
    layer.scale.data[...] = 2
    assert layer.formula(latex=True) == r"\tanh(x) + \frac{-0.25\,\min(2\,x, 0)}{2}"


@pytest.mark.parametrize(
    ("function", "text"),
    [(lambda x: -(x * -0.5), "0.5*x"), (lambda x: x * x * -1, "-x**2"), (lambda x: (x + 1) * -1, "-(x + 1)")],
)
def test_signs_are_tidy(function, text):
    assert type("Own", (nn.Activation,), {"forward": lambda self, x: function(x)})().formula() == text


def test_a_subclass_that_only_sets_options_has_a_formula():
    class Short(nn.Fourier):
        def __init__(self):
            super().__init__(1, order=2)

    assert Short().formula() == nn.Fourier(1, order=2).formula()


@pytest.mark.parametrize("kind", [*FIXED.values(), *OWN_FIXED])
def test_a_fixed_activation_has_one_too(kind):
    np.testing.assert_allclose(evaluated(kind().formula(), XS), kind()(mg.tensor(XS)).numpy(), atol=1e-6)
    assert MathTextParser("path").parse(f"${kind().formula(latex=True)}$").width > 0


def test_it_follows_overrides_settings_and_other_tensors():
    class Shifted(nn.PReLU):
        shift = 1

        def fixed_part(self, x):
            return x + self.shift

        def forward(self, x):
            return self.gate[1] * super().forward(x) - (-x) ** 3

    layer = Shifted(1).astype(np.float64)
    layer.gate = nn.Parameter([0.0, 0.5])
    for layer.shift in (1, -2):
        np.testing.assert_allclose(evaluated(layer.formula(), XS), layer.curve(XS)[0])
    assert nn.KAF(1, base=lambda x: x**3).formula() == "x**3"


def test_a_constant_function_still_gives_an_array():
    layer = nn.KAF(1)
    layer.alpha.data[...] = 0
    assert evaluated(layer.formula(), XS).tolist() == [0] * len(XS)


def test_a_recurrence_stays_short():
    layer = nn.Polynomial(1, 40, clipped=True, orthogonal=True, init="random").astype(np.float64)
    np.testing.assert_allclose(evaluated(layer.formula(), XS), layer.curve(XS)[0], atol=1e-9)
    assert len(layer.formula()) < 20_000


def test_what_cannot_be_traced_is_refused_with_its_line():
    class Centred(nn.BasisActivation):
        def basis(self, x):
            return [x - x.mean()]

    class Shaped(nn.Activation):
        def forward(self, x):
            return x / len(x)

    with pytest.raises(ValueError, match=r"Centred at .*test_formula.py, line \d+, `return \[x - x.mean"):
        Centred(1).formula()
    with pytest.raises(ValueError, match="Shaped.*shape of x"):
        Shaped().formula()


def test_a_missing_unit_and_broken_weights_are_errors():
    layer = nn.KAF(3)
    with pytest.raises(IndexError, match="from 0 to 2, not 3"):
        layer.formula(3)
    layer.alpha.data[1, 0] = np.nan
    with pytest.raises(ValueError, match="unit 1 hold NaN"):
        layer.formula(1)

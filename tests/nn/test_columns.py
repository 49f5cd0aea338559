"""`nn.ColumnCurves`: ranks, and learned functions of them."""

import numpy as np
import pytest
from scipy.stats import rankdata

import minigrad as mg
from minigrad import nn
from minigrad.nn.columns import REACH, RankCurves


@pytest.fixture
def rows():
    rng = np.random.default_rng(0)
    gappy = rng.normal(size=500) * (rng.random(500) < 0.8)
    return np.c_[rng.lognormal(0, 2, 500), rng.random(500) < 0.5, rng.integers(1, 5, 500), gappy].astype("f")


def test_ranks_follow_the_training_rows(rows):
    layer = nn.ColumnCurves(rows)
    ranks = layer.ranks(mg.tensor(rows)).numpy() / REACH
    assert layer.numeric.numpy().tolist() == [0, 2, 3]
    assert np.allclose(ranks[:, 0], 2 * rankdata(rows[:, 0]) / 500 - 1, atol=0.03)
    assert np.allclose(ranks[:, 1], (rows[:, 2] - 2.5) / 1.5, atol=1e-6)


def test_the_curves_are_the_learned_functions_of_the_ranks(rows):
    layer = nn.ColumnCurves(rows, curves=2)
    y, ranks = layer(mg.tensor(rows)).numpy(), layer.ranks(mg.tensor(rows)).numpy()
    assert y.shape == (500, layer.out_features)
    assert np.allclose(
        y[:, -6:], layer.shapes(mg.tensor(ranks[..., None].repeat(2, 2))).reshape(500, -1), atol=1e-5
    )
    assert nn.activation_parameters(layer) == layer.parameters() == [layer.shapes.weights]


def test_without_curves_it_gives_the_same_ranks_and_learns_nothing(rows):
    control, layer, x = nn.ColumnCurves(rows, curves=0), nn.ColumnCurves(rows), mg.tensor(rows)
    assert not control.parameters()
    assert np.array_equal(control(x).numpy(), layer(x).numpy()[:, : control.out_features])


def test_a_value_beyond_the_range_counts_as_its_end(rows):
    layer = nn.ColumnCurves(rows)
    far = layer(mg.tensor([[1e30] * 4, [-1e30] * 4])).numpy()
    assert np.allclose(far, layer(mg.tensor(np.stack([rows.max(0), rows.min(0)]))).numpy(), atol=1e-5)


def test_a_zero_is_a_number(rows):
    layer = nn.ColumnCurves(rows, curves=0)
    near = layer(mg.tensor([[1, 0, 1, 0], [1, 0, 1, 1e-7]])).numpy()
    assert np.allclose(*near, atol=1e-5)


@pytest.mark.parametrize("shape", [(1, 1, 1), (9, 3, 2)])
def test_the_curves_fast_form_has_the_plain_values_and_gradients(shape):
    count, columns, curves = shape
    layer = RankCurves(columns + 1, range(1, columns + 1), curves, pieces=5).astype(np.float64)
    x = mg.tensor(np.random.default_rng(0).uniform(-2, 2, (count, columns + 1)))
    with mg.plain_ops():
        plain = layer(x).numpy()
    assert np.allclose(layer(x).numpy(), plain, atol=1e-12)
    assert mg.gradcheck(lambda x, _: layer(x), [x, layer.shapes.weights], order=2)


def test_its_gradients_are_right():
    rows = np.random.default_rng(0).normal(size=(30, 2))
    layer, x = nn.ColumnCurves(rows, 2, 4).astype(np.float64), mg.tensor(rows[:3] / 3, requires_grad=True)
    assert mg.gradcheck(lambda x, _: layer(x), [x, layer.shapes.weights])


def test_a_table_of_categories_passes_through():
    assert np.array_equal(nn.ColumnCurves(np.eye(3))(mg.tensor(np.eye(3, dtype="f"))).numpy(), np.eye(3))


def test_bad_rows_are_named(rows):
    with pytest.raises(ValueError, match="no NaN"):
        nn.ColumnCurves(rows * np.nan)
    with pytest.raises(ValueError, match="rows of 4 inputs"):
        nn.ColumnCurves(rows)(mg.zeros(2, 5))

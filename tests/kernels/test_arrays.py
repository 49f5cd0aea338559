"""The fast forms that any program meets, against their plain forms, at sizes where they act."""

import operator
import tracemalloc

import numpy as np
import pytest

import minigrad as mg
from minigrad import functional as F
from minigrad import nn
from minigrad.kernels import ufuncs
from minigrad.ops.layers import layer_norm
from tests.helpers import assert_matches_plain

BOTH = pytest.mark.parametrize("dtype", [np.float32, np.float64])
LAYOUTS = pytest.mark.parametrize("turn", [(0, 1, 2), (2, 0, 1)])


def normal(rng, *shapes, dtype=np.float32):
    return [rng.normal(size=shape).astype(dtype) for shape in shapes]


@pytest.mark.parametrize("f", [operator.add, operator.sub, operator.mul, lambda a, b: a / (2 + b * b)])
@pytest.mark.parametrize("other", [(1, 1100, 1000), (1100, 1), (1000,), ()])
def test_arithmetic(f, other, rng):
    assert_matches_plain(f, normal(rng, (1, 1100, 1000), other))


@LAYOUTS
@pytest.mark.parametrize("f", [F.exp, F.log, F.sin, F.cos, F.tanh, F.sigmoid, F.expm1, F.log1p])
def test_slow_functions(f, turn, rng):
    assert_matches_plain(
        lambda x: f(x.transpose(turn)[::-1]), [np.float32(rng.uniform(0.1, 2, (70, 3, 400)))]
    )


@pytest.mark.parametrize("name", ["expm1", "log1p"])
def test_ours_keep_their_digits_near_zero_and_at_the_ends(name):
    sizes = np.r_[10.0 ** np.linspace(-30, 1.9, 999), 0]
    x = np.float32(np.r_[sizes, -sizes[sizes < 1], np.inf, np.nan, -1, -np.inf])
    with np.errstate(all="ignore"):
        np.testing.assert_allclose(ufuncs.OURS[name](x), getattr(np, name)(x.astype(float)), rtol=5e-7)


@pytest.mark.parametrize("exponent", [-2, -1, -0.5, 0.5, 1.5, 2, 3, 4, 2.3])
def test_powers(exponent, rng):
    assert_matches_plain(lambda x: x**exponent, [rng.uniform(0.5, 2, 600)])


@BOTH
def test_where_keeps_bad_values_in_their_places(dtype, rng):
    (a, b), mask = normal(rng, (30, 40), 40, dtype=dtype), rng.random((30, 40)) < 0.5
    a[:3] = np.array([np.nan, np.inf, -0.0])[:, None]
    for pair in [(a, b), (b, a), (a, 0), (0, a), (a, -np.inf)]:
        ours = mg.where(mask, *(mg.tensor(x, dtype=dtype) for x in pair)).numpy()
        assert ours.tobytes() == np.where(mask, *pair).tobytes()


@LAYOUTS
@pytest.mark.parametrize("axis", [0, 1, 2, (0, 1), (1, 2), (0, 2), None])
@pytest.mark.parametrize("keepdims", [False, True])
def test_sums(axis, keepdims, turn, rng):
    assert_matches_plain(lambda x: x.transpose(turn).sum(axis, keepdims), normal(rng, (300, 7, 40)))


@pytest.mark.parametrize(
    "shapes",
    [
        [(700, 130), (130, 110)],
        [(9, 900), (900, 2000)],
        [(900, 1), (1, 700)],
        [(6, 70, 130), (130, 110)],
        [(70, 130), (6, 130, 110)],
        [(5, 1, 70, 90), (4, 90, 60)],
        [(1, 1, 70, 90), (1, 90, 160)],
        [(700,), (700, 800)],
    ],
)
def test_products(shapes, rng):
    assert_matches_plain(operator.matmul, normal(rng, *shapes))


@pytest.mark.parametrize(
    "sizes", [(100, 250, 130), (900, 250, 130), (20, 900, 700), (3000, 1, 200), (3000, 200, 1)]
)
def test_a_linear_layer_however_it_is_shared(sizes, rng):
    rows, inputs, outputs = sizes
    assert_matches_plain(F.linear, normal(rng, (rows, inputs), (outputs, inputs), outputs))


PICKS = np.random.default_rng(0).integers(-30, 30, (50, 9))
INDEXINGS = {
    "slices and the whole": lambda x: x[:, 3].sum() * x + x[1:3, ::-2].sum() + x[..., None, 5].sum() * x[0],
    "many windows": lambda x: sum(x[:, t : t + 20] * t for t in range(15)),
    "a few rows": lambda x: x[PICKS[0, :2]],
    "rows": lambda x: x[PICKS],
    "rows behind a mean": lambda x: x[PICKS].mean(1),
    "columns": lambda x: x[:, PICKS],
    "the last axis": lambda x: x[..., PICKS[0]] + x[:, :, PICKS[1]],
    "two arrays": lambda x: x[PICKS, :, PICKS[::-1]] + x[PICKS[0, :1], 0, 0],
    "masks": lambda x: x[x > 0].sum() * x[:, x[0, :, 0] > 0],
    "none": lambda x: x[[]].sum() + x[0],
}


@LAYOUTS
@pytest.mark.parametrize("name", INDEXINGS)
def test_the_gradient_of_indexing(name, turn, rng):
    assert_matches_plain(lambda x: INDEXINGS[name](x.transpose(turn)), normal(rng, (36, 40, 38)))


def test_slices_that_overlap_hold_no_more_than_a_few_wholes():
    x = mg.randn(100, 1000, requires_grad=True)
    total = sum((x[:, t : t + 900] * t).sum() for t in range(100))
    tracemalloc.start()
    total.backward()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * x.data.nbytes and type(x.grad) is mg.Tensor


@BOTH
@pytest.mark.parametrize("spread", [0, 8, 1000])
@pytest.mark.parametrize("shape", [(3, 5), (70, 50, 80), (50_000, 6)])
def test_softmax_and_its_loss_with_rows_far_apart(shape, spread, dtype, rng):
    x, levels = normal(rng, shape, (*shape[:-1], 1), dtype=dtype)
    x, labels = x + np.round(spread * levels), rng.integers(1, shape[-1], x.size // shape[-1])
    x[..., 0] = -np.inf
    assert_matches_plain(F.softmax, [x])
    assert_matches_plain(lambda x: F.cross_entropy(x.reshape(-1, shape[-1]), labels, "none"), [x])


@pytest.mark.parametrize(("shape", "last"), [((900, 3, 70), (70,)), ((5, 3, 7), (3, 7)), ((7,), (7,))])
def test_layer_norm(shape, last, rng):
    x, weight, bias = normal(rng, shape, last, last)
    assert_matches_plain(lambda x, w, b: layer_norm(x, last, w, b, 1e-5), [x + 30, weight, bias])


@pytest.mark.parametrize("options", [{"padding": 1}, {"stride": (2, 3), "dilation": 2, "padding": (4, 0)}])
@pytest.mark.parametrize("batch", [1, 40])
def test_depthwise_convolution(batch, options, rng):
    arrays = normal(rng, (batch, 12, 30, 27), (12, 1, 3, 4), 12)
    assert_matches_plain(lambda *given: F.conv2d(*given, groups=12, **options), arrays)


@pytest.mark.parametrize("window", [(2,), (3, 2, 1), ((2, 4), 3, 0, True)])
def test_average_pooling(window, rng):
    assert_matches_plain(lambda x: F.avg_pool2d(x, *window), normal(rng, (40, 12, 31, 28)))


def test_tiles_are_copies():
    x = mg.ones(1, 2)
    for reps in (1, (3, 1)):
        mg.tile(x, reps)[0] = 5
    assert x.tolist() == [[1, 1]] and nn.AdaptiveAvgPool2d(1)(mg.ones(2, 3, 4)).shape == (2, 1, 1)

import numpy as np
import pytest

import minigrad as mg
from minigrad import functional as F
from minigrad import nn
from tests.helpers import assert_matches_plain, leaf


@pytest.mark.parametrize(
    "window", [(2, 2, 0, False), (3, 2, 0, False), (3, 1, 1, False), ((2, 3), (3, 2), 1, True)]
)
def test_many_blocks_with_ties_match_the_plain_form(window, rng):
    x = rng.integers(0, 4, (21, 31, 33, 40)).astype(np.float32)
    assert_matches_plain(lambda x: F.max_pool2d(x, *window[:3], ceil_mode=window[3]), [x])


def test_a_window_of_more_than_255_taps(rng):
    assert_matches_plain(lambda x: F.max_pool2d(x, 17), [rng.normal(size=(2, 3, 17, 35))])


@pytest.mark.parametrize(
    "make", [nn.ReLU, lambda: nn.Fourier(4), lambda: nn.KAF(1), lambda: nn.KAF((4, 9, 8))]
)
def test_sequential_joins_activation_and_pool_without_changing_the_result(make, rng):
    activation, pool = make().astype(np.float64), nn.MaxPool2d(3, 2, 1)
    x = leaf(2 * rng.normal(size=(3, 4, 9, 8)))
    inputs = [x, *activation.parameters()]
    joined, apart = nn.Sequential(activation, pool)(x), pool(activation(x))
    np.testing.assert_allclose(joined.numpy(), apart.numpy(), atol=1e-12)
    for ours, theirs in zip(
        mg.grad((joined**2).sum(), inputs), mg.grad((apart**2).sum(), inputs), strict=True
    ):
        np.testing.assert_allclose(ours.numpy(), theirs.numpy(), atol=1e-10)
    assert mg.gradcheck(lambda x, *_: nn.Sequential(activation, pool)(x), inputs, order=2, max_size=10)


@pytest.mark.parametrize("window", [(1, 1), (2, 2), (3, 2), ((2, 3), (3, 1))])
def test_small_images_without_a_graph_match_the_plain_form(window, rng):
    x = mg.tensor(rng.normal(size=(1, 3, 9, 8)))
    x[0, 0, 0, 0] = np.nan
    with mg.plain_ops():
        plain = F.max_pool2d(x, *window)
    np.testing.assert_array_equal(fast := F.max_pool2d(x, *window).data, plain.data)
    assert not np.shares_memory(fast, x.data)

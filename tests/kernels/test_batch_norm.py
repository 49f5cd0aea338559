import numpy as np
import pytest

import minigrad as mg
from minigrad import functional as F
from tests.helpers import value_and_gradients


def channels_last(array):
    return np.ascontiguousarray(array.transpose(2, 3, 0, 1)).transpose(2, 3, 0, 1)


@pytest.mark.parametrize("offset", [0, 7.5, 1e4])
@pytest.mark.parametrize("training", [True, False])
@pytest.mark.parametrize("layout", [np.asarray, channels_last])
def test_float32_keeps_its_digits_however_far_the_mean_is_from_zero(offset, training, layout, rng):
    x = layout(rng.standard_normal((20, 17, 40, 31), np.float32) + np.float32(offset))
    arrays = [x, *rng.uniform(1, 2, (2, 17)).astype(np.float32)]

    def f(x, weight, bias):
        running = (mg.tensor(np.full(17, value, np.float32)) for value in (offset, 1))
        return F.batch_norm(x, *running, weight, bias, training)

    with mg.plain_ops():
        exact = value_and_gradients(f, [array.astype(np.float64) for array in arrays])
    tolerance = 1e-4 + 2e-7 * offset * training  # the batch's mean is rounded to float32
    for got, wanted in zip(value_and_gradients(f, arrays), exact, strict=True):
        assert got.dtype == np.float32 and abs(got - wanted).max() < tolerance * abs(wanted).max()


def test_a_constant_channel_gives_its_bias(rng):
    x = mg.tensor(np.broadcast_to(np.float32([0.1, 7, 0])[:, None, None], (30, 3, 9, 9)))
    y = F.batch_norm(x, None, None, mg.ones(3), mg.ones(3), training=True)
    np.testing.assert_allclose(y.numpy(), 1, atol=1e-3)


@pytest.mark.parametrize(
    "other", [channels_last, np.asarray, lambda b: b[:1], lambda b: b.astype(np.float64)]
)
def test_a_large_sum_is_numpys_and_keeps_the_layout(other, rng):
    a, b = rng.standard_normal((2, 20, 17, 40, 31), np.float32)
    a, b = channels_last(a), other(b)
    total = (mg.Tensor(a) + mg.Tensor(b)).data
    assert np.array_equal(total, a + b) and total.strides == (a + b).strides

"""Wherever a mask of -∞ leaves the loss finite, every gradient is finite, and right."""

import contextlib

import numpy as np
import pytest

import minigrad as mg
from minigrad import functional as F
from minigrad import nn
from tests.helpers import assert_close, leaf
from tests.ops.cases import MASKED_LOSSES, masked_gradients


@pytest.fixture(params=["fast", "plain"], autouse=True)
def both_forms(request):
    with mg.plain_ops() if request.param == "plain" else contextlib.nullcontext():
        yield


def test_a_masked_row_of_logsumexp_gets_zeros():
    s = leaf(np.zeros((2, 2)))
    F.logsumexp(F.logsumexp(s + [[-np.inf], [0]], 1)).backward()  # noqa: RUF005
    assert s.grad.tolist() == [[0, 0], [0.5, 0.5]]


@pytest.mark.filterwarnings("ignore::RuntimeWarning")  # of the values that the loss leaves out
@pytest.mark.parametrize("name", MASKED_LOSSES)
def test_two_orders_of_gradients_are_those_of_a_deep_finite_mask(name):
    for ours, limit in zip(masked_gradients(name, -np.inf), masked_gradients(name, -300), strict=True):
        assert_close(ours, limit, least=1)


@pytest.mark.parametrize("activation", [nn.GELU, nn.SiLU, nn.Tanh, lambda: nn.Fourier(1), lambda: nn.KAF(1)])
def test_a_padded_query_spoils_no_layer_behind_attention(activation, rng):
    layers = nn.Linear(4, 4), nn.LayerNorm(4), activation(), nn.Linear(4, 3)
    model, x = nn.Sequential(*layers).astype(np.float64), leaf(rng.normal(size=(3, 4)))

    def gradients(x, mask, rows):
        logits = model(F.softmax(x @ x.T + mask) @ x)
        loss = F.cross_entropy(logits, [1] * len(x), "none")[rows].sum()
        return [g.numpy() for g in mg.grad(loss, [whole, *model.parameters()])]

    whole, padding = x, np.array([-np.inf, 0, 0])
    padded = gradients(x, padding + padding[:, None], slice(1, None))
    for ours, theirs in zip(padded, gradients(x[1:], 0, slice(None)), strict=True):
        assert_close(ours, theirs, least=1e-2)


@pytest.mark.parametrize("f", [F.softmax, F.log_softmax, F.tanh, lambda x: x * x, lambda x: x @ x.T])
def test_a_nan_that_reaches_the_loss_reaches_the_gradient(f):
    x = leaf([[np.nan, 1], [2, 3]])
    assert np.isnan(mg.grad(f(x).sum(), x)[0].numpy()[0, 0])


def test_softmax_of_nothing_is_nan_as_in_pytorch():
    assert np.isnan(F.softmax([[-np.inf, -np.inf], [0, 0]]).numpy()).all(1).tolist() == [True, False]


@pytest.mark.parametrize("size", [2, 3])
def test_an_adaptive_pool_keeps_a_mask_in_its_window(size):
    x = mg.zeros(1, 1, 4, 4)
    x[0, 0, 0, 0] = -np.inf
    assert nn.AdaptiveAvgPool2d(size)(x).flatten().tolist() == [-np.inf] + [0] * (size * size - 1)

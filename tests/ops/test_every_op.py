import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import minigrad as mg
from minigrad import functional as F
from tests.helpers import assert_close, assert_matches_plain, leaf, value_and_gradients, weights_for
from tests.ops.cases import CASES

every_op = pytest.mark.parametrize("name", sorted(CASES))
generators = st.integers(0, 2**32).map(np.random.default_rng)


def test_no_public_op_lacks_a_gradient_check():
    methods = {name for name in dir(mg.Tensor) if callable(getattr(mg.Tensor, name, None)) and name[0] != "_"}
    no_ops = {
        "backward",
        "retain_grad",
        "detach",
        "numpy",
        "item",
        "tolist",
        "to",
        "argmax",
        "argmin",
        "all",
        "any",
    }
    assert (set(F.__all__) | methods) - no_ops <= set(CASES)
    assert {name for name in vars(F) if name[0] != "_"} == set(F.__all__)


@every_op
@given(generator=generators)
def test_first_and_second_derivatives_pass_gradcheck_in_both_forms(name, generator):
    ours, _, arrays = CASES[name](generator, None)
    assert mg.gradcheck(ours, arrays, order=2, max_size=30)


@every_op
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@given(generator=generators)
def test_values_and_gradients_agree_with_pytorch(name, dtype, generator, torch):
    ours, theirs, arrays = CASES[name](generator, torch)
    arrays = [a.astype(dtype) for a in arrays]
    leaves = [torch.tensor(a, requires_grad=True) for a in arrays]
    y = theirs(*leaves)
    expected = [y.detach(), *torch.autograd.grad(y, leaves, torch.tensor(weights_for(y.detach().numpy())))]
    for got, wanted in zip(value_and_gradients(ours, arrays), expected, strict=True):
        assert_close(got, wanted.numpy(), least=1e-2)  # inputs are near 1, so less than this has cancelled


@pytest.mark.parametrize(
    "name",
    [
        "conv2d",
        "max_pool2d",
        "fourier",
        "kaf",
        "relu",
        "silu",
        "gelu",
        "linear",
        "batch_norm",
        "cross_entropy",
    ],
)
@given(generator=generators)
def test_fast_ops_match_their_plain_forms(name, generator):
    ours, _, arrays = CASES[name](generator, None)
    assert_matches_plain(ours, arrays)


@every_op
def test_no_op_changes_its_inputs_or_records_under_no_grad(name, rng):
    ours, _, arrays = CASES[name](rng, None)
    leaves = [leaf(a) for a in arrays]
    y = ours(*leaves)
    y.backward(weights_for(y.numpy()))
    with mg.no_grad():
        again = ours(*leaves)
    assert not again.parents
    np.testing.assert_array_equal(again.numpy(), y.numpy())
    for tensor, array in zip(leaves, arrays, strict=True):
        np.testing.assert_array_equal(tensor.numpy(), array)

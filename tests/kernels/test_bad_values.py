from unittest import mock

import pytest

from minigrad import kernels
from minigrad.core.forms import FAST_FORMS
from tests.kernels import bad_values


@pytest.mark.parametrize("name", bad_values.SMALL)
def test_a_bad_value_goes_no_further_than_in_the_plain_form(name):
    bad_values.check(name, "cpu")


@pytest.mark.parametrize("name", bad_values.LARGE)
def test_no_way_to_convolve_spreads_it(name):
    kernel = getattr(kernels, name.split()[-1])
    with mock.patch.object(kernel, "conv2d", wraps=kernel.conv2d) as chosen:
        bad_values.check(name, "cpu")
    assert chosen.called


def test_no_fast_form_is_left_out():
    without_gradient = {"update", "max_norm", "dropout", "elementwise", "pow", "where", "sum", "matmul"}
    assert {op for op, _ in FAST_FORMS} - set(bad_values.SMALL) == without_gradient

"""NumPy's functions on tensors, with NumPy's own names for their arguments."""

import numpy as np
import pytest

import minigrad as mg
from minigrad import functional as F
from tests.helpers import leaf

X = np.arange(1.0, 7).reshape(2, 3) / 4


@pytest.mark.parametrize(
    "f",
    [
        lambda x: np.pad(x, 1, mode="constant"),
        lambda x: np.pad(array=x, pad_width=1, constant_values=2),
        lambda x: np.prod(x, 0, np.float64),
        lambda x: np.sum(x, 0, None, None, True),
        lambda x: np.mean(a=x, axis=1, dtype=float),
        lambda x: np.std(x, 0, None, None, 1),
        lambda x: np.var(x, correction=1),
        lambda x: np.max(x, 1, None, True),
        lambda x: np.clip(x, a_min=0.3, a_max=1.1),
        lambda x: np.swapaxes(x, axis1=0, axis2=1),
        lambda x: np.reshape(x, (3, 2), order="C"),
        lambda x: np.ravel(x, "C"),
        lambda x: np.concatenate([x, x], axis=None),
        lambda x: np.stack([x, x], axis=1, dtype=np.float64),
        lambda x: np.take_along_axis(x, np.array([5, 0]), axis=None),
        lambda x: np.exp(x, dtype=np.float64),
        lambda x: np.dot(x, X.T),
        lambda x: np.dot(2.0, x),
        lambda x: np.outer(x, X),
        lambda x: np.einsum("ij,kj->ik", x, X, optimize=True),
        lambda x: np.split(x, 3, axis=1)[1],
        lambda x: np.tile(x, reps=2),
        lambda x: np.repeat(x, 2),
        lambda x: np.sinh(x) + np.cosh(x),
        lambda x: np.linalg.norm(x),
        lambda x: np.linalg.norm(x, ord=1, axis=0, keepdims=True),
    ],
)
def test_it_is_recorded_and_gives_numpys_result(f):
    y = f(leaf(X))
    assert y.requires_grad and y.shape == np.shape(f(X)) and mg.gradcheck(f, [X])
    np.testing.assert_allclose(y.numpy(), f(X))


@pytest.mark.parametrize(
    ("f", "name"),
    [
        (lambda x: np.pad(x, 1, "reflect"), "mode='reflect'"),
        (lambda x: np.sum(x, where=X > 1), "where="),
        (lambda x: np.max(x, initial=9), "initial=9"),
        (lambda x: np.sum(x, dtype=int), "dtype="),
        (lambda x: np.ravel(x, "F"), "order='F'"),
        (lambda x: np.exp(x, where=X > 1, out=X.copy()), "where="),
    ],
)
def test_an_argument_that_we_lack_is_refused_by_name_unless_no_graph_is_at_stake(f, name):
    with pytest.raises(TypeError, match=name):
        f(leaf(X))
    np.testing.assert_array_equal(f(mg.tensor(X)), f(X))


def test_a_dtype_is_never_taken_for_keepdims():
    assert np.prod(leaf(X, np.float32), 0, np.float64).dtype == np.float64
    with pytest.raises(TypeError, match="dtype"):
        leaf(X).prod(0, np.float64)


def test_the_norm_is_a_tensor_with_and_without_a_graph():
    assert np.linalg.norm(leaf(X).detach(), axis=1).relu().shape == (2,)
    assert round(np.linalg.norm(leaf([3, 4])), 2) == 5


def test_the_norm_has_no_gradient_at_zero():
    x = leaf([0.0, 0.0])
    assert mg.grad(F.norm(x), x)[0].tolist() == [0, 0]

import copy
import pickle

import numpy as np
import pytest

import minigrad as mg
from minigrad import functional as F
from tests.helpers import leaf


@pytest.mark.parametrize(
    ("data", "dtype"),
    [
        (1.5, "f4"),
        ([[1, 2.5]], "f4"),
        ([], "f4"),
        (np.ones(2), "f8"),
        (np.float64(1), "f8"),
        ([np.ones(2)], "f8"),
        ([1], "i8"),
    ],
)
def test_arrays_keep_their_dtype_and_python_floats_are_float32(data, dtype):
    assert mg.tensor(data).dtype == dtype


@pytest.mark.parametrize(
    "f",
    [
        lambda x: x * np.float64(2),
        lambda x: np.float64(2) / x,
        lambda x: x ** np.int64(2),
        lambda x: np.ones(3) - x,
        lambda x: x / x.size + mg.tensor(x.data / x.size),
        lambda x: x + mg.tensor([1, 2, 3]),
        lambda x: x * (x > 1),
        lambda x: x.mean() + x.std() + x.max(),
        lambda x: F.where(x > 1, x, np.float64(0)),
        lambda x: F.clip(x, np.float64(0), 2),
        lambda x: F.concatenate([np.ones(2), x, mg.tensor([1])]),
        lambda x: F.dropout(x, np.float64(0.5)),
        lambda x: F.mse_loss(x, np.ones(3)),
        lambda x: F.linear(np.ones((2, 3)), x[None]),
        lambda x: F.kaf(x[None], np.ones((3, 4)), np.linspace(-1, 1, 4), np.float64(1)),
    ],
)
def test_float32_stays_float32(f):
    x = leaf([1, 2, 3], np.float32)
    y = f(x)
    y.sum().backward()
    assert (y.dtype, x.grad.dtype) == (np.float32, np.float32)


def test_mixed_precision_gives_each_leaf_its_own_dtype_back():
    a, b = leaf(2.0, np.float32), leaf(3.0)
    (a * b).backward()
    assert (a.grad.dtype, b.grad.dtype) == (np.float32, np.float64)


def test_integers_turn_into_float32_where_they_must():
    n = mg.tensor([1, 2])
    assert [(n / 2).dtype, (n * 0.5).dtype, F.exp(n).dtype, n.mean().dtype, (n + 1).dtype] == ["f4"] * 4 + [
        "i8"
    ]
    assert (n < 1.5).tolist() == [True, False] and F.clip(n, None, 1).tolist() == [1, 1]
    with pytest.raises(TypeError, match="only floats"):
        mg.tensor([1, 2], requires_grad=True)


@pytest.mark.parametrize(
    "f",
    [
        lambda x: np.ones(3) * x,
        lambda x: np.ones((2, 3)) @ x,
        np.exp,
        np.sum,
        np.negative,
        lambda x: np.mean(x, axis=0, keepdims=True),
        lambda x: np.concatenate([x, np.ones(2)]),
        lambda x: np.where(np.arange(3) > 0, x, 0),
        lambda x: np.maximum(1.5, x),
        lambda x: np.clip(x, 0, 2.5),
    ],
)
def test_numpy_functions_are_recorded(f):
    x = leaf([1, 2, 3])
    np.testing.assert_allclose(f(x).numpy(), f(x.numpy()))
    assert f(x).requires_grad and mg.gradcheck(f, [x])


@pytest.mark.parametrize(
    "f",
    [
        np.sort,
        np.arcsinh,
        np.median,
        np.asarray,
        np.add.reduce,
        lambda x: np.array([x, x]),
        lambda x: mg.tensor([x[0], x[1]]),
        lambda x: np.kron(x, x),
        lambda x: np.ones(3).__iadd__(x),
        lambda x: np.ones(3).dot(x),
    ],
)
def test_other_numpy_functions_refuse_to_drop_the_graph(f):
    with pytest.raises(TypeError, match="graph"):
        f(leaf([1, 2, 3]))


def test_numpy_reads_tensors_where_no_graph_is_at_stake():
    x = leaf([3, 1, 2])
    assert np.sort(x.detach()).tolist() == [1, 2, 3] and np.argmax(x) == 0 and np.allclose(x, [3, 1, 2])


def test_later_edits_of_arrays_reach_neither_values_nor_gradients():
    source, factor, index = np.ones(3), np.ones(3), np.array([0, 0, 1])
    x = leaf(source)
    y = (x[index] * factor).sum()
    source[0], factor[0], index[0], x.numpy()[1] = 9, 9, 2, 9
    y.backward()
    assert (x.tolist(), x.grad.tolist()) == ([1, 1, 1], [2, 1, 0])


@pytest.mark.parametrize(
    ("index", "expected"),
    [
        ([0, 0, 2], [2, 0, 1]),
        ([-1, 2], [0, 0, 2]),
        ([], [0, 0, 0]),
        (mg.tensor([True, False, True]), [1, 0, 1]),
    ],
)
def test_a_repeated_index_adds_up(index, expected):
    x = leaf([1, 2, 3])
    x[index].sum().backward()
    assert x.grad.tolist() == expected


def test_in_place_operators_update_leaves_under_no_grad_and_extend_graphs_otherwise():
    w = alias = leaf(1.0)
    total = mg.zeros(())
    total += w * 3
    total *= 2
    total.backward()
    with pytest.raises(RuntimeError, match="no_grad"):
        w -= 1
    with mg.no_grad():
        w -= 0.5 * w.grad
    assert w is alias and w.item() == -2 and w.requires_grad


@pytest.mark.parametrize("index", [1.5, np.float32(1), [0.0], (..., 1.0)])
def test_a_float_is_no_index(index):
    with pytest.raises(IndexError, match="whole numbers"):
        mg.ones(3)[index]


def test_mismatched_matmul_names_both_shapes():
    with pytest.raises(ValueError, match=r"matmul: .*\(2, 3\) and \(2, 3\)"):
        mg.ones(2, 3) @ mg.ones(2, 3)


def test_it_behaves_like_a_python_value():
    x = leaf([1.5, 2.5])
    assert (f"{x.sum():.1f}", float(x[0]), len(x), [v.item() for v in x]) == ("4.0", 1.5, 2, [1.5, 2.5])
    assert ["a", "b"][x.argmax()] == "b" and np.arange(5)[mg.tensor([1, 3])].tolist() == [1, 3]
    for same in (copy.deepcopy(x), pickle.loads(pickle.dumps(x))):
        assert same.requires_grad and same.tolist() == x.tolist() and not np.shares_memory(same.data, x.data)


@pytest.mark.parametrize(
    ("habit", "ours"),
    [
        (lambda x: x.size(0), r"x.shape\[0\]"),
        (lambda x: x.zero_(), r"x\[...\] = 0"),
        (lambda x: mg.nn.ModuleList([]), "plain list"),
        (lambda x: mg.nn.ReLU().register_buffer("x", x), "nn.Buffer"),
        (lambda x: x.view(-1), "x.reshape"),
        (lambda x: x.permute(1, 0), "x.transpose"),
        (lambda x: x.unsqueeze(0), "mg.expand_dims"),
        (lambda x: mg.cat([x, x]), "mg.concatenate"),
        (lambda x: x.sum(dim=0), "axis="),
        (lambda x: x.mean(0, keepdim=True), "keepdims="),
        (lambda x: x.argmax(dim=0), "axis="),
        (lambda x: F.softmax(x, dim=1), "axis="),
        (lambda x: mg.stack([x], dim=1), "axis="),
        (lambda x: mg.nn.Softmax(dim=1), "axis="),
    ],
)
def test_a_habit_from_pytorch_is_answered_with_our_spelling(habit, ours):
    with pytest.raises((AttributeError, TypeError), match=ours):
        habit(mg.ones(2, 3))
    assert not hasattr(mg.ones(1), "view") and not hasattr(mg, "nothing")


@pytest.mark.parametrize(
    ("call", "advice"),
    [
        (lambda x: x.var(False), "ddof"),
        (lambda x: mg.std(x, True), "ddof"),
        (lambda x: x.var(axis=np.True_), "ddof"),
        (lambda x: x.sum(True), "whole number"),
        (lambda x: mg.max(x, mg.tensor(1)), "mg.maximum"),
        (lambda x: x.min(mg.tensor([0, 1])), "mg.minimum"),
        (lambda x: x.transpose(0, 1), "swapaxes"),
        (lambda x: x.transpose(-2, -1), "swapaxes"),
        (lambda x: F.max_pool2d(x[None, None], 2, 3, 0, 1), "positional"),
        (lambda x: F.binary_cross_entropy_with_logits(x, x, x), "weight="),
        (lambda x: mg.tensor(x, np.float64), "dtype="),
    ],
)
def test_an_argument_that_means_another_thing_elsewhere_is_refused(call, advice):
    with pytest.raises((TypeError, ValueError), match=advice):
        call(mg.ones(2, 3))


def test_the_right_calls_beside_those_still_run():
    x = mg.tensor([[1.0, 2, 6], [3, 2, 0]])
    assert x.transpose((0, 1)).shape == np.transpose(x, (0, 1)).shape == x.transpose(1, 0).shape[::-1]
    assert x.var(np.int64(0)).tolist() == [1, 0, 9] and x.prod(0, True).tolist() == [[3, 4, 0]]

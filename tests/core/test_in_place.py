"""`+=` computes one function with and without a graph, and edits what users expect it to."""

import asyncio
import contextlib
import operator

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import minigrad as mg
from minigrad import nn
from tests.helpers import leaf

A, B = nn.Linear(3, 3), nn.Linear(3, 3)
POSITIONS = nn.Parameter(np.ones((4, 3), np.float32))


def residual(x):
    skip = h = A(x)
    h += B(h)
    return h + skip


def from_a_constant(x):
    skip = h = x.tanh()
    h *= B(h)
    return h + skip


def on_the_input(x):
    skip = x
    x += B(x)
    return x + skip


def on_a_slice_of_a_parameter(x):
    h = POSITIONS[:2]
    h += x
    return h


def as_module(function):
    return type("Block", (nn.Module,), {"forward": staticmethod(function)})()


def called_directly(function):
    class Block(nn.Module):
        def forward(self, x):
            return function(x)

    return Block().forward


@pytest.mark.parametrize(
    "f",
    [
        make(f)
        for f in (residual, from_a_constant, on_the_input, on_a_slice_of_a_parameter)
        for make in (as_module, called_directly)
    ],
)
@pytest.mark.parametrize("mode", ["no_grad", "frozen"])
def test_training_and_evaluation_compute_one_function(f, mode):
    x, parameters = mg.randn(2, 3), [*A.parameters(), *B.parameters(), POSITIONS]
    before, expected = [t.tolist() for t in (x, *parameters)], f(x).tolist()
    try:
        for parameter in parameters:
            parameter.requires_grad = mode != "frozen"
        with mg.no_grad() if mode == "no_grad" else contextlib.nullcontext():
            assert f(x).tolist() == expected
    finally:
        for parameter in parameters:
            parameter.requires_grad = True
    assert [t.tolist() for t in (x, *parameters)] == before


@pytest.mark.parametrize("inside_a_module", [False, True])
def test_parameters_buffers_gradients_and_the_users_tensors_are_edited_in_place(inside_a_module):
    p = nn.Parameter([1.0, 1.0])
    for _ in range(2):
        p.sum().backward()
    kept = [nn.Buffer([2.0, 2.0]), p.grad, mg.tensor([2.0, 2.0])]
    scaled = 2 * mg.ones(2)

    @mg.no_grad
    def update():
        for v in kept:
            v *= 0.5
            v += p
        for v in [scaled]:
            v *= 0.5
        for v in [p, p[:1]]:
            v -= 0.25

    (as_module(update) if inside_a_module else update)()
    assert [v.tolist() for v in (*kept, scaled, p)] == [[2, 2]] * 3 + [[1, 1], [0.5, 0.75]]


@pytest.mark.parametrize(
    "edit",
    [
        lambda x: np.multiply(x, 10, out=x),
        lambda x: np.clip(x, 0, 1, x),
        lambda x: np.copyto(x, 5),
        lambda x: np.add.at(x, [0], 1),
        lambda x: np.put(x, [0], 9),
        lambda x: np.cumsum(x, out=x),
    ],
)
def test_an_edit_by_numpy_makes_the_graph_stale(edit):
    w, x = leaf([1.0, 1.0]), mg.tensor([2.0, 3.0])
    y = (w * x).sum()
    np.sort(x)
    y.backward(retain_graph=True)
    edit(x)
    with pytest.raises(RuntimeError, match="changed"):
        y.backward()


KINDS = {
    "constant": mg.tensor,
    "parameter": nn.Parameter,
    "frozen": lambda values: nn.Parameter(values, requires_grad=False),
    "buffer": nn.Buffer,
    "result": lambda values: nn.Parameter(values) * 1,
    "view": lambda values: nn.Parameter(values[None])[0],
}


@settings(max_examples=300)
@given(
    st.sampled_from(["add", "sub", "mul", "truediv", "pow", "matmul"]),
    st.sampled_from(list(KINDS)),
    st.sampled_from(list(KINDS)),
    st.booleans(),
    st.booleans(),
)
def test_every_augmented_assignment_follows_the_rule(name, left, right, recording, in_forward):
    a, b = np.array([[1.0, 2], [3, 4]]), np.array([[2.0, 1], [0.5, 3]])
    expected, assign = getattr(operator, name)(a, b), getattr(operator, f"i{name}")
    assign = as_module(assign) if in_forward else assign
    with contextlib.nullcontext() if recording else mg.no_grad():
        x, y = KINDS[left](a), KINDS[right](b)
        graph = recording and (x.requires_grad or y.requires_grad)
        if graph and left == "parameter" and not in_forward:
            with pytest.raises(RuntimeError, match="no_grad"):
                assign(x, y)
            return
        result = assign(x, y)
    edits = left == "buffer" or not (in_forward or graph)
    np.testing.assert_allclose(result.numpy(), expected)
    np.testing.assert_allclose(x.numpy(), expected if edits else a)
    if graph:
        result.sum().backward()


def test_masks_follow_the_rule_too():
    alias = mask = mg.tensor([True, True, False])
    mask &= mg.tensor([True, False, False])
    mask |= mg.tensor([False, False, True])
    assert alias.tolist() == [True, False, True]


def test_a_running_mean_of_parameters_is_edited_in_its_list():
    p = nn.Parameter(1.0)
    with mg.no_grad():
        mean = [p * 1]
        for m in mean:
            m += 0.5 * p
    assert mean[0].item() == 1.5


@pytest.mark.parametrize(
    ("x", "cause"),
    [(mg.zeros(1), "x = x"), (mg.tensor([1, 2]), "int64"), (mg.ones(1).broadcast_to([2]), "broadcast")],
)
def test_an_edit_that_cannot_act_raises(x, cause):
    with pytest.raises(ValueError, match=cause):
        x += mg.ones(2)


def test_a_buffer_that_sums_a_graph_stays_a_buffer_and_passes_the_gradient():
    class Summing(nn.Module):
        def __init__(self):
            self.total = nn.Buffer(1.0)

        def forward(self, x):
            self.total *= x
            return self.total

    model, x = Summing(), leaf(3.0, np.float32)
    model(x)
    model(x).backward()
    assert (model.state_dict()["total"].item(), x.grad.item()) == (9, 6)


@pytest.mark.parametrize("make", [nn.Parameter, lambda values: leaf(values, np.float32)])
def test_data_takes_a_tensor_and_the_next_step_uses_it(make):
    w = make([1.0, 2.0])
    for _ in range(2):
        w.grad = None
        (w * w).sum().backward()
        w.data = w.data - 0.25 * w.grad
    assert type(w.data) is np.ndarray and w.dtype == np.float32 and w.tolist() == [0.25, 0.5]
    with pytest.raises(TypeError, match="needs floats"):
        w.data = np.arange(2)


@pytest.mark.parametrize("edit", ["w.data = w.data + 1", "w.data += 1"])
def test_an_assignment_to_data_makes_the_graph_stale(edit):
    w, twin = leaf([1.0]), leaf([0.0])
    y = w * w
    twin.data = w.data
    y.backward(retain_graph=True)
    exec(edit)
    with pytest.raises(RuntimeError, match="changed"):
        y.backward()


def records():
    return (leaf(1.0) * 2).requires_grad


@pytest.mark.parametrize("decorator", [mg.no_grad, mg.no_grad()])
def test_no_grad_holds_inside_a_generator_and_not_between_its_steps(decorator):
    seen = []

    @decorator
    def steps():
        try:
            seen.append((yield records()))
            yield records()
        except KeyError:
            yield records()
        finally:
            seen.append(records())

    @decorator
    async def later():
        await asyncio.sleep(0)
        return records()

    run = steps()
    assert [next(run), records(), run.send("sent"), run.throw(KeyError()), records()] == [
        False,
        True,
        False,
        False,
        True,
    ]
    run.close()
    assert seen == ["sent", False] and not asyncio.run(later()) and not decorator(records)() and records()


def test_one_no_grad_can_be_entered_again_and_again():
    switch = mg.no_grad()
    for _ in range(2):
        with switch, switch:
            assert not records()
        assert records()

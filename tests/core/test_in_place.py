"""`+=` computes one function with and without a graph, and edits what users expect it to."""

import asyncio
import contextlib

import numpy as np
import pytest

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


@pytest.mark.parametrize(
    "f",
    [
        residual,
        from_a_constant,
        *map(as_module, [residual, from_a_constant, on_the_input, on_a_slice_of_a_parameter]),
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

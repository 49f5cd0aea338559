import gc
import subprocess
import sys
import threading
import tracemalloc
import weakref

import numpy as np
import pytest

import minigrad as mg
from minigrad import functional as F
from minigrad import nn, optim
from tests.helpers import leaf


def test_a_node_used_twice():
    x = leaf(3.0)
    h = 2 * x
    (h * h + h).backward()
    assert x.grad.item() == 26


@pytest.mark.parametrize("differentiate", [True, False])
def test_a_deep_graph_needs_no_recursion(differentiate):
    x = y = leaf(0.0)
    for _ in range(50_000):
        y = y + 1
    if differentiate:
        y.backward()
        assert x.grad.item() == 1
    gone = weakref.ref(y)
    del y
    assert gone() is None


def test_a_second_backward_needs_retain_graph():
    x = leaf(3.0)
    y = x * x
    y.backward(retain_graph=True)
    y.backward()
    assert x.grad.item() == 12
    for again in (y, y + x):
        with pytest.raises(RuntimeError, match="retain_graph"):
            again.backward()
    assert x.grad.item() == 12


def test_broadcasting_is_undone():
    a, b = leaf(np.ones((3, 1))), leaf(np.arange(4.0))
    (a * b).sum().backward()
    assert (a.grad.tolist(), b.grad.tolist()) == ([[6]] * 3, [3] * 4)


@pytest.mark.parametrize("size", [1, 3])
def test_gradients_share_no_memory(size):
    a, b, seed = leaf(np.zeros(size)), leaf(np.zeros(size)), np.ones(size)
    for run in (
        lambda: (a + b).sum().backward(),
        lambda: (a + b).backward(seed),
        lambda: (2 * (a + b)).backward(seed / 2),
    ):
        a.grad = b.grad = None
        run()
        a.grad.data *= 5
        a.sum().backward()
        assert (a.grad.tolist(), b.grad.tolist(), seed.tolist()) == ([6] * size, [1] * size, [1] * size)


EDITS = {
    "step": lambda layer: optim.SGD(layer.parameters(), lr=0.1).step(),
    "max_norm": lambda layer: optim.max_norm(layer.parameters(), 0.01),
    "load_state_dict": lambda layer: layer.load_state_dict(layer.state_dict()),
    "in place": mg.no_grad()(lambda layer: layer.weight.__isub__(1)),
    "through a view": lambda layer: layer.weight.detach().T.__setitem__(0, 1),
}


@pytest.mark.parametrize("edit", EDITS)
@pytest.mark.parametrize("use", [lambda w: w, lambda w: w.T[1:], lambda w: w.detach().reshape(-1)])
def test_a_value_changed_before_backward_is_an_error(edit, use):
    layer, x = nn.Linear(2, 2), leaf(2.0)
    layer(mg.ones(1, 2)).sum().backward()
    y = (use(layer.weight) * x).sum()
    EDITS[edit](layer)
    with pytest.raises(RuntimeError, match="changed .*optimizer.step"):
        y.backward()
    assert x.grad is None


def test_an_edit_elsewhere_is_no_error():
    x, other = leaf(2.0), leaf(1.0)
    y = x * x
    other.backward()
    optim.SGD([other], lr=1).step()
    y.backward()
    assert x.grad.item() == 4


def test_losses_kept_in_a_list_hold_no_graph():
    model, x, losses = nn.Sequential(nn.Linear(50, 200), nn.Fourier(200)), mg.randn(50, 50), []
    optimizer = optim.Adam(model.parameters())
    gc.disable()
    tracemalloc.start()
    try:
        for step in range(1000):
            losses.append(F.tanh(model(x)).mean())
            optimizer.zero_grad()
            losses[-1].backward()
            optimizer.step()
            if step == 10:
                early = tracemalloc.get_traced_memory()[0]
        assert tracemalloc.get_traced_memory()[0] - early < 1000 * 1000  # one activation takes 40,000 bytes
    finally:
        tracemalloc.stop()
        gc.enable()


def test_a_step_leaves_no_reference_cycles():
    convs = [
        nn.Conv2d(3, 32, 5),
        nn.BatchNorm2d(32),
        nn.KAF(32),
        nn.MaxPool2d(2),
        nn.Conv2d(32, 32, 5, bias=False),
    ]
    model = nn.Sequential(*convs, nn.ReLU(), nn.Flatten(), nn.Dropout(), nn.Fourier(3200), nn.Linear(3200, 3))
    optimizer, x = optim.Adam(model.parameters(), max_norm=1), mg.randn(32, 3, 32, 32)
    gc.disable()
    try:
        for _ in range(2):  # the first step also imports and fills caches
            gc.collect()
            F.cross_entropy(model(x), np.arange(32) % 3).backward()
            optimizer.step()
            model(x)
        assert gc.collect() == 0
    finally:
        gc.enable()


def test_grad_leaves_dot_grad_alone_and_reaches_inner_tensors():
    x, unused = leaf(2.0), leaf([1.0, 1.0])
    h = x * x
    assert [g.tolist() for g in mg.grad(h * h * x, [x, h, unused])] == [80, 16, [0, 0]]
    assert x.grad is None


def test_derivatives_of_any_order():
    x = leaf(2.0)
    y, found = x**3, []
    for _ in range(5):
        (y,) = mg.grad(y, x, create_graph=True)
        found.append(y.item())
    assert found == [12, 12, 6, 0, 0]


def test_forgetting_create_graph_is_explained():
    x = leaf(2.0)
    with pytest.raises(RuntimeError, match="create_graph"):
        mg.grad(mg.grad(x * x, [x])[0], [x])


def test_second_derivatives_through_a_kernel_whose_inputs_depend_on_each_other(rng):
    assert mg.gradcheck(lambda w: F.linear(F.tanh(w), w, w[0]), [rng.normal(size=(3, 3))], order=3)


def test_a_gradient_that_nothing_needs_is_not_computed():
    a, b = leaf(1.0), leaf(2.0)
    y = mg.record(a.data + b.data, [a, b], [lambda grad, y: grad, lambda grad, y: 1 / 0])
    assert mg.grad(y, [a])[0].item() == 1


def test_a_users_op_has_its_name_and_all_derivatives():
    def cube(x):
        return mg.record(x.data**3, [x], [lambda grad, y: grad * 3 * x * x])

    assert cube(leaf(2.0)).op == "cube"
    assert mg.gradcheck(cube, [np.arange(3.0)], order=2)


@pytest.mark.parametrize(
    ("rules", "cause"),
    [
        ([], "as many rules"),
        ([lambda grad, y: grad[:2]], r"mine: .*shape \(2,\)"),
        ([lambda grad, y: None], "mine: .*NoneType"),
    ],
)
def test_a_faulty_rule_is_named(rules, cause):
    x = leaf(np.ones(3))
    with pytest.raises((ValueError, TypeError), match=cause):
        mg.record(x.data, [x], rules, "mine").sum().backward()


def test_a_rule_on_bare_arrays_has_a_first_derivative_but_refuses_a_second():
    x = leaf(3.0)
    y = mg.record(x.data**2, [x], [lambda grad, y: grad.data * 2 * x.data])
    assert mg.grad(y, [x], retain_graph=True)[0].item() == 6
    with pytest.raises(TypeError, match="second derivative"):
        mg.grad(y, [x], create_graph=True)


def test_a_learner_can_look_inside():
    x = leaf([1.0, 2.0], np.float32)
    h = (x * 2).retain_grad()
    y = F.exp(h)
    assert (y.op, h.op, x.op) == ("exp", "mul", None) and y.parents[0] is h
    assert (repr(x), repr(h)) == ("tensor([1., 2.], requires_grad=True)", "tensor([2., 4.], op=mul)")
    y.sum().backward()
    assert h.grad.tolist() == y.tolist() and y.grad is None


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_detect_anomaly_names_the_first_op_that_made_a_nan():
    x = leaf([0.0, 1.0])
    with mg.detect_anomaly():
        with pytest.raises(FloatingPointError, match="^log: its value"):
            F.exp(F.log(x - 1))
        y = (F.sqrt(x) * 0).sum()
        with pytest.raises(FloatingPointError, match="^sqrt: its gradient"):
            y.backward()
    assert np.isnan(F.log(x - 1).numpy()[0])


def test_backward_explains_what_it_needs():
    with pytest.raises(RuntimeError, match="requires_grad"):
        mg.ones(1).backward()
    with pytest.raises(RuntimeError, match="scalar"):
        (leaf([1.0, 2.0]) * 2).backward()
    with pytest.raises(ValueError, match=r"\(3,\).*\(2,\)"):
        (leaf([1.0, 2.0]) * 2).backward(np.ones(3))


def test_no_grad_nests_survives_errors_and_holds_for_one_thread():
    x, seen = leaf(1.0), []
    with pytest.raises(ZeroDivisionError), mg.no_grad():
        thread = threading.Thread(target=lambda: seen.append((x * 2).requires_grad))
        thread.start()
        thread.join()
        with mg.enable_grad():
            seen.append((x * 2).requires_grad)
        seen.append((x * 2).requires_grad)
        raise ZeroDivisionError
    assert [*seen, (x * 2).requires_grad] == [True, True, False, True]


def test_importing_loads_no_heavy_library():
    heavy = "matplotlib cupy torch pooch tqdm PIL safetensors threadpoolctl"
    code = f"import sys, minigrad; print(*set({heavy.split()}) & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == ""

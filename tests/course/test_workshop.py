import re
import subprocess
import sys

import numpy as np
import pytest

import minigrad as mg
from minigrad import functional as F
from minigrad.course import copy_lessons, take_solution
from minigrad.course.answers import engine_from
from minigrad.course.checks import WRONG, checks_in
from minigrad.course.copies import STEPS, solution_of, stub_of

OURS = {step: solution_of(step) for step in STEPS}
SLIPS = [  # the step, a piece of our solution, and what a student may write in its place
    (1, "if node not in seen:", "if True:"),
    (1, "source.grad += node", "source.grad = node"),
    (1, "(self, other.data), (other, self.data)", "(self, self.data), (other, other.data)"),
    (1, "            node.grad = 0.0", "            pass"),
    (1, "1 - y * y", "1 - self.data**2"),
    (1, "    return order\n", "    return order[::-1]\n"),
    (3, "grad * (x.data > 0)", "grad * (x.data >= 0)"),
    (4, "for x in inputs)", "for x in inputs) / 2"),
    (5, "z - np.log(np.exp(z).sum(1, keepdims=True))", "np.log(np.exp(z) / np.exp(z).sum(1)[:, None])"),
    (5, "lambda grad: grad * slopes", "lambda grad: np.multiply(slopes, grad, out=slopes)"),
    (2, "grad.sum(repeated, keepdims=True)", "grad"),
    (2, "grad.sum(repeated, keepdims=True)", "grad.mean(repeated, keepdims=True)"),
    (2, "source.grad += unbroadcast", "source.grad = unbroadcast"),
    (2, "grad * np.ones(self.shape)", "np.ones(self.shape)"),
    (3, "grad @ w.data.T", "grad @ w.data"),
    (3, "grad.transpose(np.argsort(axes))", "grad.transpose(axes)"),
    (3, "grad * (x.data > 0)", "grad * (grad > 0)"),
    (3, "matmul(x, self.weight) + self.bias", "Tensor(x.data @ self.weight.data) + self.bias"),
    (4, "rng.normal(size=op(*inputs).shape)", "np.ones(op(*inputs).shape)"),
    (4, "/ (2 * h)", "/ h"),
    (4, "        x[place] = value\n", ""),
    (4, "for x in inputs)", "for x in inputs[:1])"),
    (4, "max(abs(x.grad", "max((x.grad"),
    (5, " - logits.data.max(1, keepdims=True)", ""),
    (5, "(np.exp(log_p) - one_hot) / len(z)", "np.exp(log_p) - one_hot"),
    (5, "lambda grad: grad * slopes", "lambda grad: slopes"),
    (5, "velocity *= self.momentum", "velocity = velocity * self.momentum"),
    (5, "return np.mean(losses)", "return losses[-1]"),
    (6, "+= grad[..., i, j]", "= grad[..., i, j]"),
    (6, "transpose(filters.reshape(count, -1), (1, 0))", "filters.reshape(-1, count)"),
    (6, "winners / winners.sum((3, 5), keepdims=True)", "winners"),
    (7, " * (abs(x) < EDGE)[..., None]", ""),
    (7, "-rates * sin, rates * cos", "-sin, cos"),
    (7, "-2 * gamma * distances", "2 * gamma * distances"),
    (7, 'np.einsum("nchw,nchwj->cj", grad, values)', 'np.einsum("nchwj->cj", values)'),
    (8, "np.quantile(abs(inputs)", "np.quantile((inputs)"),
    (8, "self.basis) * Tensor(1 / self.scales)", "self.basis)"),
    (8, "        x = layer(x)\n", ""),
]


@pytest.fixture(autouse=True)
def untouched_imports(monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield
    for step in STEPS:
        sys.modules.pop(step, None)


@pytest.mark.parametrize(("number", "right", "wrong"), SLIPS)
def test_a_slip_is_refused(number, right, wrong, tmp_path):
    step = STEPS[number - 1]
    source, file = OURS[step].read_text("utf-8"), tmp_path / f"{step}.py"
    assert source.count(right) == 1
    file.write_text(source.replace(right, wrong), "utf-8")
    files = {name: OURS[name] for name in STEPS[:number]} | {step: file}
    for seed in range(3):
        verdicts = (c.judge(engine_from(files), engine_from(OURS), seed) for c in checks_in(step).values())
        verdict = next(verdict for verdict in verdicts if verdict.details)
        assert verdict.status == WRONG and "input " in verdict.details and "hint: " in verdict.details


def test_every_step_has_two_slips_and_a_stub_without_the_answers():
    for number, step in enumerate(STEPS, 1):
        slips, stub = [right for n, right, _ in SLIPS if n == number], stub_of(step)
        assert len(slips) >= 2 and "Our solution" not in stub
        assert not [right for right in slips if right in stub]
        assert stub.count("raise NotImplementedError") == OURS[step].read_text("utf-8").count("Our solution")


@pytest.mark.parametrize("basis", ["fourier", "kaf"])
def test_our_engine_has_the_gradients_of_minigrad(basis):
    engine, rng = engine_from(OURS), np.random.default_rng(0)
    arrays = [rng.normal(size=size) for size in [(3, 2, 6, 6), (2, 2, 3, 3), (2, 11), (8, 4)]]
    labels = np.array([0, 3, 1])

    x, filters, weights, dense = small = [engine.Tensor(array) for array in arrays]
    y = engine.learned(engine.max_pool(engine.conv2d(x, filters)), weights, getattr(engine, f"{basis}_basis"))
    engine.cross_entropy(engine.matmul(engine.relu(y).reshape(3, 8), dense), labels).backward()

    x, filters, weights, dense = real = [mg.tensor(array, requires_grad=True) for array in arrays]
    y = F.max_pool2d(F.conv2d(x, filters), 2)
    y = F.fourier(y, weights) if basis == "fourier" else F.kaf(y, weights, np.linspace(-3, 3, 11), 1.4)
    F.cross_entropy(F.relu(y).reshape(3, 8) @ dense, labels).backward()
    for ours, theirs in zip(small, real, strict=True):
        np.testing.assert_allclose(ours.grad, theirs.grad.numpy(), atol=1e-10)


def test_the_finished_engine_trains_the_digits_in_two_stages(tmp_path):
    def train():
        command = [sys.executable, "train_digits.py", "--quick"]
        return subprocess.run(command, cwd=tmp_path / "workshop", capture_output=True, text=True)

    copy_lessons(tmp_path)
    assert (blank := train()).returncode == 1 and blank.stderr.startswith("A step is not done yet")
    for number in range(1, 9):
        take_solution(tmp_path, number)
    errors = [float(error) for error in re.findall(r"test error ([\d.]+)%", train().stdout)]
    assert (
        abs(errors[2] - errors[1]) < 3
        and errors[5] < 10
        and (tmp_path / "workshop" / "shapes-fourier.png").exists()
    )

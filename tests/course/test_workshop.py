import re
import runpy
import subprocess
import sys

import numpy as np
import pytest

import minigrad as mg
from minigrad import functional as F
from minigrad.course import copy_lessons, take_solution
from minigrad.course.answers import engine_from
from minigrad.course.copies import COURSE, STEPS, solution_of, stub_of

OURS = {step: solution_of(step) for step in STEPS}


@pytest.fixture(autouse=True)
def untouched_imports(monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield
    for step in STEPS:
        sys.modules.pop(step, None)


def test_a_stub_lacks_each_of_the_answers():
    for step in STEPS:
        assert "Our solution" not in (stub := stub_of(step))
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


@pytest.mark.slow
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


@pytest.fixture
def finale(tmp_path, monkeypatch, capsys):
    """Runs it with only the steps that it says it needs. Returns each seed's three errors."""

    def run(*arguments, **constants):
        engine_from({step: OURS[step] for step in [*STEPS[:5], STEPS[6]]})
        monkeypatch.chdir(tmp_path)
        monkeypatch.setattr(sys, "argv", ["finale.py", *arguments])
        main = runpy.run_path(str(COURSE / "workshop" / "finale.py"))["main"]
        main.__globals__.update(constants)
        main()
        output = capsys.readouterr().out
        return np.array(re.findall(r"seed \d+ +(.+)% +(.+)% +(.+)%", output), dtype=float), output

    return run


@pytest.mark.slow
def test_the_learned_function_wins_the_finale(finale, tmp_path):
    ((relu, frozen, learned),), output = finale("--seeds", "1")
    assert learned < 15 < min(relu, frozen) and "beats both others on 1 of 1 seeds" in output
    assert (tmp_path / "finale-clock.png").exists()


def test_the_finale_also_trains_on_digits(finale, tmp_path):
    errors, _ = finale("digits", "--seeds", "1", STEPS=40)
    assert errors.max() < 20 and (tmp_path / "finale-digits.png").exists()

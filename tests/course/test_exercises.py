"""The checks refuse wrong answers, and the solutions that they rest on are right."""

import numpy as np
import pytest

import minigrad as mg
from minigrad import functional as F
from minigrad import nn, stability
from minigrad.course.checks import CORRECT, WRONG, checks_in, solutions_to
from minigrad.course.copies import LESSONS

CHECKS = {name: (check, n) for n in LESSONS for name, check in checks_in(f"lesson_{n:02}").items()}
OURS = {name: solutions_to(n)[name] for name, (_, n) in CHECKS.items()}


@pytest.mark.parametrize("name", CHECKS)
def test_each_usual_mistake_is_refused_with_its_own_hint(name):
    check, solution = CHECKS[name][0], OURS[name]
    assert len(check.mistakes) >= 2 and check.judge(solution, solution, 0).status == CORRECT
    for hint, mistake in check.mistakes.items():
        verdicts = [check.judge(mistake, solution, seed) for seed in range(20)]
        assert {verdict.status for verdict in verdicts} == {WRONG}
        assert sum(verdict.details.endswith(hint) for verdict in verdicts) > 10
        assert all(part in verdicts[0].details for part in ("input ", "your answer: ", "right value: "))


@pytest.mark.parametrize("name", sorted(CHECKS.keys() - {"Steps", "Bend"}))  # those are classes
def test_an_answer_that_repeats_one_right_value_is_refused(name):
    first = []

    def hard_coded(*arguments):
        first.append(OURS[name](*arguments))
        return first[0]

    assert CHECKS[name][0].judge(hard_coded, OURS[name], 0).status == WRONG


def central(f, x, h):
    gradient = np.zeros_like(x)
    for i in range(len(x)):
        x[i] += h
        above = f(x)
        x[i] -= 2 * h
        gradient[i] = (above - f(x)) / (2 * h)
        x[i] += h
    return gradient


def by_mean(f, order, half):
    x = np.linspace(-half, half, 1000)
    return [2 * np.mean(f(x) * np.sin(i * np.pi * x / half)) for i in range(1, order + 1)]


@pytest.mark.parametrize(
    ("name", "answer"),
    [
        ("numerical_gradient", lambda f, x: central(f, x, 1e-6)),
        ("numerical_gradient", lambda f, x: central(f, x, 1e-4)),
        ("sine_coefficients", by_mean),
        ("images_needed", lambda e, d: np.ceil(4 * e * (1 - e) / d**2)),
        ("scales", lambda x, edge: [edge / np.sort(abs(x[:, c]), None)[7992] for c in range(x.shape[1])]),
        ("complex_product", lambda a, b, c, d: ((k := (a + b) @ c) - b @ (c + d), k + a @ (d - c))),
        ("complex_product", lambda a, b, c, d: ((k := np.matmul(a + b, c)) - b.dot(c + d), k + a @ (d - c))),
    ],
)
def test_another_right_answer_is_accepted(name, answer):
    assert {CHECKS[name][0].judge(answer, OURS[name], seed).status for seed in range(10)} == {CORRECT}


def test_the_solutions_agree_with_the_engine_and_with_values_worked_by_hand():
    rng, s = np.random.default_rng(0), type("Solutions", (), OURS)
    x, w, c = (mg.tensor(rng.normal(size=size), requires_grad=True) for size in [(5, 4), (3, 4), 11])
    labels, rows, sigma = np.array([0, 2, 1, 1, 0]), x.numpy(), np.array([[1, 0.9], [0.9, 1]])
    point, pair = mg.tensor(5.0, requires_grad=True), mg.tensor([1.0, 2.0], requires_grad=True)
    line, images = nn.Linear(4, 1, bias=False), 5 * rng.normal(size=(20, 2, 4, 4))
    examples, knots, zca = mg.data.Split(rows, rows[:, 0]), np.linspace(-3, 3, 5), s.zca_matrix(sigma, 0.1)
    constants = stability.lipschitz(line, examples), stability.smoothness(line, examples)
    tape = s.trace(lambda v: 1 - np.tanh(2 * v))
    pairs = [
        (s.bent(np.array([-2, 3]), 1.5), [-3, 3]),
        (s.count_parameters(4, 5, 3), 43),
        (s.sigmoid_and_slope(-1.5), (0.182426, 0.149146)),
        (s.bias_rule(np.array([[1, 2], [3, 4]])), [4, 6]),
        (s.newton_step(point**4, point), 10 / 3),
        (s.silu_slope(x), mg.grad(F.silu(x).sum(), [x])[0]),
        (s.numerical_gradient(lambda v: v @ v, rows[0]), 2 * rows[0]),
        (s.log_softmax(1000 * rows), F.log_softmax(1000 * x)),
        (s.weight_gradient(w.numpy(), rows, labels), mg.grad(F.cross_entropy(x @ w.T, labels), [w])[0]),
        (s.output_size(8, 3, 3, 1), F.conv2d(mg.ones(1, 1, 8, 8), mg.ones(1, 1, 3, 3), None, 3, 1).shape[-1]),
        (s.average_pool_rule(np.array([[4, 8]])), [[1, 1, 2, 2]] * 2),
        (s.sine_coefficients(np.tanh, 5, 4.0), nn.Fourier(1, init="tanh").coefficients[0, 6:]),
        (F.fourier(x, s.derivative(c.numpy(), 4.0)), mg.grad(F.fourier(x, c).sum(), [x])[0]),
        (np.exp(-3 * s.half_height(3) ** 2), 0.5),
        (F.kaf(mg.tensor(knots), s.interpolate(knots, 0.8, rows[:, 0]), knots, 0.8), rows[:, 0]),
        (s.shared_gradient(np.ones((2, 3, 4, 1))), [[12], [12]]),
        (s.images_needed(0.5, 0.1), 100),
        (s.paired_z(np.arange(20) < 8, (np.arange(20) > 5) & (np.arange(20) < 18)), 1),
        (s.scales(images, 3.0), nn.swap_activations(nn.ReLU(), nn.Fourier, images).scale),
        (s.target_for_tanh(0.5 * knots, 0.5) / 0.5, np.tanh(knots)),
        (s.normalize_contrast(np.array([[1.0, 1, 3, 3]])), [[-27.5, -27.5, 27.5, 27.5]]),
        (np.linalg.eigvalsh(zca @ sigma @ zca), [0.5, 0.95]),
        (s.hessian_times(pair[0] ** 2 * pair[1], pair, np.array([1.0, -1.0])), [2, 2]),
        (s.least_squares_constants(line.weight.numpy()[0], rows, rows[:, 0]), constants),
        (s.hats(x[0], knots) @ knots**2, np.interp(rows[0], knots, knots**2)),
        (s.roughness(mg.tensor([[0.0, 1, 2, 3], [0, 0, 1, 0]])), 5),
        (s.Steps(1).basis(mg.tensor([0.5]))[0, [0, 5]], np.tanh([7, 1])),
        (s.Bend(1).function(mg.tensor([0.5]), mg.tensor([[2.0, 3, 4]])), [2 * np.tanh(1.5) + 2]),
        (s.cosines(np.cos(knots), 3), np.cos(np.outer([1, 2, 3], knots))),
        (s.complex_product(*np.array([1, 2, 3, 4]).reshape(4, 1, 1)), [[[-5]], [[10]]]),
        (s.even_part(lambda v: v.clip(0), knots), abs(knots) / 2),
        (s.lead_and_margin(np.zeros(3), np.array([1, 2, 3]), 4.303), (2, 2.4843)),
        ([len(args) for _, args, _ in tape], [0, 0, 2, 1, 0, 2]),
        (eval(s.formula(tape), {"np": np, "x": knots}), 1 - np.tanh(2 * knots)),
        (s.last_readers(tape), [2, 2, 3, 5, 5, 5]),
    ]
    assert len(pairs) == len(OURS)
    for got, wanted in pairs:
        np.testing.assert_allclose(mg.tensor(got).numpy(), mg.tensor(wanted).numpy(), rtol=1e-3, atol=2e-4)

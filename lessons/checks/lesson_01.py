"""Checks for lesson 1."""

import numpy as np

import minigrad as mg
from minigrad.course.checks import check


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def newton_with(y, x, combine):
    (first,) = mg.grad(y, [x], create_graph=True)
    return combine(x.item(), first.item(), mg.grad(first, [x])[0].item())


@check(
    "Return both the value y and the slope, which is y·(1 − y).",
    {
        "1 − y² is the slope of tanh.": lambda x: (sigmoid(x), 1 - sigmoid(x) ** 2),
        "The exponent is −x.": lambda x: (sigmoid(-x), sigmoid(x) * sigmoid(-x)),
    },
)
def sigmoid_and_slope(answer, case):
    return case.call(answer, round(case.rng.uniform(-4, 4), 2))


@check(
    "Each element of b reaches the loss through one column. Paths add up.",
    {
        "Paths add up: take the sum, and not the mean.": lambda gradient: gradient.mean(0),
        "b has one number for each column, so sum over the rows, axis 0.": lambda gradient: gradient.sum(1),
    },
)
def bias_rule(answer, case):
    return case.call(answer, case.array(case.count(2, 4), case.count(2, 4)))


@check(
    "The first call of `mg.grad` needs `create_graph=True`. Each call returns a tuple.",
    {
        "Subtract the step.": lambda y, x: newton_with(y, x, lambda x, first, second: x + first / second),
        "Divide by y″.": lambda y, x: newton_with(y, x, lambda x, first, second: x - first),
    },
    tolerance=1e-5,
)
def newton_step(answer, case):
    x, power, centre = (
        mg.tensor(case.count(30, 60) / 10, requires_grad=True),
        case.count(2, 4),
        case.count(0, 2),
    )
    case.note("the formula y", f"(x − {centre})^{power}")
    return case.call(answer, (x - centre) ** power, x)

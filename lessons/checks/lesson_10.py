"""Checks for lesson 10."""

import numpy as np

import minigrad as mg
from minigrad.course.checks import check


def slope_times(loss, w, v):
    return mg.grad(loss, [w], create_graph=True)[0] * v


def constants(w, x, y, factor, pick):
    lengths = np.linalg.norm(x, axis=1)
    return pick(factor * abs(x @ w - y) * lengths), pick(factor * lengths**2)


@check(
    "Take the gradient with `create_graph=True`, multiply it by v, sum, and take the gradient of that.",
    {
        "Sum that, and take its gradient too.": slope_times,
        "Multiply by v before the second gradient.": lambda loss, w, v: (
            mg.grad(slope_times(loss, w, 1).sum(), [w])[0] * v
        ),
    },
    tolerance=1e-5,
)
def hessian_times(answer, case):
    w = mg.tensor(case.array(3), requires_grad=True)
    case.note("the formula for the loss", "w₀²·w₁ + w₁·w₂³")
    return case.call(answer, w[0] ** 2 * w[1] + w[1] * w[2] ** 3, w, case.array(3))


@check(
    "One example's gradient is 2·(w·x − y)·x. Its Hessian is 2·x·xᵀ, whose largest eigenvalue is 2·‖x‖².",
    {
        "The square brings a factor of 2.": lambda w, x, y: constants(w, x, y, 1, np.max),
        "The constants are maxima over the examples.": lambda w, x, y: constants(w, x, y, 2, np.mean),
    },
)
def least_squares_constants(answer, case):
    rows = case.count(2, 5)
    return case.call(answer, case.array(3), case.array(rows, 3), case.array(rows))

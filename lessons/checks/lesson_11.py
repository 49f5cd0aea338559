"""Checks for lesson 11."""

import numpy as np

import minigrad as mg
from minigrad import functional as F
from minigrad import nn
from minigrad.course.checks import Named, check


def steps(formula):
    class Mistaken(nn.BasisActivation):
        def basis(self, x):
            return formula(x[..., None], np.linspace(-3, 3, 11))

    return Mistaken


@check(
    "`x[..., None] - knots` holds every distance. Measure it in spacings, and cut 1 − |u| off at 0.",
    {
        "Divide the distance by the spacing.": lambda x, knots: F.relu(1 - abs(x[..., None] - knots)),
        "A hat is never below 0.": lambda x, knots: 1 - abs(x[..., None] - knots) / (knots[1] - knots[0]),
    },
)
def hats(answer, case):
    x = mg.tensor(case.array(*[2] * case.count(1, 2)) + 0.001)
    return case.call(answer, x, np.linspace(-2, 2, case.count(3, 6)))


@check(
    "Slice the last axis three times, as in `w[..., :-2]`. Use tensor ops, so that the gradient can flow.",
    {
        "That takes first differences. A straight line should cost nothing.": (
            lambda w: ((w[..., 1:] - w[..., :-1]) ** 2).sum()
        ),
        "Take the sum, and not the mean.": lambda w: (
            (w[..., :-2] - 2 * w[..., 1:-1] + w[..., 2:]) ** 2
        ).mean(),
    },
)
def roughness(answer, case):
    weights = mg.tensor(case.array(case.count(1, 3), case.count(4, 5)), requires_grad=True)
    penalty = case.call(answer, weights)
    return Named({"the penalty": penalty, "its gradient": mg.grad(penalty, [weights])[0]})


@check(
    "`x[..., None] - centres` has the 11 distances on a new last axis. Use `F.tanh`.",
    {
        "Do not clip.": steps(lambda x, centres: F.tanh(2 * (F.clip(x, -3, 3) - centres))),
        "The distance is multiplied by 2.": steps(lambda x, centres: F.tanh(x - centres)),
        "Subtract the centre first, and then multiply.": steps(lambda x, centres: F.tanh(2 * x - centres)),
    },
    tolerance=1e-5,
)
def Steps(answer, case):
    x = case.note("x", mg.tensor(3 * case.array(1, case.count(1, 2)), requires_grad=True))
    terms = answer(1).basis(x)
    terms = F.stack(terms, axis=-1) if isinstance(terms, (list, tuple)) else terms
    return Named({"the basis": terms, "the slope of its sum": mg.grad(terms.sum(), [x])[0]})


def bend(formula):
    class Mistaken(nn.LearnedActivation):
        def __init__(self, units):
            super().__init__(units, start=[1.0, 1.0, 0.0])

        def function(self, x, weights):
            return formula(x, *(weights[..., j] for j in range(3)))

    return Mistaken


@check(
    "a is `weights[..., 0]`, b is `weights[..., 1]` and c is `weights[..., 2]`. Use `F.tanh`.",
    {
        "b belongs inside the tanh.": bend(lambda x, a, b, c: a * b * F.tanh(x) + c * x),
        "c is multiplied by x.": bend(lambda x, a, b, c: a * F.tanh(b * x) + c),
        "The weights are in the order a, b, c.": bend(lambda x, a, b, c: b * F.tanh(a * x) + c * x),
    },
    tolerance=1e-5,
)
def Bend(answer, case):
    units = case.count(1, 2)
    x = case.note("x", mg.tensor(case.array(2, units)))
    weights = case.note("weights", mg.tensor(case.array(1, units, 3), requires_grad=True))
    y = answer(units).function(x, weights)
    return Named({"f": y, "the gradient of the weights": mg.grad(y.sum(), [weights])[0]})

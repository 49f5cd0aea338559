"""Checks for lesson 2."""

import numpy as np

import minigrad as mg
from minigrad import functional as F
from minigrad.course.checks import check


def differences(f, x, ahead, behind):
    return np.array(
        [(f(x + ahead * unit) - f(x - behind * unit)) / (ahead + behind) for unit in np.eye(len(x))]
    )


@check(
    "The product rule: (u·v)′ = u′·v + u·v′, and σ′ = σ·(1 − σ).",
    {
        "That is the hasty rule. It lacks x·σ′(x).": lambda x: F.sigmoid(x),
        "The second term has a factor x.": lambda x: F.sigmoid(x) * (2 - F.sigmoid(x)),
    },
)
def silu_slope(answer, case):
    return case.call(answer, mg.tensor(2 * case.array(4)))


@check(
    "Move one element at a time, in both directions, and put it back. The best step is near 1e-5.",
    {
        "Forward differences are not accurate enough.": lambda f, x: differences(f, x, 1e-5, 0),
        "The step is too large.": lambda f, x: differences(f, x, 1e-2, 1e-2),
        "The two points are 2h apart.": lambda f, x: 2 * differences(f, x, 1e-5, 1e-5),
    },
    tolerance=2e-7,
)
def numerical_gradient(answer, case):
    def wave(x):
        """sin(x·x)"""
        return np.sin(x @ x)

    def bowl(x):
        """1000·‖x − p‖² + Σ x, where p is the point itself"""
        return 1000 * ((x - point) ** 2).sum() + x.sum()

    # Forward differences are off by 1000·h in the bowl, and a tiny h rounds badly on the wave.
    point = case.array(case.count(2, 4)).clip(-1.5, 1.5)
    return case.call(answer, [wave, bowl][case.count(0, 1)], point.copy())

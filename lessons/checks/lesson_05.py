"""Checks for lesson 5."""

import numpy as np

from minigrad.course.checks import check


def means(f, orders, half_period):
    x = np.linspace(-half_period, half_period, 10_001)
    return np.array([np.mean(f(x) * np.sin(i * np.pi * x / half_period)) for i in orders])


def swapped(coefficients, rate, sign):
    a, b = np.split(coefficients[1:], 2)
    rates = rate * np.arange(1, len(a) + 1)
    return np.concatenate([[0], rates * b, sign * rates * a])


@check(
    "Take many points on [−L, L]. The integral is the sum times their spacing, or 2L times the mean.",
    {
        "The interval is 2L long, so bᵢ is twice the mean.": lambda f, k, half: means(
            f, range(1, k + 1), half
        ),
        "i runs from 1 to k.": lambda f, k, half: 2 * means(f, range(k), half),
    },
    tolerance=3e-3,
)
def sine_coefficients(answer, case):
    slope, shift = case.count(5, 20) / 10, case.count(-5, 5) / 10

    def f(x):
        return np.tanh(slope * x + shift)

    f.__doc__ = f"tanh({slope}·x + {shift})"
    return case.call(answer, f, case.count(2, 5), float(case.count(2, 5)))


@check(
    "Differentiate term by term. Cosines turn into sines, and sines into cosines. The new a₀ is 0.",
    {
        "The slope of cos is −sin.": lambda c, half: swapped(c, np.pi / half, 1),
        "t = π·x/L, so the chain rule adds π/L.": lambda c, half: swapped(c, 1, -1),
    },
)
def derivative(answer, case):
    return case.call(answer, case.array(2 * case.count(1, 4) + 1), float(case.count(2, 5)))

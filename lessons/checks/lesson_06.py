"""Checks for lesson 6."""

import numpy as np

from minigrad.course.checks import check


@check(
    "Solve exp(−γ·r²) = 1/2 for r.",
    {
        "That is r². Take the root.": lambda gamma: np.log(2) / gamma,
        "The question is the distance from the centre, and not the width.": lambda g: (
            2 * (np.log(2) / g) ** 0.5
        ),
    },
)
def half_height(answer, case):
    return case.call(answer, case.count(1, 90) / 10)


@check(
    "Build the matrix of bump j at centre i, and use `np.linalg.solve`.",
    {
        "Neighbouring bumps overlap, so α differs from the values.": lambda d, gamma, values: values,
        "Square the distance.": lambda d, g, values: np.linalg.solve(
            np.exp(-g * abs(d[:, None] - d)), values
        ),
    },
)
def interpolate(answer, case):
    size = case.count(3, 6)
    return case.call(answer, np.linspace(-3, 3, size), case.count(3, 12) / 10, case.array(size))

"""Checks for lesson 7."""

import numpy as np

from minigrad.course.checks import check


@check(
    "A shared coefficient reaches the loss through every pixel of its channel.",
    {
        "Paths add up: take the sum, and not the mean.": lambda per_unit: per_unit.mean((1, 2)),
        "Sum over the rows and the columns, axes 1 and 2.": lambda per_unit: per_unit.sum((0, 1)),
    },
)
def shared_gradient(answer, case):
    return case.call(answer, case.array(case.count(1, 3), case.count(2, 3), case.count(2, 3), 11))


@check(
    "Solve difference = 2·√(e·(1 − e)/n) for n.",
    {
        "Squaring turns the 2 into a 4.": lambda e, difference: 2 * e * (1 - e) / difference**2,
        "The variance is e·(1 − e).": lambda e, difference: 4 * e / difference**2,
    },
    tolerance=2e-3,  # so that a whole number will do
)
def images_needed(answer, case):
    return case.call(answer, case.count(5, 50) / 100, case.count(1, 15) / 1000)


@check(
    "Count the images that only the first gets wrong, and those that only the second does.",
    {
        "Images that both get wrong do not count.": lambda a, b: (
            (b.sum() - a.sum()) / np.sqrt(a.sum() + b.sum())
        ),
        "z is above 0 if the first is better.": lambda a, b: (a.sum() - b.sum()) / np.sqrt((a != b).sum()),
    },
)
def paired_z(answer, case):
    first, second = case.rng.random((2, 10)) < 0.5
    second[0] = not first[0]
    return case.call(answer, first, second)

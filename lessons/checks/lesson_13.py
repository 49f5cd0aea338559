"""Checks for lesson 13."""

import numpy as np

from minigrad.course.checks import check


@check(
    "Take the mean of f at x and at −x.",
    {
        "That is the odd part.": lambda f, x: (f(x) - f(-x)) / 2,
        "Take the mean, and not the sum.": lambda f, x: f(x) + f(-x),
        "That mirrors the right half, and drops the left.": lambda f, x: f(abs(x)),
    },
)
def even_part(answer, case):
    kink = case.count(-10, 10) / 10

    def f(x):
        return np.maximum(x - kink, 0) + x

    f.__doc__ = f"max(x − {kink}, 0) + x"
    return case.call(answer, f, case.array(4))


@check(
    "Subtract seed by seed, fixed − learned. The margin is t times the standard error of those leads.",
    {
        "The standard error is the standard deviation ÷ √seeds.": lambda a, b, t: (
            (b - a).mean(),
            t * (b - a).std(ddof=1),
        ),
        "The standard deviation of a sample needs `ddof=1`.": (
            lambda a, b, t: ((b - a).mean(), t * (b - a).std() / len(a) ** 0.5)
        ),
    },
)
def lead_and_margin(answer, case):
    seeds = case.count(3, 5)
    t = {3: 4.303, 4: 3.182, 5: 2.776}[seeds]
    return case.call(answer, case.array(seeds) + 10, case.array(seeds) + 11, t)

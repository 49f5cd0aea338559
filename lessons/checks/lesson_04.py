"""Checks for lesson 4."""

import numpy as np

from minigrad.course.checks import check


@check(
    "Count the steps that the window can take after its first place.",
    {
        "Divide by the stride first, and then add the first place.": lambda n, k, s, p: (
            (n + 2 * p - k + 1) // s
        ),
        "Both ends get the padding.": lambda n, k, s, p: (n + p - k) // s + 1,
        "A window that does not fit is dropped: use //.": lambda n, k, s, p: (n + 2 * p - k) / s + 1,
    },
    tolerance=0,
)
def output_size(answer, case):
    return case.call(answer, case.count(7, 32), case.count(1, 5), case.count(1, 4), case.count(0, 3))


@check(
    "Each pixel is a quarter of one output. See `np.repeat`.",
    {
        "Each pixel is only a quarter of the mean.": lambda g: np.kron(g, np.ones((2, 2))),
        "`np.tile` repeats the whole array. Repeat each element.": lambda g: np.tile(g, (2, 2)) / 4,
    },
)
def average_pool_rule(answer, case):
    return case.call(answer, case.array(case.count(1, 2), case.count(2, 3)))

"""Checks for lesson 0."""

import numpy as np

from minigrad.course.checks import check


@check(
    "`np.where(condition, a, b)` takes a where the condition holds, and b elsewhere.",
    {
        "Only the negative inputs are multiplied.": lambda x, slope: slope * x,
        "That works only for slopes up to 1.": lambda x, slope: np.maximum(x, slope * x),
    },
)
def bent(answer, case):
    return case.call(answer, case.array(5), round(case.rng.uniform(-1, 2), 1))


@check(
    "Count the weights and the biases of the hidden units, and then those of the outputs.",
    {
        "Each hidden unit and each output also has a bias.": lambda i, units, o: i * units + units * o,
        "The outputs have biases too.": lambda i, units, o: (i + 1) * units + units * o,
    },
)
def count_parameters(answer, case):
    return case.call(answer, case.count(1, 9), case.count(1, 20), case.count(1, 9))

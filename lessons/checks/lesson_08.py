"""Checks for lesson 8."""

import numpy as np

from minigrad.course.checks import check


@check(
    "Take the 0.999 quantile of |x| over the axes 0, 2 and 3. s times that must be the edge.",
    {
        "Negative inputs count too: take |x|.": lambda x, edge: edge / np.quantile(x, 0.999, axis=(0, 2, 3)),
        "s is a factor on the inputs, so large inputs need a small s.": (
            lambda x, edge: np.quantile(abs(x), 0.999, axis=(0, 2, 3)) / edge
        ),
        "One outlier must not decide: take the quantile.": lambda x, edge: edge / abs(x).max((0, 2, 3)),
    },
    tolerance=0.01,  # a quantile may lie anywhere between two neighbouring values
)
def scales(answer, case):
    channels = case.count(2, 3)
    inputs = case.rng.uniform(-4, 2, (80, channels, 10, 10)) * case.rng.integers(1, 4, (channels, 1, 1))
    inputs[0, :, 0, 0] = 50  # an outlier
    return case.call(answer, inputs, float(case.count(2, 4)))


@check(
    "Write u = s·x, and solve f(u)/s = tanh x for f(u).",
    {
        "The layer divides by s, so f must multiply by it.": lambda u, scale: np.tanh(u / scale),
        "u is s·x, so x is u/s.": lambda u, scale: np.tanh(u * scale) / scale,
    },
)
def target_for_tanh(answer, case):
    return case.call(answer, case.array(4), case.count(2, 30) / 10)

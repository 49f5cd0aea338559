"""Checks for lesson 9."""

import numpy as np

from minigrad.course.checks import check


def divided(x, by):
    x = x - x.mean(1, keepdims=True)
    return 55 * x / by(x, axis=1, keepdims=True)


def whitening(covariance, factor):
    variances, patterns = np.linalg.eigh(covariance)
    return patterns * factor(variances) @ patterns.T


@check(
    "Treat each row alone: `axis=1, keepdims=True`. Subtract the mean before you measure the length.",
    {
        "Divide by the length, and not by the standard deviation.": lambda x: divided(x, np.std),
        "Measure the length after subtracting the mean.": (
            lambda x: 55 * (x - x.mean(1, keepdims=True)) / np.linalg.norm(x, axis=1, keepdims=True)
        ),
    },
)
def normalize_contrast(answer, case):
    return case.call(answer, case.rng.integers(0, 256, (case.count(2, 3), case.count(3, 4))).astype(float))


@check(
    "`eigh` returns the eigenvalues, and a matrix U whose columns are the eigenvectors.",
    {
        "The spread is the root of the variance.": lambda c, ridge: whitening(c, lambda v: 1 / (v + ridge)),
        "The ridge goes under the root.": lambda c, ridge: whitening(c, lambda v: 1 / (np.sqrt(v) + ridge)),
    },
)
def zca_matrix(answer, case):
    return case.call(answer, np.cov(case.array(3, 12)), case.count(1, 5) / 10)

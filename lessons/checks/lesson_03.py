"""Checks for lesson 3."""

import numpy as np

from minigrad.course.checks import check


def shifted(z, largest):
    return z - largest - np.log(np.exp(z - largest).sum(1, keepdims=True))


def residuals(w, x, labels):
    return np.exp(shifted(x @ w.T, 0)) - np.eye(len(w))[labels]


@check(
    "Subtract each row's largest score first. `axis=1, keepdims=True` keeps one value beside each row.",
    {
        "exp overflows or vanishes. Subtract each row's largest score first.": lambda z: shifted(z, 0),
        "A probability may round to 0, so subtract the log of the sum and never divide.": (
            lambda z: np.log(np.exp(shifted(z, z.max(1, keepdims=True))))
        ),
        "Each row needs its own largest score.": lambda z: shifted(z, z.max()),
    },
)
def log_softmax(answer, case):
    rows, classes = case.count(2, 3), case.count(2, 4)
    far = case.rng.choice([-1000, 0, 1000], (rows, [1, classes][case.count(0, 1)]))
    return case.call(answer, case.array(rows, classes) + far)


@check(
    "∂ℒ/∂z is (p − one-hot) ÷ the number of examples. Lesson 1 has the rule for a matrix product.",
    {
        "The loss is a mean: divide by the number of examples.": lambda w, x, y: residuals(w, x, y).T @ x,
        "The sign is wrong: it is p − one-hot.": lambda w, x, y: -residuals(w, x, y).T @ x / len(x),
    },
)
def weight_gradient(answer, case):
    classes, features, rows = case.count(2, 3), case.count(2, 4), case.count(2, 5)
    labels = case.rng.integers(classes, size=rows)
    return case.call(answer, case.array(classes, features), case.array(rows, features), labels)

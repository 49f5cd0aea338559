"""Checks for lesson 12."""

import numpy as np

from minigrad.course.checks import Named, check


def recurrence(cos_t, order, first):
    waves = [first + 0 * cos_t, cos_t]
    for _ in range(order - 1):
        waves.append(2 * cos_t * waves[-1] - waves[-2])
    return waves[1:]


class Counted(np.ndarray):
    """An array that counts the matrix products that it takes part in."""

    products = 0

    def __matmul__(self, other):
        Counted.products += 1
        return super().__matmul__(other)


@check(
    "Start from cos 0 = 1 and cos t. Leave cos 0 out of the result.",
    {
        "cos(0·t) is 1.": lambda cos_t, order: recurrence(cos_t, order, 0),
        "cos(i·t) is not a power of cos t.": lambda cos_t, order: [cos_t**i for i in range(1, order + 1)],
    },
)
def cosines(answer, case):
    return case.call(answer, case.array(3).clip(-1, 1), case.count(1, 6))


@check(
    "(a + b)·(c + d) holds all four products. Two of them are needed anyway. Mind the order of matrices.",
    {
        "i² is −1.": lambda a, b, c, d: (a @ c + b @ d, (a + b) @ (c + d) - a @ c - b @ d),
        "The values are right. Now get a·d + b·c from one more product.": (
            lambda a, b, c, d: (a @ c - b @ d, a @ d + b @ c)
        ),
    },
)
def complex_product(answer, case):
    Counted.products, size = 0, case.count(2, 3)
    parts = case.call(answer, *(case.array(size, size).view(Counted) for _ in range(4)))
    return Named({"the two parts": parts, "the number of products with @": max(3, Counted.products)})

"""Checks for step 6 of the workshop. trials.py says how they work."""

import numpy as np
from trials import differentiate, in_bulk, parts_of

MISTAKES = {
    "Windows overlap, so the rule must add with +=.": ("+= grad[..., i, j]", "= grad[..., i, j]"),
    "i goes with the rows, and j with the columns.": ("[..., i, j]", "[..., j, i]"),
    "There are H − k + 1 rows of windows, and W − k + 1 columns.": (
        "height - k + 1, width - k + 1",
        "height - k, width - k",
    ),
    "A reshape cannot move an axis. Reshape the filters to (F, C·k·k), and then transpose.": (
        "transpose(filters.reshape(count, -1), (1, 0))",
        "filters.reshape(-1, count)",
    ),
    "A reshape cannot move an axis. Reshape the product to (N, H', W', F), and then transpose.": (
        "transpose(product.reshape(*copies.shape[:3], count), (0, 3, 1, 2))",
        "product.reshape(x.shape[0], count, *copies.shape[1:3])",
    ),
    "A tie shares the gradient: divide by the number of winners.": (
        "winners / winners.sum((3, 5), keepdims=True)",
        "winners",
    ),
    "Only a block's largest values get its gradient.": ("blocks == largest", "blocks <= largest"),
}
part = parts_of("step6_convolution", MISTAKES)


def images(case, height, width):
    return case.array(case.count(1, 2), case.count(1, 2), height, width)


def batch(engine):
    return engine.Tensor(np.ones((16, 4, 12, 12)))


@part
def windows(engine, case):
    in_bulk("windows", engine.windows, batch(engine), 3)
    k = case.note("k", case.count(2, 3))
    x = images(case, k + case.count(0, 1), k + case.count(1, 2))
    return differentiate(engine, case, "windows", lambda x: engine.windows(x, k), x=x)


@part
def conv2d(engine, case):
    in_bulk("conv2d", engine.conv2d, batch(engine), engine.Tensor(np.ones((4, 4, 3, 3))))
    x, k = images(case, 3, 4), case.count(2, 3)
    filters = case.array(case.count(1, 3), x.shape[1], k, k)
    return differentiate(engine, case, "conv2d", engine.conv2d, x=x, filters=filters)


@part
def max_pool(engine, case):
    in_bulk("max_pool", engine.max_pool, batch(engine))
    x = images(case, 2 * case.count(1, 2), 4).round(case.count(0, 2))
    return differentiate(engine, case, "max_pool", engine.max_pool, x=x)

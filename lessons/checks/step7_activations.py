"""Checks for step 7 of the workshop. trials.py says how they work."""

import numpy as np
from trials import differentiate, in_bulk, parts_of, unchanged

from minigrad.course.checks import Named

MISTAKES = {
    "Beyond the edges the values are constant, so the slopes are 0.": (" * (abs(x) < EDGE)[..., None]", ""),
    "There is an edge on the left too.": ("abs(x) < EDGE", "x < EDGE"),
    "Clip x to the edges first.": ("x.clip(-EDGE, EDGE)[..., None]", "x[..., None]"),
    "The chain rule gives each slope a factor i·π/4.": ("-rates * sin, rates * cos", "-sin, cos"),
    "The slope of cos is −sin.": ("-rates * sin", "rates * sin"),
    "The slope of the constant is 0.": ("0 * ones", "ones"),
    "t is π·x/4: divide by HALF_PERIOD, and not by EDGE.": ("np.pi / HALF_PERIOD", "np.pi / EDGE"),
    "i runs from 1 to the order.": ("np.arange(1, order + 1)", "np.arange(order)"),
    "The slopes have the wrong sign. The distance is x − centre.": ("-2 * gamma", "2 * gamma"),
    "The square gives the slope a factor of 2.": ("-2 * gamma", "-gamma"),
    "The kernels clip nothing.": ("distances = x[", "distances = x.clip(-EDGE, EDGE)["),
    "The rule for x must use the `grad` that it is given.": ("grad * np.einsum(", "np.einsum("),
    "The rule for x needs the slopes, and not the values.": ('nchw", slopes', 'nchw", values'),
    "The rule for the weights must use the `grad` that it is given.": (
        '"nchw,nchwj->cj", grad, values',
        '"nchwj->cj", values',
    ),
    "The uses of a shared weight add up: take the sum, and not the mean.": (
        "grad, values)",
        "grad, values) / x.data[:, 0].size",
    ),
}
part = parts_of("step7_activations", MISTAKES)


def values_and_slopes(name, basis, case, *settings):
    in_bulk(name, basis, np.ones((64, 64)))
    x = 3 * case.array(*[(3,), (2, 2), (1, 2, 1, 2)][case.count(0, 2)]) + 0.001  # never on an edge
    with unchanged(name, x=x):
        values, slopes = case.call(basis, x, *settings)
    return Named({f"the values of {name}": values, f"the slopes of {name}": slopes})


@part
def fourier_basis(engine, case):
    return values_and_slopes("fourier_basis", engine.fourier_basis, case, case.count(1, 3))


@part
def kaf_basis(engine, case):
    return values_and_slopes("kaf_basis", engine.kaf_basis, case, case.count(3, 5), case.count(2, 15) / 10)


@part
def learned(engine, case):
    def powers(x):
        return np.stack([x**0, x, x**2], axis=-1), np.stack([0 * x, x**0, 2 * x], axis=-1)

    def op(x, weights):
        return engine.learned(x, weights, powers)

    in_bulk("learned", op, engine.Tensor(np.ones((8, 2, 16, 16))), engine.Tensor(np.ones((2, 3))))
    case.note("basis", "1, x, x²")
    x = case.array(*(case.count(1, 2) for _ in range(4)))
    return differentiate(engine, case, "learned", op, x=x, weights=case.array(x.shape[1], 3))

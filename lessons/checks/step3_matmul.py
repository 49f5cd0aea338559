"""Checks for step 3 of the workshop. `engine` holds the names of this step and of those before it."""

import numpy as np

from minigrad.course.checks import check


@check("The rules are grad @ w.data.T and x.data.T @ grad. Try shapes that are not square.")
def matmul(engine, case):
    rows, inner, columns = (case.count(2, 3) for _ in range(3))
    return case.differentiate(
        engine, "matmul", engine.matmul, x=case.array(rows, inner), w=case.array(inner, columns)
    )


@check("The rule multiplies `grad` by x.data > 0.")
def relu(engine, case):
    return case.differentiate(engine, "relu", engine.relu, x=case.array(2, 3).round(1))


@check("The rule transposes by np.argsort(axes). For three axes or more, that differs from `axes`.")
def transpose(engine, case):
    axes = case.note("axes", tuple(case.rng.permutation(3).tolist()))
    return case.differentiate(engine, "transpose", lambda x: engine.transpose(x, axes), x=case.array(2, 2, 2))


@check("Use `matmul` and `+` on the Tensors themselves. Their `.data` would cut the graph.")
def layers(engine, case):
    def network(x, weight, bias):
        layer = engine.Linear(3, 2, np.random.default_rng(0))
        layer.weight, layer.bias = weight, bias
        return engine.Sequential(layer, engine.relu)(x)

    arrays = {"x": case.array(2, 3), "weight": case.array(3, 2), "bias": case.array(2) + 0.00001}
    return case.differentiate(engine, "Sequential(Linear, relu)", network, **arrays)

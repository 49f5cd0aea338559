"""Checks for step 3 of the workshop. trials.py says how they work."""

import numpy as np
from trials import differentiate, in_bulk, parts_of

MISTAKES = {
    "The rule for x needs w transposed.": ("grad @ w.data.T", "grad @ w.data"),
    "The rule for w is Xᵀ·G, and yours is its transpose.": ("x.data.T @ grad", "grad.T @ x.data"),
    "The loss takes the mean over the batch. This rule must not.": ("T @ grad", "T @ grad / len(grad)"),
    "At x = 0, this ReLU blocks the gradient.": ("x.data > 0", "x.data >= 0"),
    "The sign of x decides, and not that of the gradient.": ("x.data > 0", "grad > 0"),
    "The rule of ReLU must use the `grad` that it is given.": ("grad * (x.data > 0)", "1.0 * (x.data > 0)"),
    "With three axes, the inverse order may differ from `axes`.": ("(np.argsort(axes)))", "(axes))"),
    "Add the bias.": ("self.weight) + self.bias", "self.weight)"),
    "A Tensor made from `.data` has no links. Use `matmul` and `+` on the Tensors themselves.": (
        "matmul(x, self.weight) + self.bias",
        "Tensor(x.data @ self.weight.data + self.bias.data)",
    ),
    "Each layer takes the result of the one before.": (
        "x = layer(x)\n        return x",
        "y = layer(x)\n        return y",
    ),
    "Return after the loop, and not inside it.": ("x = layer(x)", "return layer(x)"),
}
part = parts_of("step3_matmul", MISTAKES)


@part
def matmul(engine, case):
    in_bulk("matmul", engine.matmul, *(engine.Tensor(np.ones((64, 64))) for _ in range(2)))
    rows, inner, columns = (case.count(2, 3) for _ in range(3))
    x, w = case.array(rows, inner), case.array(inner, columns)
    return differentiate(engine, case, "matmul", engine.matmul, x=x, w=w)


@part
def relu(engine, case):
    in_bulk("relu", engine.relu, engine.Tensor(np.ones((64, 64))))
    x = case.rng.permutation([0, *case.array(5)]).reshape([(6,), (2, 3), (1, 2, 1, 3)][case.count(0, 2)])
    return differentiate(engine, case, "relu", engine.relu, x=x)


@part
def transpose(engine, case):
    axes = case.note("axes", tuple(case.rng.permutation(case.count(3, 4)).tolist()))
    x = case.array(*[2] * len(axes))
    return differentiate(engine, case, "transpose", lambda x: engine.transpose(x, axes), x=x)


@part
def linear(engine, case):
    layer = engine.Linear(3, 2, case.rng)

    def op(x, weight, bias):
        layer.weight, layer.bias = layer.parameters = [weight, bias]
        return layer(x)

    arrays = {"x": case.array(case.count(1, 3), 3), "weight": case.array(3, 2), "bias": case.array(2)}
    return differentiate(engine, case, "Linear", op, **arrays)


@part
def sequential(engine, case):
    case.note("the layers", "x·x, then x + 1, then x + x")
    model = engine.Sequential(lambda x: x * x, lambda x: x + engine.Tensor(1.0), lambda x: x + x)
    return differentiate(engine, case, "Sequential", model, x=case.array(2, 2))

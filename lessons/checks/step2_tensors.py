"""Checks for step 2 of the workshop. trials.py says how they work."""

import numpy as np
from trials import along_every_path, differentiate, parts_of, unchanged

from minigrad.course.checks import Named

MISTAKES = {
    "Also sum over the axes where `shape` has a 1.": ("grad.sum(repeated, keepdims=True)", "grad"),
    "An axis of length 1 must stay: use keepdims=True.": ("repeated, keepdims=True", "repeated"),
    "The uses of a repeated number add up: take the sum, and not the mean.": ("grad.sum(", "grad.mean("),
    "Broadcasting may add several axes at the front.": ("while grad.ndim", "if grad.ndim"),
    "Broadcasting adds axes at the front, so sum over axis 0.": ("grad.sum(0)", "grad.sum(-1)"),
    "The rule for one factor multiplies by the other factor.": (
        "grad * other.data), (other, lambda grad: grad * self.data)",
        "grad * self.data), (other, lambda grad: grad * other.data)",
    ),
    "The rule of `sum` must use the `grad` that it is given.": ("grad * np.ones(self", "np.ones(self"),
    "The rule of `sum` returns a full array, in its input's shape.": ("grad * np.ones(self.shape)", "grad"),
    "The rule of `reshape` goes back to the input's shape.": ("grad.reshape(self.shape)", "grad"),
    "A node may have several users, and their shares add up: use +=.": ("source.grad +=", "source.grad ="),
    "Gradients are left from the call before. Start every node's from zeros.": (
        "node.grad = np.zeros(node.shape)",
        "node.grad = np.zeros(node.shape) if node.grad is None else node.grad",
    ),
    "Call `unbroadcast` on what each rule returns.": (
        "unbroadcast(rule(node.grad), source.shape)",
        "rule(node.grad)",
    ),
    "Begin at the output: go through the nodes in reverse.": ("reversed(nodes)", "nodes"),
}
part = parts_of("step2_tensors", MISTAKES)


def two_shapes(case):
    """A shape, and one that broadcasts to it."""
    large = [case.count(2, 3) for _ in range(case.count(1, 3))]
    return large, [length if case.count(0, 1) else 1 for length in large[case.count(0, len(large)) :]]


@part
def unbroadcast(engine, case):
    results = Named()
    for large, small in (two_shapes(case), ((2, 2, 2), [(2,), (1, 2), (1, 2, 1), (2, 1)][case.count(0, 3)])):
        grad = case.note(f"grad{len(results) + 1}", case.array(*large))
        with unchanged("unbroadcast", grad=grad):
            name = f"unbroadcast(grad{len(results) + 1}, {tuple(small)})"
            case.note(f"shape{len(results) + 1}", str(tuple(small)))
            results[name] = engine.unbroadcast(grad, tuple(small))
    return results


@part
def product(engine, case):
    shapes = two_shapes(case)[:: case.rng.choice([1, -1])]
    a, b = (case.array(*shape) for shape in shapes)
    return differentiate(engine, case, "a * b", lambda a, b: a * b, a=a, b=b)


@part
def sum_and_reshape(engine, case):
    name, op = [("x.sum()", lambda x: x.sum()), ("x.reshape(3, -1)", lambda x: x.reshape(3, -1))][
        case.count(0, 1)
    ]
    return differentiate(engine, case, name, op, x=case.array(case.count(1, 2), 3))


@part
def backward(engine, case):
    def times(a, b):  # so that this part does not rest on `product`
        links = [(a, lambda grad: grad * b.data), (b, lambda grad: grad * a.data)]
        return engine.Tensor(a.data * b.data, links)

    shapes = {"a": (2, 2), "b": [(2,), (2, 1), ()][case.count(0, 2)], "c": (2, 2)}
    a, b, c = (engine.Tensor(case.note(name, case.array(*shape))) for name, shape in shapes.items())
    case.note("the formula", "h = a + c, y = h·b + h + a")
    h = a + c
    y, results = times(h, b) + h + a, Named()
    nodes = {"y": y, "h": h, "a": a, "b": b, "c": c}
    for when, output in {"y.backward()": y, "a second y.backward()": y, "h.backward() too": h}.items():
        with unchanged("backward", **nodes):
            output.backward()
        for name in "yhabc" if output is y else "hac":
            grad = nodes[name].grad
            results[f"{name}.grad after {when}"] = None if grad is None else np.array(grad)
    y = a
    for _ in range(30):
        y = y + y
    with along_every_path("backward"):
        y.backward()
    return results

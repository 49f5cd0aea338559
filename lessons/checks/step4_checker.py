"""Checks for step 4 of the workshop. `engine` holds the names of this step and of those before it."""

import numpy as np

from minigrad.course.checks import Named, check


@check("Move one place up by h and down by h, divide by 2h, and put the value back.", tolerance=1e-7)
def differences(engine, case):
    x = case.note("x", case.array(2, case.count(1, 3)))
    case.note("f", "the sum of sin(3x)")
    gradient = engine.central_differences(lambda: np.sin(3 * x).sum(), x)
    return Named({"central_differences": gradient, "x afterwards": x})


@check("Multiply the output by random weights before the sum. Take |difference|, and look at every input.")
def planted_bugs(engine, case):
    def reversed_sum(for_a, for_b):
        return lambda a, b: engine.Tensor(a.data[::-1] + b.data, [(a, for_a), (b, for_b)])

    ops = {
        "a correct op": reversed_sum(lambda grad: grad[::-1], lambda grad: grad),
        "a rule that forgets to reverse": reversed_sum(lambda grad: grad, lambda grad: grad),
        "a wrong rule for the second input": reversed_sum(lambda grad: grad[::-1], lambda grad: 2 * grad),
        "a rule that is always too low": reversed_sum(lambda grad: grad[::-1] - 1, lambda grad: grad),
    }
    case.note("the op", "a[::-1] + b")
    a, b, results = case.note("a", case.array(4)), case.note("b", case.array(4)), Named()
    for name, op in ops.items():
        error = engine.gradient_error(op, [engine.Tensor(a), engine.Tensor(b)], np.random.default_rng(0))
        results[f"whether gradient_error is above 1e-6 for {name}"] = bool(error > 1e-6)
    return results

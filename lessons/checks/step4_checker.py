"""Checks for step 4 of the workshop. `engine` holds the names of this step and of those before it."""

import numpy as np

from minigrad.course.checks import Named, check


@check("Move one place up by h and down by h, divide by 2h, and put the value back.", tolerance=1e-7)
def differences(engine, case):
    x = case.note("x", case.array(2, case.count(1, 3)))
    case.note("f", "the sum of sin(3x)")
    gradient = engine.central_differences(lambda: np.sin(3 * x).sum(), x)
    return Named({"central_differences": gradient, "x afterwards": x})


@check("Weight the output by a Tensor of random numbers. Let f call the op again. Look at every input.")
def planted_bugs(engine, case):
    def reversed_sum(for_a, for_b):
        return lambda a, b: engine.Tensor(a.data[::-1] + b.data, [(a, for_a), (b, for_b)])

    def error_of(op):
        return engine.gradient_error(op, [engine.Tensor(a), engine.Tensor(b)], np.random.default_rng(0))

    a, b, slip = case.note("a", case.array(4)), case.note("b", case.array(4)), case.count(1, 9) / 10
    case.note("the op", "a[::-1] + b")
    errors = {
        "correct rules": error_of(reversed_sum(lambda g: g[::-1], lambda g: g)),
        f"a rule for a that is {slip} too low": error_of(reversed_sum(lambda g: g[::-1] - slip, lambda g: g)),
        f"a rule for b that is {slip} too high": error_of(
            reversed_sum(lambda g: g[::-1], lambda g: g + slip)
        ),
    }
    results = Named({f"gradient_error with {name}": error for name, error in errors.items()})
    hidden = error_of(reversed_sum(lambda g: g, lambda g: g))
    results["whether it notices a rule that forgets to reverse"] = bool(hidden > 1e-6)
    return results

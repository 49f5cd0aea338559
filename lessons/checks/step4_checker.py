"""Checks for step 4 of the workshop. trials.py says how they work."""

import numpy as np
from trials import parts_of

from minigrad.course.checks import Named

MISTAKES = {
    "f does not see your changes. Change x itself and not a copy, and let f call the op again.": (
        "    gradient = np.zeros(x.shape)\n",
        "    gradient, x = np.zeros(x.shape), x.copy()\n",
    ),
    "The two points are 2h apart.": ("/ (2 * h)", "/ h"),
    "`/ 2 * h` multiplies by h. It needs brackets.": ("/ (2 * h)", "/ 2 * h"),
    "Put each element back before you move the next.": ("        x[place] = value\n", ""),
    "That is a forward difference. Move x both ways.": (
        "value - h\n        gradient[place] = (above - f()) / (2 * h)",
        "value\n        gradient[place] = (above - f()) / h",
    ),
    "A plain sum hides a rule that mixes up places. Weight the output by random numbers.": (
        "rng.normal(size=op(*inputs).shape)",
        "np.ones(op(*inputs).shape)",
    ),
    "Look at every input, and not only at the first.": ("for x in inputs)", "for x in inputs[:1])"),
    "Look at every input, and not only at the last.": ("for x in inputs)", "for x in inputs[-1:])"),
    "A gradient may also be too low. Take the size of each difference.": ("max(abs(x.grad", "max((x.grad"),
    "Take the largest difference. A mean hides one wrong element.": ("x.data)).max()", "x.data)).mean()"),
}
part = parts_of("step4_checker", MISTAKES, tolerance=1e-7)


@part
def central_differences(engine, case):
    x = case.note("x", case.array(*[(3,), (2, 2), (2, 1, 2)][case.count(0, 2)]))
    h = case.note("h", [1e-5, 0.1][case.count(0, 1)])
    case.note("f", "sin(the sum of x²)")
    gradient = engine.central_differences(lambda: np.sin((x * x).sum()), x, h)
    return Named({"central_differences": gradient, "x afterwards": x})


@part
def gradient_error(engine, case):
    def error_with(for_a, for_b):
        def op(a, b):
            links = [(a, lambda grad: for_a(grad[0])), (b, lambda grad: for_b(grad[0]))]
            return engine.Tensor([a.data[::-1] + b.data], links)

        return engine.gradient_error(op, inputs, np.random.default_rng(0))

    inputs = [engine.Tensor(case.note(name, case.array(4))) for name in "ab"]
    case.note("the op", "a[::-1] + b, as a matrix with one row")
    size = case.count(1, 9) / 10
    slip = size * np.eye(4)[case.count(0, 3)]
    errors = {
        "correct rules": error_with(np.flip, np.copy),
        f"one element of a's gradient {size} too low": error_with(lambda g: g[::-1] - slip, np.copy),
        f"one element of b's gradient {size} too high": error_with(np.flip, lambda g: g + slip),
        "both of those": error_with(lambda g: g[::-1] - slip, lambda g: g + slip),
    }
    results = Named({f"gradient_error with {name}": error for name, error in errors.items()})
    results["whether it notices a rule that forgets to reverse"] = bool(error_with(np.copy, np.copy) > 1e-6)
    results["a and b afterwards"] = [x.data for x in inputs]
    return results

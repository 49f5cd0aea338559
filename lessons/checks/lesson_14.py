"""Checks for lesson 14."""

from functools import partial

import numpy as np

from minigrad.course.checks import Fault, Named, check

SIGNS = {"add": "+", "subtract": "-", "multiply": "*", "divide": "/"}
EXPRESSIONS = [
    "({a} - np.tanh({b} * x)) * np.tanh({b} * x)",
    "np.sin(x) / ({a} + np.exp(np.sin(x) - {b}))",
    "{a} * (np.maximum(x, -{b}) - np.cos(np.maximum(x, -{b})))",
]


def traced(function, merges=True, order=1, refuses=True, cuts=True):
    """A tracer, and with other settings a faulty one."""
    tape = [("x", (), None)]

    def note(*step):
        if merges and step in tape:
            return tape.index(step)
        tape.append(step)
        return len(tape) - 1

    class StandIn(np.lib.mixins.NDArrayOperatorsMixin):
        def __init__(self, place):
            self.place = place

        def __array_ufunc__(self, ufunc, method, *operands):
            args = [a.place if isinstance(a, StandIn) else note("number", (), a) for a in operands]
            return StandIn(note(ufunc.__name__, tuple(args[::order]), None))

        def __bool__(self):
            if refuses:
                raise TypeError
            return True

    result = function(StandIn(0))
    return tape[: result.place + 1] if cuts else tape


def some_function(case):
    """It takes one step twice, and one more behind its result."""
    text = EXPRESSIONS[case.count(0, 2)].format(a=case.count(11, 20) / 10, b=case.count(1, 9) / 10)
    function = eval(f"lambda x: [{text}, np.square(x)][0]", {"np": np})
    function.__doc__ = f"y = {text}; unused = np.square(x); return y"
    return function


def some_tape(case):
    tape = traced(some_function(case), cuts=case.count(0, 1))
    case.inputs["tape"] = str(tape)
    return tape


def replayed(tape, x):
    values = []
    try:
        for name, args, number in tape:
            operands = [values[arg] for arg in args]
            values.append(x if name == "x" else number if name == "number" else getattr(np, name)(*operands))
        return values[-1]
    except (TypeError, ValueError, IndexError, AttributeError):
        raise Fault(f"this is no list of steps (name, places of earlier steps, number): {tape}") from None


def refuses_to_branch(answer):
    try:
        answer(lambda x: x if x > 0 else -x)
    except TypeError:
        return True
    return False


@check(
    "Each ufunc notes (its name, the places of its operands, None), and returns a stand-in for that step.",
    {
        "The values are right. Now look for a step on the tape before you add it.": partial(
            traced, merges=False
        ),
        "Keep the operands in their order.": partial(traced, order=-1),
        "The tape is right. Now let `__bool__` raise a TypeError.": partial(traced, refuses=False),
        "Cut off the steps behind the result.": partial(traced, cuts=False),
    },
)
def trace(answer, case):
    tape = case.call(answer, some_function(case))
    return Named(
        {
            "the value of the last step": replayed(tape, case.note("x", case.array(3))),
            "the number of ufuncs on the tape": sum(1 for _, args, _ in tape if args),
            "whether `if x > 0` raises a TypeError": refuses_to_branch(answer),
        }
    )


def written(tape, pattern):
    texts = ["x"]
    for name, args, number in tape[1:]:
        parts = [texts[arg] for arg in args]
        call = f"np.{name}({', '.join(parts)})" if args else str(number)
        texts.append(pattern.format(*parts, sign=SIGNS[name]) if name in SIGNS else call)
    return texts[-1]


@check(
    "Keep a list with the text of each step, and return the last. A ufunc may have two operands.",
    {
        "Without brackets, (a − b)·c turns into a − b·c.": partial(written, pattern="{0} {sign} {1}"),
        "Keep the operands in their order.": partial(written, pattern="({1} {sign} {0})"),
    },
)
def formula(answer, case):
    text, x = answer(some_tape(case)), case.note("x", case.array(3))
    try:
        return Named({"the formula's value": eval(text, {"np": np, "x": x})})
    except (SyntaxError, NameError, TypeError, AttributeError):
        raise Fault(f"this is no expression in `x` and `np`: {text!r}") from None


def readers(tape, pick, unread):
    found = [[place for place, step in enumerate(tape) if own in step[1]] for own in range(len(tape))]
    return [pick(places) if places else unread(own) for own, places in enumerate(found)]


@check(
    "Start with each step's own place. Then walk the tape, and let each step mark its operands.",
    {
        "That is the first reader. A value may be read again.": lambda tape: readers(tape, min, int),
        "A step that none reads gets its own place.": lambda tape: readers(tape, max, lambda own: 0),
    },
)
def last_readers(answer, case):
    return answer(some_tape(case))

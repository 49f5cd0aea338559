"""Checks for step 2 of the workshop. `engine` holds the names of this step and of those before it."""

from minigrad.course.checks import Named, check


def two_shapes(case):
    """A shape, and one that broadcasts to it."""
    large = [case.count(2, 3) for _ in range(case.count(1, 3))]
    return large, [length if case.count(0, 1) else 1 for length in large[case.count(0, len(large)) :]]


@check("First sum away the axes at the front. Then sum those where `shape` has a 1, with keepdims=True.")
def unbroadcast(engine, case):
    large, small = two_shapes(case)
    return Named({"unbroadcast": case.call(engine.unbroadcast, case.array(*large), tuple(small))})


@check("A factor's rule uses the other's `.data`. Start each grad as its own zeros, unbroadcast, and add.")
def product(engine, case):
    large, small = two_shapes(case)
    return case.differentiate(
        engine, "a * b + a", lambda a, b: a * b + a, a=case.array(*small), b=case.array(*large)
    )


@check("The rule of `sum` returns `grad` in the shape of the input. That of `reshape` reshapes it back.")
def sum_and_reshape(engine, case):
    def op(x):
        return x.reshape(3, -1) * x.sum()

    return case.differentiate(engine, "x.reshape(3, -1) * x.sum()", op, x=case.array(2, 3))


@check("Start every node's grad from zeros, so that nothing is left from the call before.")
def twice(engine, case):
    x = engine.Tensor(case.note("x", case.array(3)))
    y = x * x + x
    y.backward()
    y.backward()
    return Named({"x.grad after two calls of (x * x + x).backward()": x.grad})

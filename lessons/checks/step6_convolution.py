"""Checks for step 6 of the workshop. `engine` holds the names of this step and of those before it."""

from minigrad.course.checks import check


def images(case, height, width):
    return case.array(case.count(1, 2), case.count(1, 2), height, width)


@check("The result is (N, H', W', C, k, k). In the rule, windows overlap: add with +=.")
def windows(engine, case):
    k = case.note("k", case.count(2, 3))
    x = images(case, k + case.count(0, 1), k + case.count(1, 2))
    return case.differentiate(engine, "windows", lambda x: engine.windows(x, k), x=x)


@check("Reshape the filters to (F, C·k·k), and then transpose. A reshape alone cannot move an axis.")
def conv2d(engine, case):
    x = images(case, 3, 4)
    return case.differentiate(engine, "conv2d", engine.conv2d, x=x, filters=case.array(2, x.shape[1], 2, 2))


@check("Compare each block with its maximum. Divide by the number of winners, so that a tie shares evenly.")
def max_pool(engine, case):
    x = images(case, 2 * case.count(1, 2), 4).round(case.count(0, 2))
    return case.differentiate(engine, "max_pool", engine.max_pool, x=x)

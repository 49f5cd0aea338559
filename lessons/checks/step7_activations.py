"""Checks for step 7 of the workshop. `engine` holds the names of this step and of those before it."""

from minigrad.course.checks import Named, check


def points(case):
    return 3 * case.array(*[2] * case.count(1, 2)) + 0.001


@check(
    "Clip x first. The order is 1, the cosines, the sines. Slopes carry i·π/4, and are 0 beyond the edges."
)
def fourier_basis(engine, case):
    values, slopes = case.call(engine.fourier_basis, points(case), case.count(1, 3))
    return Named({"the values of fourier_basis": values, "the slopes of fourier_basis": slopes})


@check("The distance is x − centre. The slope is −2γ · distance · bump.")
def kaf_basis(engine, case):
    values, slopes = case.call(engine.kaf_basis, points(case), case.count(3, 5), case.count(2, 15) / 10)
    return Named({"the values of kaf_basis": values, "the slopes of kaf_basis": slopes})


@check("Both rules multiply by `grad`. That of the weights sums over the examples, rows and columns.")
def learned(engine, case):
    def op(x, weights):
        return engine.learned(x, weights, lambda x: engine.fourier_basis(x, 1))

    case.note("basis", "fourier_basis of order 1")
    return case.differentiate(
        engine, "learned", op, x=case.array(2, 2, 1, 2) + 0.001, weights=case.array(2, 3)
    )

"""Checks for step 5 of the workshop. `engine` holds the names of this step and of those before it."""

from minigrad.course.checks import Named, check


@check(
    "Subtract each row's maximum. Take log p from the formula, not from p. The rule is grad·(p − one-hot)/N."
)
def cross_entropy(engine, case):
    rows = case.count(2, 3)
    labels = case.note("labels", case.rng.integers(3, size=rows))
    logits = case.array(rows, 3) + case.rng.choice([0, 1000], (rows, [1, 3][case.count(0, 1)]))
    return case.differentiate(
        engine, "cross_entropy", lambda z: engine.cross_entropy(z, labels), logits=logits
    )


@check("The velocity must last from step to step. `v = …` in a loop changes nothing in the list.")
def sgd(engine, case):
    parameters = [engine.Tensor(case.note(name, case.array(2))) for name in ("w", "b")]
    optimizer = engine.SGD(parameters, case.note("rate", 0.1), case.note("momentum", case.count(1, 9) / 10))
    for step in (1, 2):
        for name, parameter in zip("wb", parameters, strict=True):
            parameter.grad = case.note(f"{name}.grad in step {step}", case.array(2))
        optimizer.step()
    return Named({"w and b after two steps": [parameter.data for parameter in parameters]})


@check("For each batch: wrap its rows of the inputs in a Tensor, find the loss, call backward, and step.")
def epoch(engine, case):
    model = engine.Linear(2, 2, case.rng)
    case.note("weight", model.weight.data)
    inputs, labels = case.note("inputs", case.array(4, 2)), case.note("labels", case.rng.integers(2, size=4))
    batches = case.note("batches", case.rng.permutation(4).reshape(2, 2))
    loss = engine.train_epoch(model, engine.SGD(model.parameters, 0.1), inputs, labels, batches)
    return Named({"the weight after train_epoch": model.weight.data, "the mean loss": loss})

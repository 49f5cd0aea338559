"""Checks for step 5 of the workshop. trials.py says how they work."""

from trials import differentiate, parts_of, unchanged

from minigrad.course.checks import Named

MISTAKES = {
    "exp overflows. Subtract each row's largest logit first.": (" - logits.data.max(1, keepdims=True)", ""),
    "Each row needs its own largest logit.": ("logits.data.max(1, keepdims=True)", "logits.data.max()"),
    "A probability may round to 0. Take log p from the formula, and not from p.": (
        "z - np.log(np.exp(z).sum(1, keepdims=True))",
        "np.log(np.exp(z) / np.exp(z).sum(1, keepdims=True))",
    ),
    "The loss is a mean, so its gradient is divided by N too.": ("- one_hot) / len(z)", "- one_hot)"),
    "The loss is the mean over the examples, and not their sum.": (" / len(z)", ""),
    "The sign is wrong: it is p − one-hot.": ("np.exp(log_p) - one_hot", "one_hot - np.exp(log_p)"),
    "The rule must use the `grad` that it is given.": ("grad * slopes", "slopes"),
    "The velocity must last. `v = …` in a loop changes nothing in the list.": (
        "velocity *= self.momentum",
        "velocity = velocity * self.momentum",
    ),
    "Multiply the old velocity by the momentum first, and then add the gradient.": (
        "velocity *= self.momentum\n            velocity += parameter.grad",
        "velocity += parameter.grad\n            velocity *= self.momentum",
    ),
    "Keep the rate out of the velocity, since it may change between steps.": (
        "+= parameter.grad\n            parameter.data -= self.rate * velocity",
        "+= self.rate * parameter.grad\n            parameter.data -= velocity",
    ),
    "That climbs. Subtract the step.": ("parameter.data -=", "parameter.data +="),
    "Return the mean of all the batches' losses, and not the last.": ("np.mean(losses)", "losses[-1]"),
    "Return the mean of the batches' losses, and not their sum.": ("np.mean(losses)", "np.sum(losses)"),
    "Take a step after each batch's `backward`.": ("        optimizer.step()\n", ""),
}
part = parts_of("step5_training", MISTAKES)


@part
def cross_entropy(engine, case):
    rows, classes = case.count(2, 3), case.count(2, 4)
    labels = case.note("labels", case.rng.integers(classes, size=rows))
    far = case.rng.choice([0, 1000], [(1, 1), (rows, 1), (rows, classes)][case.count(0, 2)])

    def op(logits):
        with unchanged("cross_entropy", labels=labels):
            return engine.cross_entropy(logits, labels)

    return differentiate(engine, case, "cross_entropy", op, logits=case.array(rows, classes) + far)


@part
def sgd(engine, case):
    parameters = {name: engine.Tensor(case.note(name, case.array(2))) for name in "wb"}
    optimizer = engine.SGD(list(parameters.values()), 0.1, case.note("momentum", case.count(1, 9) / 10))
    results = Named()
    for step, rate in enumerate(case.note("the rate in each step", (0.1, 0.1, 0.5)), 1):
        for name, parameter in parameters.items():
            parameter.grad = case.note(f"{name}.grad in step {step}", case.array(2))
        optimizer.rate = rate
        optimizer.step()
        results[f"w and b after step {step}"] = [p.data.copy() for p in parameters.values()]
    return results


@part
def train_epoch(engine, case):
    model = engine.Linear(2, 2, case.rng)
    case.note("the weight of the model, a Linear", model.weight.data)
    inputs, labels = case.note("inputs", case.array(5, 2)), case.note("labels", case.rng.integers(2, size=5))
    batches = case.note("batches", case.rng.permutation(5)[:4].reshape(2, 2))
    optimizer = engine.SGD(model.parameters, case.note("rate", 0.1))
    with unchanged("train_epoch", inputs=inputs, labels=labels, batches=batches):
        loss = engine.train_epoch(model, optimizer, inputs, labels, batches)
    return Named({"the weight after train_epoch": model.weight.data, "the mean loss": loss})

"""Checks for the bug hunt. They count the ops with a wrong gradient, and do not say which those are."""

from dataclasses import dataclass

from trials import differentiate

from minigrad.course.checks import CORRECT, NOT_DONE, WRONG, Check, Named, Verdict

BUGS = 3
ONE_INPUT = "tanh leaky_relu silu softplus wave bump clip max_of_pairs add_neighbour twice"
SHAPES = {name: {"x": (3, 6)} for name in ONE_INPUT.split()} | {
    "matmul": {"x": (3, 4), "w": (4, 2)},
    "add_bias": {"x": (3, 4), "bias": (4,)},
    "gate": {"x": (3, 4), "z": (3, 4)},
    "damp": {"x": (3, 4), "z": (3, 4)},
    "join": {"a": (3, 2), "b": (3, 3)},
    "cross_entropy": {"logits": (3, 4)},
}


def trial_of(name):
    def trial(engine, case):
        arrays = {key: case.rng.normal(size=shape) for key, shape in SHAPES[name].items()}
        labels = [case.note("labels", case.rng.integers(4, size=3))] if name == "cross_entropy" else []
        return differentiate(engine, case, name, lambda *x: getattr(engine, name)(*x, *labels), **arrays)

    return trial


def tensor(engine, case):
    x = engine.Tensor(case.note("x", case.array(3)))
    (x * x * x).sum().backward()
    return Named({"x.grad after (x * x * x).sum().backward()": x.grad})


@dataclass(frozen=True)
class Mended(Check):
    """Correct once this many bugs are gone. An op that the student has broken counts as one more bug."""

    count: int = 1

    def judge(self, answer, solution, seed=None):
        trials = [self.trial, *map(trial_of, SHAPES)]
        verdicts = [Check(trial, cases=3).judge(answer, solution, seed) for trial in trials]
        faults = [verdict.details for verdict in verdicts if verdict.status != CORRECT]
        if len(faults) <= BUGS - self.count:
            return Verdict(CORRECT)
        if own := [fault for fault in faults if not fault.startswith("the gradient of")]:
            return Verdict(WRONG, f"this is none of our bugs, and came with an edit: {own[0]}")
        left = "1 op has" if len(faults) == 1 else f"{len(faults)} ops have"
        return Verdict(NOT_DONE if len(faults) == BUGS else WRONG, f"{left} a wrong gradient")


first_bug, second_bug, third_bug = (Mended(tensor, count=count) for count in (1, 2, 3))

"""The bug hunt: each bug harms training and is counted, and nothing says where it is."""

import ast
import runpy
import sys
from types import ModuleType

import numpy as np
import pytest

from minigrad.course.checks import CORRECT, NOT_DONE, WRONG, checks_in
from minigrad.course.copies import COURSE

HUNT, PARTS = runpy.run_path(str(COURSE / "hunt" / "bugs.py")), checks_in("hunt")
BUGS = [(op, rule) for op, rules in HUNT["BUGS"].items() for rule in rules]


def engine(source):
    exec(source, vars(module := ModuleType("engine")))
    return module


def source_with(**rules):
    return HUNT["engine_with"](rules, np.random.default_rng(0))


def verdicts(source, parts=tuple(PARTS)):
    return [PARTS[part].judge(engine(source), engine(HUNT["SOLUTION"]), 0) for part in parts]


def bugs_of(seed):
    source = HUNT["files"](seed)["hunt/engine.py"]
    return {
        (op, rule)
        for op, rule in BUGS
        if f"return {rule}\n" in source.partition(f"def {op}(")[2].split("\n\n\n")[0]
    }


@pytest.fixture(scope="module")
def training():
    """The script's names, and the losses of its first steps with an engine."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(sys.modules, "engine", engine(HUNT["SOLUTION"]))
        script = runpy.run_path(str(COURSE / "hunt" / "train.py"))["train"].__globals__
    data = script["digits"]()

    def train(source, steps):
        script.update(ops=engine(source), STEPS=steps)
        return list(script["train"](*data))

    return script["WITHOUT_BUGS"], script["STEPS"], train


def test_the_script_names_the_end_of_a_run_without_bugs(training):
    claim, steps, train = training
    assert claim == "loss {:.3f}, error {:.1f}%".format(*train(HUNT["SOLUTION"], steps)[-1])


@pytest.mark.parametrize(("op", "rule"), BUGS)
def test_a_bug_is_counted_and_not_named(op, rule):
    assert verdicts(source_with(**{op: rule}), ["third_bug"]) == [(WRONG, "1 op has a wrong gradient")]


@pytest.mark.parametrize("seed", range(3))
def test_the_network_still_trains_but_worse(seed, training):
    _, _, train = training
    (first, _), *_, (last, _) = train(HUNT["files"](seed)["hunt/engine.py"], 40)
    assert train(HUNT["SOLUTION"], 40)[-1][0] < last < first


@pytest.mark.parametrize("number", range(3))
def test_each_spelling_of_a_right_rule_is_right(number):
    rules = {op: spellings[number] for op, spellings in HUNT["SPELLINGS"].items()}
    source = source_with(**rules)
    assert all(rule in source for rule in rules.values())
    assert verdicts(source, ["third_bug"]) == [(CORRECT, "")]


def test_each_mended_bug_is_a_point():
    bugs = sorted(bugs_of(17))
    assert set(verdicts(source_with(**dict(bugs)))) == {(NOT_DONE, "3 ops have a wrong gradient")}
    for mended in (1, 2):
        statuses = [verdict.status for verdict in verdicts(source_with(**dict(bugs[mended:])))]
        assert statuses == [CORRECT] * mended + [WRONG] * (3 - mended)


@pytest.mark.parametrize(
    ("right", "wrong", "words"),
    [
        ("angle = 2 * x.data", "angle = x.data", "the value of wave"),  # which makes the rule right
        ("def bump(", "def hump(", "bump"),
        ("waiting.get(source, 0) + ", "", "x.grad after"),
    ],
)
def test_what_the_student_breaks_is_named(right, wrong, words):
    ((status, details),) = verdicts(
        source_with(wave="grad * np.cos(angle)").replace(right, wrong), ["third_bug"]
    )
    assert status == WRONG and "came with an edit" in details and words in details


def test_classmates_get_three_bugs_each_and_not_the_same():
    hunts = [frozenset(bugs_of(seed)) for seed in range(1, 31)]
    assert {len(bugs) for bugs in hunts} == {3} and len(set(hunts)) == 30
    assert len(frozenset().union(*hunts)) >= 15
    assert HUNT["files"](5) == HUNT["files"](5)


def test_only_the_teachers_key_names_the_bugs():
    def all_but_the_rules(seed):
        functions = [node for node in ast.parse(source(seed)).body if isinstance(node, ast.FunctionDef)]
        for rule in (node for op in functions for node in op.body if isinstance(node, ast.FunctionDef)):
            rule.body = rule.body[:-1]
        return sorted(map(ast.dump, functions))

    def source(seed):
        return HUNT["files"](seed)["hunt/engine.py"]

    assert all_but_the_rules(1) == all_but_the_rules(2) and "#" not in source(1)
    first, key = HUNT["files"](1), HUNT["files"](1, solutions=True)["solutions/hunt/answers.md"]
    assert [name for name, text in HUNT["files"](2).items() if text != first[name]] == ["hunt/engine.py"]
    assert all(f"`{op}`: `{rule}`" in key for op, rule in bugs_of(1))

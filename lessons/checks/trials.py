"""What the checks of the workshop's steps share.

A check compares the student's engine with ours. `engine` holds the names of the step and of those before
it. Right values are not enough: an answer must also leave its inputs alone, keep nothing from one call to
the next, and do a sane amount of work. Otherwise it would pass here, and spoil a later step.
"""

import copy
import re
import sys
from contextlib import contextmanager, suppress
from functools import cache
from types import SimpleNamespace

import numpy as np

from minigrad.course.checks import Fault, Named, check
from minigrad.course.copies import STEPS, solution_of

KEPT = "Is something kept from one call to the next, as in a default argument, a global or an attribute?"


def parts_of(step, mistakes, tolerance=1e-6):
    """A decorator that makes each trial one part of this step.

    `mistakes` maps a hint to a piece of our solution, and to what a student may write in its place. There
    is no general hint, since it would speak of mistakes that the student has not made.
    """
    engines = {hint: SimpleNamespace(**_names(step, *change)) for hint, change in mistakes.items()}
    return lambda trial: check(mistakes=engines, tolerance=tolerance)(_repeated(trial))


@cache
def _names(step, right="", wrong=""):
    """The names of our steps up to this one. Nothing is imported, since `sys.modules` has the student's."""
    number, source = STEPS.index(step), solution_of(step).read_text("utf-8")
    names = dict(_names(STEPS[number - 1])) if number else {"__name__": "mistake"}
    exec(re.sub(r"^from step.*", "", source.replace(right, wrong), flags=re.MULTILINE), names)
    return names


def _repeated(trial):
    def twice(engine, case):
        same_case = copy.deepcopy(case)
        first = trial(engine, case)
        _agree(first, trial(engine, same_case), f"changes when the same call is made again. {KEPT}")
        return first

    return twice


def _agree(first, second, complaint):
    for name in first:
        with suppress(TypeError, ValueError):  # what is no array of numbers fails the comparison with ours
            if (abs(np.subtract(first[name], second[name])) > 1e-7 * (1 + np.abs(first[name]))).any():
                raise Fault(f"{name} {complaint}")


@contextmanager
def unchanged(who, **given):
    """The block must leave these arrays or Tensors as they are."""

    def contents(x):
        array = np.asarray(x if isinstance(x, np.ndarray) else x.data)
        return array.shape, array.tobytes()

    before = {name: contents(x) for name, x in given.items()}
    yield
    for name, x in given.items():
        if contents(x) != before[name]:
            raise Fault(f"{who} changes `{name}`, which others still need. Make a new array")


@contextmanager
def limited(most_lines, complaint):
    """Stops the block after too many lines of Python. Unlike a clock, that is the same on every machine."""
    lines, former = 0, sys.gettrace()

    def count(frame, event, _):
        nonlocal lines
        lines += event == "line"
        if lines > most_lines:
            raise Fault(complaint)
        return None if frame.f_globals.get("__name__", "").startswith("numpy") else count

    sys.settrace(count)
    try:
        yield
    finally:
        sys.settrace(former)


def along_every_path(name):
    return limited(
        50_000,
        f"{name} does not finish on `y = y + y`, thirty times over. That graph has 31 nodes, and a billion "
        "paths. Handle each node once, and not once for each path",
    )


def in_bulk(name, op, *inputs):
    """An op and its rules must leave the loops over elements to NumPy."""
    complaint = f"{name} runs thousands of lines of Python on one small batch, which is too slow for training"
    try:
        with limited(3000, f"{complaint}. Look for an endless loop, or let NumPy work on whole arrays"):
            output = op(*inputs)
            for _, rule in getattr(output, "links", []):
                rule(np.ones(output.shape))
    except Fault:
        raise
    except Exception:  # the small inputs show such a mistake better
        return


def differentiate(engine, case, name, op, **arrays):
    """An op's value on Tensors of these arrays, and their gradients."""
    tensors = {key: engine.Tensor(case.note(key, array).copy()) for key, array in arrays.items()}
    with unchanged(name, **tensors):
        output = op(*tensors.values())
    if not isinstance(output, engine.Tensor):
        raise Fault(f"{name} returns {type(output).__name__}, and should return a Tensor")
    upstream = case.note("the output's gradient", case.rng.uniform(-2, 2, output.shape).round(2))

    def results():
        with unchanged(f"a rule of {name}", **tensors, output=output):
            grads = _backward(name, output, upstream)
        if cut_off := [key for key, x in tensors.items() if x not in grads]:
            raise Fault(f"no link leads from the result of {name} to `{cut_off[0]}`, so it gets no gradient")
        gradients = {f"the gradient of {key} through {name}": grads[x] for key, x in tensors.items()}
        return Named({f"the value of {name}": output.data.copy(), **gradients})

    first = results()
    _agree(first, results(), "changes in a second backward pass. Does a rule use up what it has kept?")
    x, *others = tensors.values()
    op(engine.Tensor(1 - 2 * x.data), *others)
    _agree(first, results(), f"changes after a call on other inputs. {KEPT}")
    return first


def _backward(name, output, upstream):
    """Each node's gradient. It does without the student's `backward`, and watches each rule."""
    grads = {}

    def pass_on(node, grad):
        grads[node] = grads.get(node, 0) + grad
        for source, rule in node.links:
            node.grad = given = np.array(grad)
            with unchanged(f"a rule of {name}", grad=given):
                share = rule(given)
            pass_on(source, _summed(name, share, source.shape))

    pass_on(output, upstream)
    return grads


def _summed(name, share, shape):
    """Undoes broadcasting."""
    if not isinstance(share, (np.ndarray, np.number, float)):
        raise Fault(f"a rule of {name} returns {type(share).__name__}, and should return an array")
    try:
        places = np.broadcast_to(np.arange(np.prod(shape, dtype=int)).reshape(shape), np.shape(share))
    except ValueError:
        raise Fault(
            f"a rule of {name} returns the shape {np.shape(share)}, for an input of {shape}"
        ) from None
    return np.bincount(places.ravel(), np.ravel(share)).reshape(shape)

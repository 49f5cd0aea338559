"""Checking an answer: it must give what our solution gives, on inputs that are drawn anew each time.

The checks themselves are in `lessons/checks/`.
"""

import inspect
import runpy
import sys
import sysconfig
import textwrap
import traceback
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from minigrad.backend import Array, seeded
from minigrad.core.tensor import Tensor
from minigrad.course.copies import COURSE, STEPS

CORRECT, WRONG, NOT_DONE = "correct", "not right yet", "not done yet"
_MOST_SHOWN = 40
_PYTHONS = [Path(sysconfig.get_path(name)) for name in ("stdlib", "purelib")]
_NOT_THEIRS = [COURSE / "checks", Path(__file__).parents[1], *_PYTHONS]  # folders with no student's code


class Verdict(NamedTuple):
    status: str
    details: str = ""

    def __str__(self) -> str:
        return f"{self.status}: {self.details}" if self.details else f"{self.status}."


class Fault(Exception):
    """A trial raises this to say in its own words what is wrong with an answer."""


class Case:
    """One draw of random inputs. It notes them, so that a failure can show them."""

    def __init__(self, seed: int) -> None:
        self.rng, self.inputs = np.random.default_rng(seed), dict[str, str]()

    def note(self, name: str, value: Any) -> Any:
        self.inputs[name] = shown(value)
        return value

    def call(self, answer: Callable[..., Any], *arguments: Any) -> Any:
        """Note the arguments under the answer's own names for them, and call it."""
        for name, value in zip(inspect.signature(answer).parameters, arguments, strict=False):
            self.note(name, value)
        return answer(*arguments)

    def count(self, least: int, most: int) -> int:
        return int(self.rng.integers(least, most + 1))

    def array(self, *shape: int) -> Array:
        """Few digits, so that a student can work an example by hand."""
        return np.round(self.rng.normal(size=shape), 2)


@dataclass(frozen=True)
class Check:
    """`trial(answer, case)` returns what is compared: a value, or several under their names.

    `mistakes` are wrong answers that students often give, each under the hint for it. An answer gets
    that hint if it does just what the mistake does, and otherwise gets `hint`.
    """

    trial: Callable[[Any, Case], Any]
    hint: str = ""
    mistakes: Mapping[str, Any] = field(default_factory=dict)
    tolerance: float = 1e-6  # for a right value above 1, as a share of the largest
    cases: int = 25

    def judge(self, answer: Any, solution: Any, seed: int | None = None) -> Verdict:
        numbers = np.random.default_rng(seed).integers(2**63, size=self.cases).tolist()
        faults = (self._fault(answer, solution, number) for number in numbers)
        return next(filter(None, faults), Verdict(CORRECT))

    def _fault(self, answer: Any, solution: Any, number: int) -> Verdict | None:
        """What is wrong in the case of this number."""
        wanted, case = self._run(solution, Case(number)), Case(number)
        try:
            got = self._run(answer, case)
        except (Exception, SystemExit) as error:
            if (verdict := failure(error)).status == NOT_DONE:
                return verdict
            values = {"right value": shown(wanted[""])} if "" in wanted else {}
            return _feedback(verdict.details, case, values, self._hint(answer, number))
        for name, right in wanted.items():
            if fault := difference(got[name], right, self.tolerance * max(1, abs(_numbers(right)).max())):
                if name:
                    fault = f"{name}: {'it is None' if got[name] is None else fault}"
                values = {"your answer": shown(got[name]), "right value": shown(right)}
                return _feedback(fault, case, values, self._hint(answer, number))
        return None

    def _run(self, answer: Any, case: Case) -> dict[str, Any]:
        with seeded(case.count(0, 2**31)), np.errstate(all="ignore"):
            result = self.trial(answer, case)
        return result if isinstance(result, Named) else {"": result}

    def _hint(self, answer: Any, number: int) -> str:
        """Two mistakes may agree in one case by chance, so this also tries some more."""
        outcomes = {n: self._outcome(answer, n) for n in (number, *range(5))}
        for hint, mistake in self.mistakes.items():
            if all(_alike(outcome, self._outcome(mistake, n)) for n, outcome in outcomes.items()):
                return hint
        return self.hint

    def _outcome(self, answer: Any, number: int) -> list[Array] | str:
        try:
            return [_numbers(value) for value in self._run(answer, Case(number)).values()]
        except (Exception, SystemExit) as error:
            return repr(error)


class Named(dict[str, Any]):
    """Several values to compare, each under the words that a student reads."""


def check(hint: str = "", mistakes: Mapping[str, Any] | None = None, tolerance: float = 1e-6) -> Any:
    """Makes a `Check` of the trial below it."""
    return lambda trial: Check(trial, hint, mistakes or {}, tolerance)


def checks_in(name: str, folder: Path = COURSE / "checks") -> dict[str, Check]:
    """Those of "lesson_03", "step3_matmul" or "hunt", in their order. Each check of a step is one part."""
    sys.path.append(str(folder))  # for helpers beside the checks
    try:
        found = runpy.run_path(str(folder / f"{name}.py"))
    finally:
        sys.path.remove(str(folder))
    return {key: value for key, value in found.items() if isinstance(value, Check)}


def solutions_to(lesson: int) -> dict[str, Any]:
    return runpy.run_path(str(COURSE / "solutions" / f"lesson_{lesson:02}.py"))


def failure(error: BaseException) -> Verdict:
    """The verdict on an answer that raised this, with the place in the student's code."""
    if isinstance(error, Fault):
        return Verdict(WRONG, str(error))
    frames = traceback.extract_tb(error.__traceback__)
    if isinstance(error, NotImplementedError):
        in_a_step = Path(frames[-1].filename).stem in STEPS
        return Verdict(NOT_DONE, f"next is `{frames[-1].name}`" if in_a_step else "")
    return Verdict(WRONG, f"it raises {type(error).__name__}: {str(error).strip()[:300]}{places(frames)}")


def places(frames: traceback.StackSummary) -> str:
    """A line for each of these frames that lies in the student's code."""
    theirs = [f for f in frames if f.line and not any(map(Path(f.filename).is_relative_to, _NOT_THEIRS))]
    lines = [f"\n    in {Path(f.filename).name}, line {f.lineno}, {f.name}: {f.line}" for f in theirs]
    return "".join(lines if len(lines) <= 4 else [*lines[:3], lines[-1]])  # a recursion has many


def difference(got: Any, wanted: Any, tolerance: float) -> str | None:
    """What is wrong with a value, or None."""
    if got is None:
        return "it returns nothing"
    try:
        got, wanted = _numbers(got), _numbers(wanted)
    except (TypeError, ValueError):
        return "it is no number, and no array of numbers"
    if got.shape != wanted.shape:
        return f"the shape is {got.shape}, and should be {wanted.shape}"
    if not np.isfinite(got).all():
        return "it holds NaN or infinity"
    if (error := abs(got - wanted).max()) > tolerance:
        if got.size > _MOST_SHOWN:  # `shown` may leave the place out
            place = tuple(np.argwhere(abs(got - wanted) == error)[0].tolist())
            return f"at {place} it is {got[place]:.6g}, and should be {wanted[place]:.6g}"
        whole = not (got % 1).any() and not (wanted % 1).any()
        return "it is wrong" if whole else f"it is off by {error:.2g}, and the tolerance is {tolerance:.2g}"
    return None


def shown(value: Any) -> str:
    """A value on one line."""
    if isinstance(value, (tuple, list)):
        return f"({textwrap.shorten(', '.join(map(shown, value)), 400, placeholder=' ...')})"
    if isinstance(value, (Tensor, np.ndarray, float, np.number)):
        array = value.numpy() if isinstance(value, Tensor) else np.asarray(value)
        if array.size > _MOST_SHOWN:
            return f"{shown(array.ravel()[:6])[:-1]}, ...] of shape {array.shape}"
        digits: Any = {"float_kind": "{:.6g}".format}
        return " ".join(np.array2string(array, separator=", ", formatter=digits).split())
    return (value.__doc__ or value.__name__) if inspect.isfunction(value) else str(value)[:300]


def _numbers(value: Any) -> Array:
    if isinstance(value, (tuple, list)):
        return np.array([_numbers(item) for item in value])
    array = np.asarray(value.numpy() if isinstance(value, Tensor) else value)
    return array.astype(float, casting="same_kind")


def _alike(first: list[Array] | str, second: list[Array] | str) -> bool:
    if isinstance(first, str) or isinstance(second, str):
        return first == second
    pairs = zip(first, second, strict=True)
    return all(a.shape == b.shape and np.allclose(a, b, 1e-9, 1e-9, equal_nan=True) for a, b in pairs)


def _feedback(fault: str, case: Case, values: Mapping[str, str], hint: str) -> Verdict:
    lines = [f"input {name} = {text}" for name, text in case.inputs.items()]
    lines += [f"{name}: {text}" for name, text in {**values, "hint": hint}.items() if text]
    return Verdict(WRONG, "\n    ".join([fault, *lines]))

"""What is asked of the students: the units, the checks of their parts, and the points for each part."""

import re
import runpy
import secrets
import tomllib
from collections.abc import Mapping, Sequence
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from minigrad.course import answers
from minigrad.course.checks import Check, Verdict, checks_in, failure
from minigrad.course.copies import LESSONS, UNITS, chosen, solution_of
from minigrad.guards.arguments import UsageError
from minigrad.storage.files import read_bytes

MISSING = "missing"


def asked_of(works: Sequence[Mapping[str, list[Path]]]) -> list[str]:
    """Without `--only`: the course, the bug hunt, or both, as the students' files suggest."""
    course = chosen(()) if any(work.keys() - {"hunt"} for work in works) else []
    return course + ["hunt"] * any(b"Bug hunt" in f.read_bytes() for w in works for f in w.get("hunt", []))


class Assignment:
    """`checks` is a teacher's folder, with checks beside ours, `solutions/` to them, and `weights.toml`."""

    def __init__(
        self, only: Sequence[str], seed: int | None, seconds: float, checks: str | Path | None
    ) -> None:
        if not 0 < seconds < 1e5 or (seed or 0) < 0:
            raise UsageError(f"grade: needs seconds above 0 and a seed from 0 up, not {seconds} and {seed}")
        self.seed, self.seconds = secrets.randbelow(2**31) if seed is None else seed, seconds
        self.folder = None if checks is None else Path(checks).resolve()
        names, weights = chosen(only), self._weights(self.folder) if self.folder else {}
        self.points = {  # of each unit's parts
            unit: {part: weights.get(f"{label}/{part}", weights.get(label, 1)) for part in self._checks(unit)}
            for label, unit in UNITS.items()
            if unit in names
        }
        self.solutions = {
            unit: [solution_of(unit), *(self.folder.glob(f"solutions/{unit}.py") if self.folder else [])]
            for unit in UNITS.values()
        }
        if not self.points:
            raise UsageError(f"grade: {', '.join(names)} has no checks; name a lesson or a step too")

    def judge_exercise(self, unit: str, file: Path, name: str, whole: bool, part: str | None) -> Any:
        """Without a part, this only loads the exercise, and says whether that was worth it."""
        items = few = answers.definitions_for({name}, file)
        if whole:
            items = answers.own_work(name, file, LESSONS[int(unit[-2:])])
            if not answers.adds_to(items, few):
                return False
        theirs = answers.Answers(file, whole)
        theirs.run(file, "__main__", items)
        if not part:
            return True
        if (answer := theirs.names.get(name)) is None:
            return theirs.cause_of(Verdict(MISSING), name)
        ours = {key: value for f in self.solutions[unit] for key, value in runpy.run_path(str(f)).items()}
        return theirs.cause_of(self._checks(unit)[name].judge(answer, ours[name], self.seed), name)

    def judge_step(self, files: Mapping[str, Path], whole: bool, part: str | None) -> Any:
        """One part of the last of these steps. Without a part, it does as `judge_exercise` does."""
        unit, file = list(files.items())[-1]
        ours = answers.engine_from({step: solution_of(step) for step in files})
        names = vars(ours).keys() | answers.declared_in(files.values())
        items = few = {step: answers.definitions_for(names, f) for step, f in files.items()}
        if whole:
            items = {step: answers.on_import(f) for step, f in files.items()}
            if not any(answers.adds_to(items[step], few[step]) for step in files):
                return False
        theirs = answers.Answers(file, whole)
        for step in files:
            theirs.run(files[step], step, items[step])
        if not part:
            return True
        verdict = self._checks(unit)[part].judge(SimpleNamespace(**theirs.names), ours, self.seed)
        return theirs.cause_of(verdict)

    def parts(self, unit: str) -> list[str]:
        return list(self.points.get(unit) or self._checks(unit))

    def _checks(self, unit: str) -> dict[str, Check]:
        if not self.folder or not (self.folder / f"{unit}.py").exists():
            return checks_in(unit)
        try:
            return checks_in(unit) | checks_in(unit, self.folder)
        except Exception as error:
            raise UsageError(f"{self.folder / unit}.py: {failure(error).details}") from error

    def _weights(self, folder: Path) -> dict[str, Any]:
        file, units = folder / "weights.toml", UNITS.values()
        strays = [f for f in folder.glob("*.py") if f.stem not in units and b"@check" in f.read_bytes()]
        if strays or not (file.exists() or any(folder.glob("*.py"))):
            names = "weights.toml, or checks under the names of ours, such as lesson_03.py or step3_matmul.py"
            raise UsageError(f"{strays[0] if strays else folder}: --checks takes a folder with {names}")
        try:
            given = tomllib.loads(read_bytes(file).decode("utf-8-sig")) if file.exists() else {}
        except (tomllib.TOMLDecodeError, UnicodeError) as error:
            raise UsageError(f'{file}: {error}; it needs UTF-8 lines such as "step3/relu" = 2') from error
        weights = {re.sub(r"^\d\b", r"0\g<0>", key): value for key, value in given.items()}
        for key, value in weights.items():
            label = key.partition("/")[0]
            known = [f"{label}/{part}" for part in self._checks(UNITS[label])] if label in UNITS else []
            if key not in [*UNITS, *known]:
                raise UsageError(f"{file}: {key!r} is none of {', '.join(known or UNITS)}")
            if type(value) not in (int, float) or not 0 <= value < 1e6:
                raise UsageError(f"{file}: the points of {key!r} must be a number from 0 up, not {value!r}")
        return weights

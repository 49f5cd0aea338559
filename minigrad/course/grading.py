"""`minigrad grade`: the verdicts and the points for one student's work."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from minigrad.course.answers import unloaded
from minigrad.course.assignment import MISSING, Assignment, asked_of
from minigrad.course.checks import CORRECT, NOT_DONE, WRONG, Verdict
from minigrad.course.copies import STEPS, UNITS, needed_by, solution_of
from minigrad.course.flags import flags_of
from minigrad.course.sandbox import Reach, Run, sandbox
from minigrad.course.submissions import course_in
from minigrad.storage.files import FORMAT_VERSION

_BEST_FIRST = [CORRECT, WRONG, NOT_DONE, MISSING]

_Try = tuple[Path | None, dict[str, Verdict]]  # a file, and the verdict on each part


def grade(
    folder: str | Path,
    *,
    solutions: bool = False,
    only: Sequence[str] = (),
    seed: int | None = None,
    seconds: float = 5,
    checks: str | Path | None = None,
) -> dict[str, Any]:
    """What `minigrad grade` does. It runs the code in `folder`, and gives each part `seconds` to finish.

    `only` holds lessons' numbers, "workshop", "hunt", or steps such as "step3". `seed` repeats the random
    inputs. `checks` is a folder with a teacher's own checks and weights.
    """
    if solutions:
        assignment = Assignment(only, seed, seconds, checks)
        return results_of(assignment.solutions, assignment, Reach())
    own, files = course_in(Path(folder))
    assignment = Assignment(only or asked_of([files]), seed, seconds, checks)
    readable = [own, *(file for named in files.values() for file in named)]
    return results_of(files, assignment, Reach(readable=readable, hidden=[own.parent]))  # it may be a class


def results_of(files: Mapping[str, list[Path]], assignment: Assignment, reach: Reach) -> dict[str, Any]:
    folder = assignment.folder  # the teacher's checks. Their files are named, as the folder may be hidden
    checks = [folder, *folder.glob("*.py"), folder / "solutions"] if folder else []
    with sandbox(assignment.seconds, reach._replace(readable=[*reach.readable, *checks])) as run:
        rows = list(_Work(files, assignment, run).rows())
    return {
        "format_version": FORMAT_VERSION,
        "seed": assignment.seed,
        "correct": sum(row["status"] == CORRECT for row in rows),
        "total": len(rows),
        "points": sum(points for row in rows for points in row["points"].values()),
        "out_of": sum(points for parts in assignment.points.values() for points in parts.values()),
        "answers": rows,
    }


def as_text(results: dict[str, Any]) -> str:
    rows = results["answers"]
    width, table, feedback = max(len(row["name"]) for row in rows), [], []
    for row in rows:
        notes = "; ".join(filter(None, [row["note"], *row["flags"]]))
        table.append(f"{row['name']:{width}}  {row['status']:13}  {notes}".rstrip())
        if row["status"] == WRONG:
            feedback.append(f"\nExercise {row['name'].split('/')[-1]}: {WRONG}: {row['details']}")
    total = "\n{correct} of {total} are correct. That is {points:g} of {out_of:g} points.".format(**results)
    return "\n".join([*table, *feedback, total])


class _Work:
    """One student's files. Where a unit has several, such as a script and a notebook, the best counts."""

    def __init__(self, files: Mapping[str, list[Path]], assignment: Assignment, run: Run) -> None:
        self.files, self.assignment, self.run = files, assignment, run
        self.own: dict[str, Path] = {}  # the steps so far; ours only where the student has no file
        self.sound: dict[str, Path] = {}  # the same, with ours also for each that is not correct

    def rows(self) -> Iterator[dict[str, Any]]:
        asked = self.assignment.points
        last_step = max(asked.keys() & STEPS, default="")
        for label, unit in UNITS.items():
            if unit in STEPS and unit <= last_step:
                yield from self._step(label, unit)
            elif unit == "hunt" and unit in asked:
                tries = [self._try({unit: file}) for file in self.files.get(unit, [])]
                yield self._row(unit, label, unit, _best(tries, list(asked[unit])))
            else:
                yield from (self._exercise(label, unit, part) for part in asked.get(unit, []))

    def _exercise(self, label: str, unit: str, part: str) -> dict[str, Any]:
        tries = []
        for file in self.files.get(unit, []):
            few, *whole = self._tries(file, partial(self.assignment.judge_exercise, unit, file, part), [part])
            # An experiment that the student has added to a lesson may well be slow. That is no fault.
            tries += [*(tried for tried in whole if not _load_faults(tried[1])), few]
        return self._row(f"{label}/{part}", label, unit, _best(tries, [part]), exercise=part)

    def _step(self, label: str, unit: str) -> Iterator[dict[str, Any]]:
        """A step runs on the student's earlier steps. Ours stands in for one that fails."""
        files = self.files.get(unit, [])
        borrowed = sorted(s.partition("_")[0] for s in needed_by(unit) if self.sound[s] == solution_of(s))
        tries = [self._try(self.sound | {unit: file}) for file in files]
        best = on_ours = _best(tries, self.assignment.parts(unit))
        if self.own != self.sound and any("it raises" in v.details for v in best[1].values()):
            # It may call a helper that the student has added to an earlier step, and that ours lacks.
            best = _best([best, *(self._try(self.own | {unit: file}) for file in files)], [])
        self.own[unit] = best[0] or solution_of(unit)
        correct = all(verdict.status == CORRECT for verdict in best[1].values())
        self.sound[unit] = self.own[unit] if correct else solution_of(unit)
        if unit in self.assignment.points:
            note = f"on top of our solution to {', '.join(borrowed)}" if borrowed and best is on_ours else ""
            yield self._row(f"workshop/{unit}", label, unit, best, note)

    def _try(self, engine: dict[str, Path]) -> _Try:
        """The last of these steps."""
        unit, file = list(engine.items())[-1]
        tries = self._tries(file, partial(self.assignment.judge_step, engine), self.assignment.parts(unit))
        return _best(tries[::-1], [])  # if they tie, the whole file's verdicts are what the student sees too

    def _tries(self, file: Path, judge: Callable[..., Any], parts: list[str]) -> list[_Try]:
        """With only the definitions, and unless those are correct, with the whole of the student's code."""
        tries: list[_Try] = []
        for whole in (False, True):
            loaded = self.run(partial(judge, whole, None))
            if isinstance(loaded, Verdict):
                return [*tries, (file, dict.fromkeys(parts, unloaded(file, loaded)))]
            if loaded:
                tries.append((file, {part: self.run(partial(judge, whole, part)) for part in parts}))
            if all(verdict.status == CORRECT for verdict in tries[0][1].values()):
                break
        return tries

    def _row(
        self, name: str, label: str, unit: str, best: _Try, note: str = "", exercise: str | None = None
    ) -> dict[str, Any]:
        (file, verdicts), worth = best, self.assignment.points[unit]
        failed = {part: verdict for part, verdict in verdicts.items() if verdict.status != CORRECT}
        verdict = min(failed.values(), key=lambda v: v.status != WRONG, default=Verdict(CORRECT))
        notes, flags = [verdict.details * (verdict.status == NOT_DONE), *_load_faults(verdicts)[:1]], []
        if 0 < len(failed) < len(verdicts):
            notes.append(f"no points for {', '.join(failed)}")
        tried = any(v.status in (CORRECT, WRONG) for v in verdicts.values())
        if file and tried and file not in self.assignment.solutions[unit]:
            notes += [f"in {file.name}" * (len(self.files[unit]) > 1), note]
            found = self.run(partial(flags_of, file, unit, exercise))
            flags = found if isinstance(found, list) else []  # a file that cannot be parsed has none
        if file and unit == "hunt":  # a student might hand in a classmate's
            seeds = self.run(partial(_seeds_in, file))
            notes += seeds if isinstance(seeds, list) else []
        return {
            "name": name,
            "file": file and "/".join(file.parts[-1 if exercise else -2 :]),
            **verdict._asdict(),
            "note": "; ".join(filter(None, notes)),
            "points": {f"{label}/{part}": 0 if part in failed else worth[part] for part in verdicts},
            "flags": flags,
        }


def _load_faults(verdicts: Mapping[str, Verdict]) -> list[str]:
    return [v.details.partition("\n")[0] for v in verdicts.values() if v.details.startswith("loading ")]


def _seeds_in(hunt: Path) -> list[str]:
    return [f"seed {int(n)}" for n in re.findall(rb"Bug hunt (\d{1,30})", hunt.read_bytes())[:1]]


def _best(tries: list[_Try], parts: list[str]) -> _Try:
    def rank(tried: _Try) -> list[int]:
        return sorted(_BEST_FIRST.index(verdict.status) for verdict in tried[1].values())

    return min(tries, key=rank, default=(None, dict.fromkeys(parts, Verdict(MISSING))))

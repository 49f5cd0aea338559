"""A table whose columns are judged, and the data set that any split of its rows makes."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from minigrad.backend import Array, to_host
from minigrad.data.dataset import Dataset, Split
from minigrad.data.tables.columns import Column, Columns
from minigrad.data.tables.dates import CYCLES, calendar_forms
from minigrad.data.tables.judging import Read, gives_away
from minigrad.data.tables.splits import originals
from minigrad.data.tables.table import Table

CONSTANT = "is the same in all training rows"
NO_CYCLE = "holds dates that add no hour, day of the week or time of year"
_MOST_CATEGORIES = 100  # of one column; rarer ones get no input of their own


@dataclass(frozen=True, eq=False)
class Judged:
    """`decided` lacks the inputs, since the training rows decide which `candidates` become those."""

    table: Table
    decided: Columns
    answers: Array  # each row's number or class
    candidates: Mapping[str, Read]
    times: Array | None = None  # what orders the rows, if they are split by a column

    @cached_property
    def firsts(self) -> Array:
        """For each row, the first that it is a copy of."""
        return originals([self.answers, *(read.values for read in self.candidates.values())])

    def fit(self, rows: Array) -> Columns:
        """Only these rows count, so nothing of the others gets into training."""
        decided, inputs, left_out = self.decided, [], dict(self.decided.left_out)
        for name, read in self.candidates.items():
            values, used = read.values[rows], name in decided.used
            if read.dated and (cycles := self._cycles(name, rows, used)):
                inputs.append(Column(name, cycles=cycles))
            elif not read.dated and (used or len(np.unique(values)) > 1):
                inputs.append(fitted(name, values, read.texts, read.as_written))
            else:
                left_out[name] = NO_CYCLE if read.dated else CONSTANT
        if not inputs:
            reasons = "".join(f"; {name!r} {reason}" for name, reason in left_out.items())
            cause = f"has no column to learn {decided.target.name!r} from{reasons}"
            raise self.table.error(f"{cause}. --use keeps any column")
        return replace(decided, inputs=inputs, left_out=left_out)

    def _cycles(self, name: str, rows: Array, used: bool) -> dict[str, Column]:
        """Those that come round again, unless another column holds them. `used` takes all that vary."""
        rows = rows[~np.isnan(self.candidates[name].values[rows])]
        seconds, found = self.candidates[name].values[rows], {}
        others = [Read(read.values[rows], []) for read in self.candidates.values() if not read.dated]
        for title, cycle in CYCLES.items():
            places, forms = cycle.of(seconds), calendar_forms(title, seconds)
            if len(np.unique(places)) < 2:
                continue
            is_held = any(gives_away(other, Read(form, [title])) for other in others for form in forms)
            if used or (np.ptp(seconds) >= cycle.period and not is_held):
                label = f"{name}: {title}" if name else title
                own = Column(label, categories=cycle.categories)
                found[title] = own if cycle.categories else fitted(label, places)
        return found

    def part(self, columns: Columns, rows: Array) -> Rows:
        answers = self.answers[rows]
        targets = answers if columns.target.categories else columns.target.encode(answers)
        return Rows(columns.encode(columns.read(self.table, rows)), targets, self, rows)

    def dataset(self, like: Dataset, *parts: Array, columns: Columns | None = None) -> Dataset:
        """These rows for training, validation and test. The target keeps the scale that it has in `like`."""
        assert like.columns
        columns = columns or replace(self.fit(parts[0]), target=like.columns.target)
        train, validation, test = (self.part(columns, rows) for rows in parts)
        return replace(like, train=train, validation=validation, test=test, columns=columns)


@dataclass(frozen=True, eq=False, repr=False)
class Rows(Split):
    """A part of a table. It remembers its cells, so that any run can answer for it."""

    source: Judged
    numbers: Array  # of its rows there

    def each(self, change: Callable[[Array], Array]) -> Rows:
        return Rows(change(self.inputs), change(self.targets), self.source, change(self.numbers))

    def values(self, columns: Columns) -> Array:
        return columns.read(self.source.table, to_host(self.numbers))


def ranked(data: Dataset, splits: int = 0) -> Dataset:
    """A table's data set, with the ranks among its training rows as further inputs."""
    assert data.columns and isinstance(data.train, Rows)
    columns = data.columns.with_ranks(data.train.values(data.columns), to_host(data.train.targets), splits)
    parts = {
        name: replace(part, inputs=columns.encode(part.values(columns)))
        for name, part in data.parts().items()
        if isinstance(part, Rows)
    }
    return replace(data, **parts, columns=columns)  # type: ignore[arg-type]


def is_table(data: Dataset) -> bool:
    """Whether it is as `load_table` gave it, with its raw values."""
    return bool(data.columns) and all(isinstance(part, Rows) for part in data.parts().values())


def fitted(name: str, values: Array, texts: list[str] | None = None, as_written: bool = False) -> Column:
    if texts:
        common = sorted(index for index, _ in Counter(values.tolist()).most_common(_MOST_CATEGORIES))
        return Column(name, categories=[texts[index] for index in common], as_written=as_written)
    known = np.zeros(1) if np.isnan(values).all() else values[~np.isnan(values)]
    power = np.frexp(abs(known).max())[1]  # without it, squares could overflow
    mean, spread = (float(np.ldexp(f(np.ldexp(known, -power)), power)) for f in (np.mean, np.std))
    return Column(name, mean, spread or 1.0, low=float(known.min()), high=float(known.max()))

"""What training decided about a table's columns, and how that turns raw values into a network's inputs."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from minigrad.backend import Array
from minigrad.data.tables.dates import CYCLES
from minigrad.data.tables.numerals import EMPTY, fold
from minigrad.data.tables.ranking import Ranking
from minigrad.data.tables.sheet import ENCODING
from minigrad.data.tables.table import Table
from minigrad.data.tables.thresholds import thresholds

_MOST_NOTES = 10


@dataclass(frozen=True)
class Column:
    """A column of numbers has a mean and a spread, one of text `categories`, and one of dates `cycles`."""

    name: str
    mean: float = 0.0
    spread: float = 1.0
    categories: Sequence[str] = ()
    as_written: bool = False  # the user asked for categories
    low: float = 0.0  # the range in training
    high: float = 0.0
    cycles: Mapping[str, Column] = field(default_factory=dict)  # what repeats in its dates

    def values(self, table: Table, name: str) -> Array:
        """Each row's number, seconds or category. The index of one that training did not see is -1."""
        if self.categories:
            return self.indices(table.texts(name))
        return table.seconds(name) if self.cycles else table.numbers(name)

    def indices(self, texts: Sequence[str]) -> Array:
        exact = {category: i for i, category in enumerate(self.categories)}
        alike = Counter(map(_loosely, exact))
        loose = {_loosely(category): i for category, i in exact.items() if alike[_loosely(category)] == 1}
        index = {text: exact.get(text, loose.get(_loosely(text), -1)) for text in set(texts)}
        return np.array([index[text] for text in texts], np.int64)

    def encode(self, values: Array) -> Array:
        """float32 (rows, inputs): one-hot categories, or standardised numbers with 0 for an empty cell."""
        if self.categories:
            return (values[:, None] == np.arange(len(self.categories))).astype(np.float32)
        with np.errstate(over="ignore"):
            scaled = ((values[:, None] - self.mean) / self.spread).clip(-1e30, 1e30).astype(np.float32)
        return np.where(np.isnan(scaled), 0, scaled)


@dataclass(frozen=True)
class Columns:
    """A table's preprocessing. The target's `categories` are the classes, and a regression has none."""

    target: Column
    inputs: Sequence[Column]
    left_out: Mapping[str, str]  # each name with the reason
    decimal: str = ""  # the training file's mark, if it showed one
    separator: str = ""
    copies: int = 0  # rows that went to the same part as an equal one
    dates: str = ""  # the order of day, month and year, if the training file left that open
    encoding: str = ENCODING
    used: Sequence[str] = ()  # the columns that the user asked for
    split: str | None = None  # the column that ordered the rows
    test_file: str = ""  # the name of the table that held the test rows, if another did
    ranked_by_model: bool = False  # up to format 3, a run's first layer ranked the standardised inputs
    ranking: Ranking | None = field(default=None, compare=False)  # a run keeps it with its tensors

    @classmethod
    def from_dict(cls, values: Mapping[str, Any]) -> Columns:
        target, inputs = _column(values["target"]), list(map(_column, values["inputs"]))
        return cls(**{**values, "target": target, "inputs": inputs})

    def to_dict(self) -> dict[str, Any]:
        def plain(column: Column) -> dict[str, Any]:
            cycles = {name: plain(cycle) for name, cycle in column.cycles.items()}
            return {**vars(column), "categories": list(column.categories), "cycles": cycles}

        own = {name: getattr(self, name) for name in self.__annotations__ if name != "ranking"}
        columns = {"target": plain(self.target), "inputs": list(map(plain, self.inputs))}
        return own | columns | {"used": list(self.used)}

    @cached_property
    def features(self) -> list[Column]:
        """What the network sees: the input columns, with each date's cycles in its place."""
        return [feature for column in self.inputs for feature in column.cycles.values() or [column]]

    @property
    def ranks(self) -> range:
        """The places of the ranks among the inputs. The marks for empty cells follow them, and the steps."""
        start = sum(len(feature.categories) or 1 for feature in self.features)
        return range(start, start + len(self.ranking.ranked if self.ranking else ()))

    @property
    def marks(self) -> dict[int, int]:
        """For each rank whose column had empty cells, the place of the input that marks them."""
        ranked, gappy = (self.ranking.ranked, self.ranking.gappy) if self.ranking else ((), ())
        places = {column: place for place, column in enumerate(gappy, self.ranks.stop)}
        return {rank: places[column] for rank, column in enumerate(ranked) if column in places}

    @property
    def width(self) -> int:
        """How many inputs a row becomes."""
        return self.ranks.stop + (len(self.ranking.gappy) + len(self.ranking.stepped) if self.ranking else 0)

    def settle(
        self, table: Table, decimal: str | None = None, dates: str | None = None, with_target: bool = False
    ) -> None:
        """Decide how a new table writes numbers and dates. In doubt, it does as the training file did."""
        names = list(zip(self._names_in(table), self.inputs, strict=True))
        names += [(table.name(self.target.name), self.target)] if with_target else []
        numeric = [name for name, column in names if not (column.categories or column.cycles)]
        if not table.decimal:
            table.settle_decimal(numeric, decimal, self.decimal, self.separator)
        dated = [name for name, column in names if column.cycles]
        table.settle_order(dated, dates, table.order or self.dates)

    def read(self, table: Table, rows: Any = slice(None)) -> Array:
        """The raw values of these rows: float64 (rows, features), with NaN for an empty cell."""
        features = []
        for name, column in zip(self._names_in(table), self.inputs, strict=True):
            values = column.values(table, name)[rows]
            features += [CYCLES[cycle].of(values) for cycle in column.cycles] or [values]
        return np.array(features, float).T

    def _names_in(self, table: Table) -> list[str]:
        known = {self.target.name, *self.left_out, *(column.name for column in self.inputs)}
        return [table.name(column.name, known) for column in self.inputs]

    def with_ranks(self, training: Array, targets: Array, splits: int) -> Columns:
        """The same, with ranks among these raw values, and steps from a tree of up to so many `splits`."""
        means = np.array([np.nan if feature.categories else feature.mean for feature in self.features])
        ranking = Ranking.fit(training, means)
        if splits and len(ranked := ranking.ranked):
            numbers = np.nan_to_num(training[:, ranked], nan=-np.inf)  # an empty cell is below every step
            others = [c.encode(training[:, i]) for i, c in enumerate(self.features) if i not in ranked]
            found = thresholds(np.hstack([numbers, *others]), targets, splits)
            found = [(ranked[i], value) for i, value in found if i < len(ranked) and np.isfinite(value)]
            ranking = ranking.with_steps(training, found)
        return replace(self, ranking=ranking)

    def encode(self, values: Array) -> Array:
        """The network's inputs for raw values. With ranks, each number is also held within its range."""
        parts = []
        for column, own in zip(self.features, values.T, strict=True):
            is_held = self.ranking and not column.categories
            parts.append(column.encode(own.clip(column.low, column.high) if is_held else own))
        return np.hstack([*parts, self.ranking(values)] if self.ranking else parts)

    def doubts(self, table: Table, rows: Any = slice(None)) -> Iterator[str]:
        """What could make the answers for these rows worthless."""
        chosen, count, unnamed = np.zeros(len(table.lines), bool), 0, np.zeros(len(table.lines), bool)
        chosen[rows] = True
        for name, column in zip(self._names_in(table), self.inputs, strict=True):
            values = column.values(table, name)
            if column.categories:
                odd, why = values < 0, "a value that the run does not know, and ignores"
            else:
                odd, why = (values < column.low) | (values > column.high), "beyond its range in training"
            if not column.cycles and (odd := odd & chosen).any():
                if (count := count + 1) <= _MOST_NOTES:
                    yield f"in {odd.sum():,} of the rows, {column.name!r} is {why}: {table.where(odd, name)}"
                else:
                    unnamed |= odd
        if unnamed.any():
            yield f"in {unnamed.sum():,} of the rows, so is one of {count - _MOST_NOTES:,} more columns"

    def describe(self) -> str:
        """Which columns are used, and how."""
        classes = self.target.categories
        kind = f"{len(classes)} classes: {_some(classes)}" if classes else "a number, so errors are RMSE"
        numbers = [column.name for column in self.inputs if not (column.categories or column.cycles)]
        texts = [f"{c.name} ({len(c.categories)})" for c in self.inputs if c.categories]
        dates = [f"{c.name} ({', '.join(c.cycles)})" for c in self.inputs if c.cycles]
        left_out = [f"{name}, which {reason}" for name, reason in self.left_out.items()]
        lines = {
            "target": f"{self.target.name}, {kind}",
            "numbers": _some(numbers, 40),
            "text, one input for each category; empty is a category": _some(texts, 40),
            "dates, by what repeats in them": _some(dates, 40),
            "left out": _some(left_out, 40, "; "),
        }
        return "\n".join(f"  {title}: {text}" for title, text in lines.items() if text)


def _column(values: Mapping[str, Any]) -> Column:
    cycles = {name: _column(cycle) for name, cycle in values["cycles"].items()}
    return Column(**{**values, "cycles": cycles})


def _loosely(text: str) -> str:
    """Another program may write a category in another case, NA for nothing, or 1.0 for 01."""
    return "" if fold(text) in EMPTY else re.sub(r"^0*(\d+)([.,]0+)?$", r"\1", fold(text))


def _some(names: Sequence[str], most: int = 12, between: str = ", ") -> str:
    return between.join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")

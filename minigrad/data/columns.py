"""What training decided about a table's columns, and how that turns cells into a network's inputs."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from minigrad.backend import Array
from minigrad.data.readers.numerals import EMPTY, fold
from minigrad.data.readers.table import Table

FAR = 10  # standard deviations


@dataclass(frozen=True)
class Column:
    """Numbers become (x - mean)/spread, and 0 where a cell is empty. Text becomes one-hot `categories`."""

    name: str
    mean: float = 0.0
    spread: float = 1.0
    categories: Sequence[str] = ()
    as_written: bool = False  # the user asked for categories

    def values(self, table: Table) -> Array:
        """Each row's number, or the index of its category. That is -1 for one that training did not see."""
        return self.indices(table.texts(self.name)) if self.categories else table.numbers(self.name)

    def indices(self, texts: Sequence[str]) -> Array:
        exact = {category: i for i, category in enumerate(self.categories)}
        loose = {_loosely(category): i for category, i in exact.items()}
        index = {text: exact.get(text, loose.get(_loosely(text), -1)) for text in set(texts)}
        return np.array([index[text] for text in texts], np.int64)

    def encode(self, values: Array) -> Array:
        """float32 (rows, inputs). An unknown category is all zeros."""
        if self.categories:
            return (values[:, None] == np.arange(len(self.categories))).astype(np.float32)
        return np.nan_to_num((values[:, None] - self.mean) / self.spread).clip(-1e30, 1e30).astype(np.float32)


@dataclass(frozen=True)
class Columns:
    """A table's preprocessing. The target's `categories` are the classes, and a regression has none."""

    target: Column
    inputs: Sequence[Column]
    left_out: Mapping[str, str]  # each name with the reason
    decimal: str = ""  # the training file's mark, if it showed one
    separator: str = ""
    copies: int = 0  # rows that went to the same part as an equal one

    @classmethod
    def from_dict(cls, values: Mapping[str, Any]) -> Columns:
        target, inputs = Column(**values["target"]), [Column(**column) for column in values["inputs"]]
        values = {**values, "target": target, "inputs": inputs}
        if values.pop("decimal_commas", False):  # format 2
            values |= {"decimal": ",", "separator": ";"}
        return cls(**values)

    def apply(self, table: Table, decimal: str | None = None) -> tuple[Array, list[str]]:
        """The inputs for new rows, and what could make their answers worthless."""
        numeric = [column.name for column in self.inputs if not column.categories]
        table.settle_decimal(numeric, decimal, self.decimal, self.separator)
        values = [column.values(table) for column in self.inputs]
        return self.encode(values), [*table.notes, *self._doubts(table, values)]

    def encode(self, values: Sequence[Array]) -> Array:
        return np.hstack([column.encode(own) for column, own in zip(self.inputs, values, strict=True)])

    def places(self) -> list[slice]:
        """Where each column's inputs stand in an encoded row."""
        ends = accumulate(len(column.categories) or 1 for column in self.inputs)
        return [slice(*pair) for pair in pairwise([0, *ends])]

    def _doubts(self, table: Table, values: Sequence[Array]) -> Iterator[str]:
        for column, own in zip(self.inputs, values, strict=True):
            if column.categories:
                odd, why = own < 0, "a value that the run does not know, and ignores"
            else:
                odd, why = abs(own - column.mean) > FAR * column.spread, "a number far from those in training"
            if odd.any():
                first = table.where(odd, column.name)
                yield f"in {odd.sum():,} of the rows, {column.name!r} is {why}: {first}"

    def describe(self) -> str:
        """Which columns are used, and how."""
        classes = self.target.categories
        kind = f"{len(classes)} classes: {_some(classes)}" if classes else "a number, so errors are RMSE"
        numbers = [column.name for column in self.inputs if not column.categories]
        texts = [f"{c.name} ({len(c.categories)})" for c in self.inputs if c.categories]
        lines = {
            "target": f"{self.target.name}, {kind}",
            "numbers": _some(numbers, 40),
            "text, one input for each category; empty is a category": _some(texts, 40),
            "left out": "; ".join(f"{name}, which {reason}" for name, reason in self.left_out.items()),
        }
        return "\n".join(f"  {title}: {text}" for title, text in lines.items() if text)


def _loosely(text: str) -> str:
    """Another program may write a category in another case, NA for nothing, or 1.0 for 01."""
    return "" if fold(text) in EMPTY else re.sub(r"^0*(\d+)([.,]0+)?$", r"\1", fold(text))


def _some(names: Sequence[str], most: int = 12) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")

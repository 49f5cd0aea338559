"""How a table's columns become a network's inputs and targets, and its outputs become answers again."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from minigrad.backend import Array
from minigrad.data.readers.sheet import ROW_NUMBER, fold
from minigrad.data.readers.table import Table

_MOST_CATEGORIES = 100  # of one column; rarer ones get no input of their own
_DATE = re.compile(r"\d{4}[-/.]\d\d?[-/.]\d|\d\d?[-/.]\d\d?[-/.]\d\d")
_ID = re.compile(r".*([ _.-](?i:id)|[a-z]I[dD])")


@dataclass(frozen=True)
class Column:
    """Numbers become (x - mean)/spread, and 0 where a cell is empty. Text becomes one-hot `categories`."""

    name: str
    mean: float = 0.0
    spread: float = 1.0
    categories: Sequence[str] = ()

    @classmethod
    def of_numbers(cls, name: str, values: Array) -> Column:
        return cls(name, float(np.nanmean(values)), float(np.nanstd(values)) or 1.0)

    def encode(self, table: Table) -> Array:
        """(rows, inputs). A category that training did not see is all zeros."""
        if not self.categories:
            return np.nan_to_num((table.numbers(self.name) - self.mean) / self.spread)[:, None]
        return self.positions(table)[:, None] == np.arange(len(self.categories))

    def positions(self, table: Table) -> Array:
        known = {fold(category): i for i, category in enumerate(self.categories)}
        return np.array([known.get(fold(text), -1) for text in table.texts(self.name)])


@dataclass(frozen=True)
class Columns:
    """A table's preprocessing. The target's `categories` are the classes, and a regression has none."""

    target: Column
    inputs: Sequence[Column]
    left_out: Mapping[str, str]  # each name with the reason
    decimal_commas: bool = False  # a few rows to predict may not show whether 1.250 is over a thousand

    @classmethod
    def fit(cls, table: Table, target: Column, rows: Array) -> Columns:
        """Only these rows count, so nothing about the held-out ones gets into training."""
        names = [name for name in table.names if name and fold(name) != fold(target.name)]
        fitted = {name: _fit_input(table, name, rows) for name in names}
        left_out = {name: reason for name, reason in fitted.items() if isinstance(reason, str)}
        inputs = [column for column in fitted.values() if isinstance(column, Column)]
        if not inputs:
            reasons = "".join(f"; {name!r} {reason}" for name, reason in left_out.items())
            raise table.file.error(f"has no column to learn {target.name!r} from{reasons}")
        return cls(target, inputs, left_out, table.decimal_commas)

    @classmethod
    def from_dict(cls, values: Mapping[str, Any]) -> Columns:
        target, inputs = Column(**values["target"]), [Column(**column) for column in values["inputs"]]
        return cls(**{**values, "target": target, "inputs": inputs})

    def encode(self, table: Table) -> Array:
        return (
            np.hstack([column.encode(table) for column in self.inputs]).clip(-1e30, 1e30).astype(np.float32)
        )

    def describe(self) -> str:
        """Which columns are used, and how."""
        classes = self.target.categories
        kind = f"{len(classes)} classes: {_some(classes)}" if classes else "a number, so errors are RMSE"
        numbers = [column.name for column in self.inputs if not column.categories]
        texts = [f"{c.name} ({len(c.categories)})" for c in self.inputs if c.categories]
        lines = {
            "target": f"{self.target.name}, {kind}",
            "numbers, standardised; an empty cell is the mean": _some(numbers, 40),
            "text, one input for each category; empty is a category": _some(texts, 40),
            "left out": "; ".join(f"{name}, which {reason}" for name, reason in self.left_out.items()),
        }
        return "\n".join(f"  {title}: {text}" for title, text in lines.items() if text)


def _fit_input(table: Table, name: str, rows: Array) -> Column | str:
    """The column, or why it is left out."""
    numeric = table.holds_numbers(name)
    values = table.numbers(name)[rows] if numeric else np.array([fold(t) for t in table.texts(name)])[rows]
    counts = Counter((values[~np.isnan(values)] if numeric else values).tolist())
    if len(counts) < 2:
        return "is the same in all training rows"
    if len(counts) == len(rows) and (ROW_NUMBER.fullmatch(name) or _ID.fullmatch(name)):
        return "names the rows"
    if numeric:
        return Column.of_numbers(name, values)
    if all(_DATE.match(text) for text in counts if text):
        return "holds dates"
    if len(counts) > max(len(rows) / 2, 10):
        return "has another text in most rows"
    return Column(name, categories=sorted(text for text, _ in counts.most_common(_MOST_CATEGORIES)))


def _some(names: Sequence[str], most: int = 12) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")

"""How a model's answer changes with each column of a table: all that a picture of that needs.

A column's *mean effect* at a value is how far the answer moves, on average over some rows, when their cell is
set to that value (Friedman's partial dependence). For an additive model, that is the column's own curve.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from minigrad import nn
from minigrad.backend import Array, to_host
from minigrad.data.columns import Column, Columns
from minigrad.data.dataset import Dataset
from minigrad.train.evaluation import outputs_of, probabilities

_MOST_PANELS, _POINTS, _BINS = 60, 49, 24
_ADDITIVE = nn.Sequential, nn.ColumnCurves, nn.columns.Polyline, nn.Flatten, nn.Dropout, nn.Linear


@dataclass(frozen=True)
class Panel:
    column: str
    importance: float  # how far the answers move when the column is shuffled: their RMS change, over √2
    values: list[Any]  # numbers in the column's units, or its categories
    effects: list[list[float]]  # (values, answers)
    empty: list[float] | None  # the effect of an empty cell, if this column of numbers had any
    counts: list[int]  # a histogram of the training rows: those in each category, or nearest to each place
    places: list[float]
    log: bool = False  # the places are even on a logarithmic axis


@dataclass(frozen=True)
class Effects:
    additive: bool  # then the answers are the baseline plus an effect from each panel
    target: str
    classes: list[str]  # one for each answer. Of two classes, only the second has one
    baseline: list[float]  # the mean answers
    shape: list[int]  # the table's training rows and its columns
    panels: list[Panel]  # the most important first

    @classmethod
    def from_dict(cls, values: Mapping[str, Any]) -> "Effects":
        return cls(**{**values, "panels": [Panel(**panel) for panel in values["panels"]]})


def effects_of(model: nn.Module, data: Dataset) -> Effects:
    """For classes, the answers are probabilities in percent, or an additive model's scores before softmax."""
    rows = to_host(data.train.inputs)
    columns = data.columns or Columns(Column("y"), [Column(f"x{i}") for i in range(rows.shape[1])], {})
    additive, two = all(type(layer) in _ADDITIVE for layer in model.modules()), len(data.classes) == 2

    def answers(inputs: Array) -> Array:
        if data.classes and not additive:
            return 100 * probabilities(model, inputs)[:, two:].astype(float)
        outputs = outputs_of(model, inputs).astype(float)
        if not data.classes:
            return columns.target.mean + columns.target.spread * outputs
        return np.diff(outputs) if two else outputs - outputs.mean(1, keepdims=True)

    # The work is columns x points x rows, so a wide table takes fewer rows.
    some = np.random.default_rng(0).permutation(len(rows))[: max(4000 // len(columns.inputs), 32)]
    some, places = rows[some], columns.places()
    before = answers(some)
    moves = [answers(_with(some, place, np.roll(some[:, place], 1, 0))) - before for place in places]
    importance = np.sqrt(np.square(moves).mean((1, 2)) / 2)

    def panel(i: int) -> Panel:
        def effect(cell: Array) -> list[float]:
            return (answers(_with(some, places[i], cell)) - before).mean(0).tolist()

        return _panel(columns.inputs[i], rows[:, places[i]], float(importance[i]), effect)

    panels = [panel(i) for i in np.argsort(-importance, kind="stable")[:_MOST_PANELS]]
    classes, shape = list(data.classes[two:]), [len(rows), len(places)]
    return Effects(additive, columns.target.name, classes, before.mean(0).tolist(), shape, panels)


def _with(rows: Array, place: slice, cells: Array) -> Array:
    changed = rows.copy()
    changed[:, place] = cells
    return changed


def _panel(column: Column, cells: Array, importance: float, effect: Callable[[Array], list[float]]) -> Panel:
    if column.categories:
        effects, counts = [effect(cell) for cell in np.eye(cells.shape[1])], cells.sum(0).astype(int)
        return Panel(column.name, importance, list(column.categories), effects, None, counts.tolist(), [])
    filled = cells[cells != 0] if column.mean and cells.any() else cells  # if standardised, 0 is empty
    points = np.unique(filled)
    if len(points) > _POINTS:  # a few far values would squeeze all the others into a corner
        points = np.unique(
            np.quantile(filled, np.linspace(0, 1, _POINTS).clip(0.005, 0.995), method="nearest")
        )
    values, numbers = (column.mean + column.spread * a.astype(float) for a in (points, filled))
    (low, high), usual = values[[0, -1]], np.median(numbers)
    log = bool(high - low > 20 * (usual - low) > 0 and low > 1e-6 * column.spread)
    places = values if len(values) <= _BINS else (np.geomspace if log else np.linspace)(low, high, _BINS)
    counts = np.histogram(numbers, [low, *(places[1:] + places[:-1]) / 2, high])[0].tolist()
    empty = effect(np.zeros(1)) if len(filled) < len(cells) else None
    effects = list(map(effect, points))
    return Panel(column.name, importance, values.tolist(), effects, empty, counts, places.tolist(), log)

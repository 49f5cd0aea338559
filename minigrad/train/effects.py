"""How a model's answer changes with each column of a table: all that a picture of that needs.

A column's *mean effect* at a value is how far the answer moves, on average over some rows, when their cell is
set to that value (Friedman's partial dependence). For an additive model, that is the column's own curve.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from minigrad import functional as F
from minigrad import nn
from minigrad.backend import Array, to_host
from minigrad.core.tensor import Tensor, tensor
from minigrad.data.dataset import Dataset
from minigrad.data.tables.columns import Column, Columns
from minigrad.data.tables.fitting import Rows
from minigrad.nn.columns import Polyline, RankCurves
from minigrad.train.answers import outputs_of
from minigrad.train.recipes.committee import Committee, Linears, OwnCurves, Waves

MOST_CLASSES, MOST_CATEGORIES = 6, 20  # that a picture can show
_MOST_PANELS, _MOST_BARS, _POINTS, _BINS = 24, 30, 49, 24
_MATTERS = 0.05  # of the largest importance
_GROUPS = 64
_ADDITIVE = {nn.Sequential, nn.ColumnCurves, RankCurves, Polyline, nn.Flatten, nn.Dropout, nn.Linear}
_ADDITIVE |= {Committee, OwnCurves, Waves, Linears}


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
    spread: list[list[float]] | None = None  # of the effects: their standard deviation in a committee


@dataclass(frozen=True)
class Effects:
    additive: bool  # then the answers are the baseline plus an effect from each panel
    target: str
    classes: list[str]  # one for each answer. Of two classes, only the second has one
    baseline: list[float]  # the mean answers
    shape: list[int]  # the table's training rows and its columns
    panels: list[Panel]  # of the columns that matter, the most important first
    importance: dict[str, float]  # of those, and of the next ones
    more_classes: int = 0  # which are rarer, and left out

    @classmethod
    def from_dict(cls, values: Mapping[str, Any]) -> "Effects":
        return cls(**{**values, "panels": [Panel(**panel) for panel in values["panels"]]})


class _Members(nn.Module):
    """Gives (N, members, outputs). Any model but a committee is its own only member."""

    def __init__(self, model: nn.Module) -> None:
        self.model = model

    def forward(self, x: Tensor) -> Tensor:
        if isinstance(self.model, Committee):
            return self.model.each(x).swapaxes(0, 1)
        return self.model(x).reshape(len(x), 1, -1)


def effects_of(model: nn.Module, data: Dataset) -> Effects:
    """For classes, the answers are probabilities in percent, or an additive model's scores before softmax."""
    if data.columns and isinstance(data.train, Rows):
        columns, rows = data.columns, data.train.values(data.columns)
    else:
        rows = to_host(data.train.inputs).astype(float)
        columns = Columns(Column("y"), [Column(f"x{i}") for i in range(rows.shape[1])], {})
    additive, two = all(type(layer) in _ADDITIVE for layer in model.modules()), len(data.classes) == 2
    counts = np.bincount(to_host(data.train.targets)) if data.classes else np.ones(1)
    drawn = np.array([1]) if two else np.sort(np.argsort(-counts, kind="stable")[:MOST_CLASSES])

    def answers(variants: Array) -> Array:
        """(variants, rows, features) -> (variants, rows, members, answers)"""
        result = outputs_of(_Members(model), columns.encode(variants.reshape(-1, rows.shape[1])))
        if not data.classes:
            result = columns.target.mean + columns.target.spread * result.astype(float)
        elif additive:
            result = result - (result[..., :1] if two else result.mean(-1, keepdims=True))
        else:
            result = 100 * F.softmax(tensor(result), -1).numpy()
        return result.reshape(*variants.shape[:2], *result.shape[1:])

    # Each variant costs as much as its rows have inputs and answers, so a wide table takes fewer rows.
    count = max(8000 // (columns.width + len(data.classes)), 16)
    some = rows[np.random.default_rng(0).permutation(len(rows))[: min(count, 500)]]
    before = answers(some[None])[0]
    importance = _importance(lambda variants: (answers(variants) - before).mean(2), some)

    def panel(i: int) -> Panel:
        def effects(values: Array) -> Array:
            variants = np.where(np.arange(rows.shape[1]) == i, values[:, None, None], some)
            return (answers(variants) - before)[..., drawn].mean(1, float)

        return _panel(columns.features[i], rows[:, i], importance[i], effects)

    is_whole = additive and rows.shape[1] <= _MOST_PANELS  # then the panels are the model
    cycles = [cycle for column in columns.inputs for cycle in column.cycles.values()]
    sizes = list(importance.values())
    # Among many columns, the last bar shows what chance gives. Four panels stay, in case all columns matter.
    chance = min(3 * sizes[_MOST_BARS - 1], sizes[3]) if len(sizes) >= _MOST_BARS else 0
    least = max(_MATTERS * sizes[0], chance)
    shown = [i for i in importance if is_whole or importance[i] >= least or columns.features[i] in cycles]
    classes = [data.classes[i] for i in drawn] if data.classes else []
    return Effects(
        additive,
        columns.target.name,
        classes,
        before[..., drawn].mean((0, 1), float).tolist(),
        list(rows.shape),
        list(map(panel, shown[:_MOST_PANELS])),
        {columns.features[i].name: importance[i] for i in list(importance)[:_MOST_BARS]},
        max(len(data.classes) - MOST_CLASSES, 0),
    )


def _importance(moves: Callable[[Array], Array], rows: Array) -> dict[int, float]:
    """The most important columns' places and importances, in that order.

    A wide table's columns are shuffled in groups, and the quarter that moves most is grouped anew.
    """
    left, shuffled = np.arange(rows.shape[1]), np.roll(rows, 1, 0)
    while True:
        groups = np.array_split(left, min(len(left), _GROUPS))
        members = np.array([np.isin(np.arange(rows.shape[1]), group) for group in groups])
        moved = moves(np.where(members[:, None], shuffled, rows)).astype(float)
        sizes = np.hypot.reduce(moved.reshape(len(groups), -1), 1) / (2 * moved[0].size) ** 0.5
        order = np.argsort(-sizes, kind="stable")
        if len(groups) == len(left):
            return {int(left[i]): float(sizes[i]) for i in order}
        left = np.concatenate([groups[i] for i in order])[: max(len(left) // 4, _GROUPS)]


def _panel(column: Column, cells: Array, importance: float, effects: Callable[[Array], Array]) -> Panel:
    """`effects` of some values are (values, members, answers)."""

    def curve(values: Array) -> dict[str, Any]:
        each = effects(values)
        spread = _deviation(each).tolist() if each.shape[1] > 1 else None
        return {"effects": each.mean(1).tolist(), "spread": spread}

    filled, panel = cells[~np.isnan(cells)], partial(Panel, column.name, importance)
    if column.categories:
        counts = np.bincount(filled[filled >= 0].astype(int), minlength=len(column.categories))
        kept = np.sort(np.argsort(-counts, kind="stable")[:MOST_CATEGORIES])
        names = [column.categories[i] for i in kept]
        return panel(names, **curve(kept), empty=None, counts=counts[kept].tolist(), places=[])
    values = np.unique(filled if len(filled) else [column.mean])
    if len(values) > _POINTS:  # a few far values would squeeze all the others into a corner
        levels = np.linspace(0, 1, _POINTS).clip(0.005, 0.995)
        values = np.unique(np.quantile(filled, levels, method="nearest"))
    (low, high), usual = values[[0, -1]], np.median(filled if len(filled) else values)
    log = bool((high - low) / 20 > usual - low > 0 and low > 0)
    places = values if len(values) <= _BINS else (np.geomspace if log else np.linspace)(low, high, _BINS)
    counts = np.histogram(filled, [low, *places[1:] / 2 + places[:-1] / 2, high])[0].tolist()
    empty = curve(np.full(1, np.nan))["effects"][0] if len(filled) < len(cells) else None
    return panel(
        values.tolist(), **curve(values), empty=empty, counts=counts, places=places.tolist(), log=log
    )


def _deviation(each: Array) -> Array:
    """The members' standard deviation, with no square that could overflow."""
    return np.hypot.reduce(each - each.mean(1, keepdims=True), 1) / (each.shape[1] - 1) ** 0.5

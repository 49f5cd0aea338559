"""A table's way from raw values to a network's inputs, in PyTorch."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from minigrad.data.tables.columns import Columns
from minigrad.data.tables.dates import CYCLES
from minigrad.data.tables.ranking import MARK, STEP
from minigrad.guards.arguments import UsageError
from minigrad.train.run_folders.trained import TrainedModel

_AGREEMENT = 5e-5  # of the target's spread


class Rows(torch.nn.Module):
    """`Columns.encode` for raw values (N, columns). A category is its index, and a date its seconds."""

    def __init__(self, columns: Columns, needs_digits: bool) -> None:
        super().__init__()
        self.count, self.needs_digits = len(columns.inputs), needs_digits
        ranking, features = columns.ranking, columns.features
        # For each feature: its column, and its cycle if that holds dates.
        cycles = [(i, CYCLES.get(name)) for i, c in enumerate(columns.inputs) for name in c.cycles or [""]]
        self.has_dates = any(cycle for _, cycle in cycles)
        self._keep(source=[i for i, _ in cycles], is_cycle=[bool(cycle) for _, cycle in cycles])
        period, unit, shift = np.array([cycle[:3] if cycle else (1, 1, 0) for _, cycle in cycles], float).T
        self._keep(period=period, unit=unit, shift=shift, is_named=[bool(c.categories) for c in features])
        # For each standardised or one-hot input. A category stands for its index, with no spread.
        inputs: list[Any] = []
        for i, c in enumerate(features):
            number = i, c.mean, c.spread, *((c.low, c.high) if ranking else (-np.inf, np.inf))
            inputs += [(i, index, 0, -np.inf, np.inf) for index in range(len(c.categories))] or [number]
        feature, mean, spread, low, high = np.array(inputs, float).T
        self._keep(feature=feature.astype(np.int64), mean=mean, spread=spread, low=low, high=high)
        empty = [c.indices([""])[0] if c.categories else np.nan for c in features]
        self._keep(empty=columns.encode(np.array([empty], float))[:, : len(inputs)])
        self.has_ranks, self.has_marks = bool(columns.ranks), bool(ranking and len(ranking.gappy))
        self.has_steps = bool(ranking and len(ranking.stepped))
        if ranking:
            widths, rises = np.diff(ranking.knots), np.diff(ranking.levels)
            self._keep(ranked=ranking.ranked, gappy=ranking.gappy, first=ranking.levels[:, :1].T)
            self._keep(starts=ranking.knots[:, :-1], widths=widths + (widths == 0), rises=rises)
            self._keep(
                blanks=ranking.blanks, shares=ranking.shares, stepped=ranking.stepped, steps=ranking.steps
            )

    def _keep(self, **arrays: Any) -> None:
        for name, values in arrays.items():
            self.register_buffer(name, torch.tensor(np.array(values)))

    def forward(self: Any, rows: Tensor) -> Tensor:
        if rows.shape[1:] != (self.count,):
            raise UsageError(f"the run takes rows of {self.count} columns, not {tuple(rows.shape)}")
        if self.needs_digits and rows.dtype == torch.float32:
            raise UsageError("the run has a column that needs more digits than float32 has; pass float64")
        values = rows.double()[:, self.source]
        if self.has_dates:
            seconds = values + self.shift
            places = (seconds - (seconds / self.period).floor() * self.period) / self.unit
            values = torch.where(self.is_cycle, torch.where(self.is_named, places.floor(), places), values)
        cells, named = values[:, self.feature], self.spread == 0
        centred = cells.maximum(self.low).minimum(self.high) - self.mean
        numbers = (centred / (self.spread + named)).clamp(-1e30, 1e30).float()
        parts = [torch.where(cells.isnan(), self.empty, torch.where(named, (numbers == 0).float(), numbers))]
        if self.has_ranks:
            cells = values[:, self.ranked]
            passed = ((cells[..., None] - self.starts) / self.widths).clamp(0, 1)  # the share of each piece
            ranks = self.first + (passed * self.rises).sum(-1)
            parts.append(torch.where(cells.isnan(), self.blanks, ranks).float())
        if self.has_marks:
            parts.append(MARK * (values[:, self.gappy].isnan().float() - self.shares.float()))
        if self.has_steps:
            parts.append(STEP * ((values[:, self.stepped] > self.steps[0]).float() - self.steps[1].float()))
        return torch.cat(parts, 1)


def needs_digits(trained: TrainedModel, columns: Columns) -> bool:
    """Whether float32 would change the answers. The knots are values from training, so they can show that."""
    if any(c.cycles or abs(c.mean) > 1e4 * c.spread or not 1e-30 < c.spread < 1e30 for c in columns.inputs):
        return True
    if not (columns.ranking and columns.ranks):
        return False
    rows, rng = np.tile([float(c.low) for c in columns.features], (1000, 1)), np.random.default_rng(0)
    for place, knots in zip(columns.ranking.ranked, columns.ranking.knots, strict=True):
        rows[:, place] = rng.choice(np.unique(knots), len(rows))
    change = trained.answers(rows) - trained.answers(rows.astype(np.float32).astype(float))
    return bool(abs(change).max() > _AGREEMENT * columns.target.spread)

"""What a run measured, and its form in `metrics.json`."""

from __future__ import annotations

import hashlib
import json
import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from minigrad.data.tables.columns import Columns
from minigrad.guards.arguments import UsageError
from minigrad.storage import upgrades
from minigrad.storage.files import FORMAT_VERSION, check_version, read_bytes
from minigrad.train.effects import Effects
from minigrad.train.history import Epoch, History
from minigrad.train.recipes.recipe import Recipe, recipe_from_dict


@dataclass(frozen=True)
class DataFacts:
    name: str
    sha256: str
    shape: Sequence[int]
    classes: Sequence[str]
    examples: dict[str, int]
    columns: Columns | None = None  # for a table

    @classmethod
    def from_dict(cls, values: dict[str, Any]) -> DataFacts:
        columns = Columns.from_dict(values["columns"]) if "columns" in values else None
        return cls(**{**values, "columns": columns})

    def to_dict(self) -> dict[str, Any]:
        own = {name: value for name, value in vars(self).items() if name != "columns"}
        return own | ({"columns": self.columns.to_dict()} if self.columns else {})

    @property
    def outputs(self) -> int:
        return len(self.classes) or 1  # a regression has no classes

    def error(self, loss: float | None, mistakes: float | None) -> float | None:
        """The percentage of mistakes. For a regression, the RMSE in the target's units."""
        if self.classes or self.columns is None or loss is None:
            return mistakes
        return self.columns.target.spread * math.sqrt(loss)


@dataclass
class Metrics:
    recipe: Recipe
    data: DataFacts
    threads: int
    environment: dict[str, str]
    stages: list[History] = field(default_factory=list)
    finished: bool = False
    effects: Effects | None = None  # of a table's columns, once the run has finished
    by_class: dict[str, Any] = field(default_factory=dict, compare=False)  # the log loss and the recalls
    mark: str = field(default="", compare=False)  # which all files of this run carry
    all_rows: Metrics | None = None  # of a table's second training, with rows that the first held out

    @property
    def kept(self) -> Metrics:
        """Those of the model that the run keeps."""
        return self.all_rows or self

    def to_dict(self) -> dict[str, Any]:
        epochs = [{"stage": n, **vars(e)} for n, stage in enumerate(self.stages, 1) for e in stage.epochs]
        chosen = self.stages[-1].best
        again = self.all_rows.to_dict() if self.all_rows else {}
        test_errors = [self.data.error(epoch["test_loss"], epoch["test_error"]) for epoch in epochs]
        test_error = self.data.error(chosen.test_loss, chosen.test_error)
        if again.get("test_error") is not None:  # the model that is kept was tested too
            test_error, test_errors = again["test_error"], [*test_errors, again["lowest_test_error"]]
        stages = [
            {
                "stage": n,
                "epochs": len(stage),
                "best_epoch": stage.kept,
                "lowest_epoch": stage.lowest,
                "entering": asdict(stage.entering),
            }
            for n, stage in enumerate(self.stages, 1)
        ]
        return {
            "format_version": FORMAT_VERSION,
            **({"run": self.mark} if self.mark else {}),
            "finished": self.finished,
            "test_error": test_error,
            "lowest_test_error": min((error for error in test_errors if error is not None), default=None),
            "validation_error": self.data.error(chosen.validation_loss, chosen.validation_error),
            **self.by_class,
            "seconds": sum(e.seconds for stage in self.stages for e in (stage.entering, *stage.epochs)),
            "seed": self.recipe.seed,
            "threads": self.threads,
            "environment": self.environment,
            "data": self.data.to_dict(),
            "recipe": self.recipe.to_dict(),
            "stages": stages,
            "history": epochs,
            **({"all_rows": again} if again else {}),
            **({"effects": asdict(self.effects)} if self.effects else {}),
        }

    def to_json(self) -> str:
        """Until the run has finished it is one line, which is ten times quicker to write."""
        return json.dumps(self.to_dict(), indent=2 if self.finished else None, allow_nan=False) + "\n"


def mark_of(recipe: Recipe, data: DataFacts) -> str:
    """A hash of what a run's weights mean. It is no random number, so the same run gives the same bytes."""
    columns = (data.columns.target, *data.columns.features) if data.columns else ()
    scales = [(column.name, column.mean, column.spread, list(column.categories)) for column in columns]
    return hashlib.sha256(repr((recipe, data.sha256, data.classes, scales)).encode()).hexdigest()[:16]


def read_metrics(path: Path) -> Metrics:
    return parse_metrics(read_bytes(path), path)


def parse_metrics(text: str | bytes, source: Any) -> Metrics:
    try:
        values = json.loads(text)
        version = values["format_version"]
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise UsageError(f"{source}: is damaged, or does not hold a run's metrics ({_why(error)})") from error
    check_version(source, version)
    try:
        metrics = _metrics(values)
        metrics.to_dict()  # fails on a run without a stage
    except (LookupError, TypeError, AttributeError, ValueError, OverflowError) as error:
        raise UsageError(f"{source}: is damaged ({_why(error)})") from error
    return metrics


def _metrics(values: dict[str, Any]) -> Metrics:
    upgrades.metrics(values)
    stages = [_history(stage) for stage in values["stages"]]
    for epoch in values["history"]:
        stages[epoch["stage"] - 1].epochs.append(_epoch(epoch))
    recipe, data = recipe_from_dict(values["recipe"], "recipe"), DataFacts.from_dict(values["data"])
    if len(data.shape) != (1 if data.columns else 3) or any(type(n) is not int or n < 1 for n in data.shape):
        raise UsageError("data.shape must be three whole numbers, or one for a table")
    if not isinstance(data.classes, list) or not isinstance(data.sha256, str):
        raise UsageError("data.classes must be a list, and data.sha256 text")
    if values["finished"] and not all(stages):
        raise UsageError("a stage of a finished run has no epoch")
    metrics = Metrics(recipe, data, int(values["threads"]), values["environment"], stages, values["finished"])
    metrics.effects = Effects.from_dict(values["effects"]) if "effects" in values else None
    metrics.by_class = {key: values[key] for key in ("log_loss", "recall") if key in values}
    metrics.mark = str(values.get("run", ""))
    metrics.all_rows = _metrics(values["all_rows"]) if "all_rows" in values else None
    return metrics


def _history(stage: dict[str, Any]) -> History:
    kept, lowest = stage["best_epoch"], stage["lowest_epoch"]
    if not all(type(number) is int and number >= 0 for number in (kept, lowest)):
        raise UsageError("best_epoch and lowest_epoch must be whole numbers")
    return History(_epoch(stage["entering"]), kept=kept, lowest=lowest)


def _epoch(values: dict[str, Any]) -> Epoch:
    for name, kind in Epoch.__annotations__.items():
        value = values[name]
        is_number = type(value) in (int, float) and math.isfinite(value)
        if not is_number and not (value is None and "None" in kind):
            raise UsageError(f"{name} must be a number")
    return Epoch(**{name: values[name] for name in Epoch.__annotations__})


def _why(error: Exception) -> str:
    """Never the error's `repr`, which may hold the whole file."""
    return f"it lacks {error}" if isinstance(error, KeyError) else str(error)

"""A finished run, ready to use."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from minigrad import nn
from minigrad.backend import Array, to_host
from minigrad.data.dataset import Split
from minigrad.data.preprocess import Preprocessor
from minigrad.data.tables.columns import Columns
from minigrad.data.tables.fitting import Rows
from minigrad.data.tables.table import Table
from minigrad.guards.arguments import UsageError
from minigrad.storage.files import write_atomically
from minigrad.storage.tensor_files import load_tensors, packed
from minigrad.train.answers import outputs_of, probabilities
from minigrad.train.recipes.build import restore_model
from minigrad.train.recipes.recipe import Recipe
from minigrad.train.run_folders.folder import RunFolder
from minigrad.train.run_folders.metrics import Metrics
from minigrad.train.weights import read_weights

_FAR = 10  # standard deviations, which no standardised table reaches in every row


@dataclass(frozen=True, eq=False)
class TrainedModel:
    """`model` is in eval mode, and takes what `preprocess` makes of images."""

    model: nn.Sequential
    preprocess: Preprocessor
    classes: Sequence[str]
    recipe: Recipe
    metrics: dict[str, Any]
    columns: Columns | None = None  # for a run on a table

    def predict(self, images: Any) -> Array:
        """The probability of each class, (N, classes), for (N, C, H, W) images as `data.load` gives them.

        A run on a table takes raw values, as its CSV has them: a dict of columns, a DataFrame, or rows in
        the order of `columns.inputs`. A regression returns (N,) answers, in the target's units.
        A part of a data set, such as `data.test`, will do as well.
        """
        if self.columns:
            table, rows = _cells_of(images, self.columns)
            self.columns.settle(table)
            for note in self.columns.doubts(table, rows):
                warnings.warn(f"predict: {note}", stacklevel=2)
            return self.answers(self.columns.read(table, rows))
        images = to_host(images.inputs if isinstance(images, Split) else images)
        from_bytes = self.preprocess.offset.min() > 2
        if from_bytes and images.dtype.kind == "f" and 0 < images.max(initial=0) <= 1:
            raise UsageError("predict: these pixels end at 1, but the run's went up to 255; multiply by 255")
        return self.answers(images)

    def answers(self, values: Array) -> Array:
        """As `predict`, for images or for the raw values that `columns.read` gives."""
        with np.errstate(all="ignore"):  # the error below says it once
            inputs = self.columns.encode(values) if self.columns else self.preprocess(values)
            if self.columns and not self.classes:
                target = self.columns.target
                result = target.mean + target.spread * outputs_of(self.model, inputs)[:, 0].astype(np.float64)
            else:
                result = probabilities(self.model, inputs)
        if np.isnan(result).any():
            raise UsageError("the prediction is NaN; the weights or the preprocessing may be damaged")
        return result


def _cells_of(given: Any, columns: Columns) -> tuple[Table, Any]:
    """A table, and those of its rows that are meant. Standardised inputs cannot tell their raw values."""
    if isinstance(given, Rows):
        return given.source.table, to_host(given.numbers)
    if isinstance(given, (str, Path)):
        raise UsageError("predict: takes values; for a file, call mg.experiments.predict_table(run, path)")
    is_standardised = isinstance(given, Split)
    if getattr(given, "dtype", None) == np.float32 and given.ndim == 2:  # as `load_table` gives them
        rows = to_host(given)
        is_standardised = rows.shape[1] != len(columns.inputs) or not (abs(rows) > _FAR).any(1).all()
    if is_standardised:
        raise UsageError(
            "predict: these rows may be standardised by load_table. Pass such rows as their part, as in "
            "predict(data.test), and raw values as rows.tolist() or as a dict of columns"
        )
    return Table.of("predict", given, [column.name for column in columns.inputs]), slice(None)


def load_run(path: str | Path, device: str = "cpu") -> TrainedModel:
    """The model in a run folder, with its preprocessing and class names."""
    folder = RunFolder(path)
    metrics = folder.load_metrics()
    if not metrics.finished:
        raise UsageError(f"{path}: this run has not finished; repeat its `minigrad train` with --resume")
    folder.check_together(metrics, folder.preprocessing)
    trained = _trained(folder, metrics, device)
    folder.check_together(metrics, folder.model)  # last, since a model that cannot be adopted has said why
    return trained


def adopt_model(path: str | Path) -> None:
    """Declare that the model in a run folder belongs there, as after you have trained it further.

    For a table, train on `load_table(path, target, stored=run.columns)`, which gives the run's own inputs.
    """
    folder = RunFolder(path)
    metrics = folder.load_metrics()
    _trained(folder, metrics, "cpu")  # it must fit the run's network
    tensors, metadata = load_tensors(folder.model)
    metadata = {"layers": "{}", "starts": "{}", **metadata, "run": metrics.mark}  # as `save_weights` has them
    write_atomically(folder.model.resolve(), packed(tensors, **metadata))


def _trained(folder: RunFolder, metrics: Metrics, device: str) -> TrainedModel:
    state, _ = read_weights(folder.model)
    for name, array in state.items():
        if not np.isfinite(array).all():
            raise UsageError(f"{folder.model}: '{name}' holds NaN or infinity, so the model cannot predict")
    recipe, data, (preprocess, ranking) = metrics.recipe, metrics.kept.data, folder.load_preprocessing()
    columns = replace(data.columns, ranking=ranking) if data.columns else None
    try:
        model = restore_model(recipe, data.shape, data.outputs, len(metrics.kept.stages), state, columns)
    except ValueError as error:
        raise UsageError(f"{folder.model}: {error}") from error
    model.to(device).eval()
    return TrainedModel(model, preprocess, data.classes, recipe, metrics.to_dict(), columns)

"""A finished run, ready to use."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from minigrad import nn
from minigrad.backend import Array, to_host
from minigrad.data.columns import FAR, Columns
from minigrad.data.dataset import Split
from minigrad.data.preprocess import Preprocessor
from minigrad.data.readers.table import Table
from minigrad.train.evaluation import outputs_of, probabilities
from minigrad.train.recipes.build import restore_model
from minigrad.train.recipes.recipe import Recipe
from minigrad.train.run_folders.folder import RunFolder
from minigrad.train.weights import read_weights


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
        if isinstance(images, Split):
            return self.answers(to_host(images.inputs))
        if self.columns and not self._are_encoded(images, self.columns):
            names, numeric = zip(*((c.name, not c.categories) for c in self.columns.inputs), strict=True)
            inputs, notes = self.columns.apply(Table.of(images, names, numeric))
            for note in notes:
                warnings.warn(f"predict: {note}", stacklevel=2)
            return self.answers(inputs)
        images = to_host(images)
        from_bytes = self.preprocess.offset.min() > 2
        if from_bytes and images.dtype.kind == "f" and 0 < images.max(initial=0) <= 1:
            raise ValueError("predict: these pixels end at 1, but the run's went up to 255; multiply by 255")
        return self.answers(images)

    def _are_encoded(self, rows: Any, columns: Columns) -> bool:
        """`load_table` gives standardised rows in float32. Raw rows may have that type and shape too."""
        if getattr(rows, "dtype", None) != np.float32 or rows.shape[1:] != self.preprocess.offset.shape:
            return False
        if rows.shape[1] != len(columns.inputs):
            return True
        rows = to_host(rows)
        if (abs(rows) > FAR).any(1).all() and abs(columns.encode(rows.T)).max(initial=0) <= FAR:
            return False
        raise ValueError(
            "predict: these float32 rows may be raw values, or standardised by load_table. Pass raw ones as "
            "rows.tolist() or as a dict of columns, and the others as a part, as in predict(data.test)"
        )

    def answers(self, inputs: Array) -> Array:
        """As `predict`, for images or for a table's rows that are encoded already."""
        with np.errstate(all="ignore"):  # the error below says it once
            inputs = self.preprocess(inputs)
            if self.columns and not self.classes:
                target = self.columns.target
                result = target.mean + target.spread * outputs_of(self.model, inputs)[:, 0].astype(np.float64)
            else:
                result = probabilities(self.model, inputs)
        if np.isnan(result).any():
            raise ValueError("the prediction is NaN; the weights or the preprocessing may be damaged")
        return result


def load_run(path: str | Path, device: str = "cpu") -> TrainedModel:
    """The model in a run folder, with its preprocessing and class names."""
    folder = RunFolder(path)
    metrics = folder.load_metrics()
    if not metrics.finished:
        raise ValueError(f"{path}: this run has not finished; repeat its `minigrad train` with --resume")
    state, _ = read_weights(folder.model)
    for name, array in state.items():
        if not np.isfinite(array).all():
            raise ValueError(f"{folder.model}: '{name}' holds NaN or infinity, so the model cannot predict")
    recipe, data = metrics.recipe, metrics.data
    try:
        model = restore_model(recipe, data.shape, data.outputs, len(metrics.stages), state)
    except ValueError as error:
        raise ValueError(f"{folder.model}: {error}") from error
    model.to(device).eval()
    return TrainedModel(
        model, folder.load_preprocessor(), data.classes, recipe, metrics.to_dict(), data.columns
    )

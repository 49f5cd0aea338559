"""A finished run, ready to use."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from minigrad import nn
from minigrad.backend import Array, to_host
from minigrad.data.columns import Columns
from minigrad.data.preprocess import Preprocessor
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

    def predict(self, images: Array) -> Array:
        """The probability of each class, (N, classes), for (N, C, H, W) images as `data.load` gives them.

        A run on a table takes rows as `data.load_table` gives them. A regression returns (N,) answers, in
        the target's units.
        """
        images = to_host(images)
        from_bytes = self.preprocess.offset.min() > 2
        if from_bytes and images.dtype.kind == "f" and 0 < images.max(initial=0) <= 1:
            warnings.warn("predict: these pixels end at 1, but the run's went up to 255", stacklevel=2)
        with np.errstate(all="ignore"):  # the error below says it once
            inputs = self.preprocess(images)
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
        raise ValueError(
            f"{path}: this run has not finished; go on with `minigrad train --resume --out {path}`"
        )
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

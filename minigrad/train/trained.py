"""A finished run, ready to use."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from minigrad import functional as F
from minigrad import nn
from minigrad.backend import Array
from minigrad.core.modes import no_grad
from minigrad.data.preprocess import Preprocessor
from minigrad.nn.probe import as_input
from minigrad.train.build import restore_model
from minigrad.train.folder import RunFolder
from minigrad.train.recipe import Recipe
from minigrad.train.tensor_files import load_tensors

_BATCH = 128


@dataclass(frozen=True, eq=False)
class TrainedModel:
    """`model` is in eval mode, and takes what `preprocess` makes of images."""

    model: nn.Sequential
    preprocess: Preprocessor
    classes: Sequence[str]
    recipe: Recipe
    metrics: dict[str, Any]

    def predict(self, images: Array) -> Array:
        """The probability of each class, (N, classes), for (N, C, H, W) images as `data.load` gives them."""
        inputs = self.preprocess(np.asarray(images))
        with no_grad():
            runs = np.split(inputs, range(_BATCH, len(inputs), _BATCH))
            return np.concatenate([F.softmax(self.model(as_input(self.model, run))).numpy() for run in runs])


def load_run(path: str | Path, device: str = "cpu") -> TrainedModel:
    """The model in a run folder, with its preprocessing and class names."""
    folder = RunFolder(path)
    metrics = folder.load_metrics()
    if not metrics.finished:
        raise ValueError(
            f"{path}: this run has not finished; go on with `minigrad train --resume --out {path}`"
        )
    state, _ = load_tensors(folder.model)
    try:
        model = restore_model(
            metrics.recipe, metrics.data.shape, len(metrics.data.classes), len(metrics.stages), state
        )
    except ValueError as error:
        raise ValueError(f"{folder.model}: {error}") from error
    return TrainedModel(
        model.to(device).eval(),
        folder.load_preprocessor(),
        metrics.data.classes,
        metrics.recipe,
        metrics.to_dict(),
    )

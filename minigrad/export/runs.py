"""`TrainedModel.predict` in PyTorch: a run's network, between its preprocessing and its answers."""

import numpy as np
import torch

from minigrad.data.columns import Columns
from minigrad.data.preprocess import CONTRAST, Preprocessor
from minigrad.export.layers import converted
from minigrad.train.run_folders.trained import TrainedModel


class Predictor(torch.nn.Module):
    """Gives probabilities (N, classes) or, for a regression, (N,) numbers in the target's units."""

    def __init__(self, trained: TrainedModel) -> None:
        super().__init__()
        self.prepare = Rows(trained.columns) if trained.columns else Images(trained.preprocess)
        self.model, self.training = converted(trained.model), trained.model.training
        self.target = trained.columns.target if trained.columns and not trained.classes else None

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        outputs = self.model(self.prepare(x))
        return self.target.mean + self.target.spread * outputs[:, 0] if self.target else outputs.softmax(1)


class Rows(torch.nn.Module):
    """Encodes raw values (N, columns). A category is its index, and an empty cell is NaN."""

    source: torch.Tensor  # for each input of the network: its column,
    mean: torch.Tensor  # that column's mean, or the index of its category,
    spread: torch.Tensor  # the spread, or 0 for a category,
    empty: torch.Tensor  # and its value for an empty cell

    def __init__(self, columns: Columns) -> None:
        super().__init__()
        self.count, inputs = len(columns.inputs), list[tuple[int, float, float]]()
        for i, column in enumerate(columns.inputs):
            own = [(i, index, 0.0) for index in range(len(column.categories))]
            inputs.extend(own or [(i, column.mean, column.spread)])
        for name, values in zip(("source", "mean", "spread"), zip(*inputs, strict=True), strict=True):
            self.register_buffer(name, torch.tensor(np.array(values)))
        empty = [c.indices([""]) if c.categories else np.full(1, np.nan) for c in columns.inputs]
        self.register_buffer("empty", torch.tensor(columns.encode(empty)))

    def forward(self, rows: torch.Tensor) -> torch.Tensor:
        if rows.shape[1:] != (self.count,):
            raise ValueError(f"the run takes rows of {self.count} columns, not {tuple(rows.shape)}")
        cells, named = rows[:, self.source], self.spread == 0
        centred = cells.double() - self.mean  # float32 would round a mean that is far from 0
        numbers = (centred / (self.spread + named)).clamp(-1e30, 1e30).float()
        return torch.where(cells.isnan(), self.empty, torch.where(named, (numbers == 0).float(), numbers))


class Images(torch.nn.Module):
    """Preprocesses images (N, C, H, W), whose pixels run from 0 to 255."""

    offset: torch.Tensor
    spread: torch.Tensor
    whitening: torch.Tensor | None

    def __init__(self, preprocess: Preprocessor) -> None:
        super().__init__()
        for name, values in vars(preprocess).items():
            self.register_buffer(name, None if values is None else torch.tensor(values))

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        x = images.float() if self.whitening is None else _normalize_contrast(images.float())
        x = (x - self.offset) / self.spread
        return x if self.whitening is None else (x.flatten(1) @ self.whitening).reshape(images.shape)


def _normalize_contrast(x: torch.Tensor) -> torch.Tensor:
    """n·x - Σx is n times the centred image, in whole numbers. So a flat image is exactly 0, and stays so."""
    centred = x.shape[1:].numel() * x - x.sum((1, 2, 3), keepdim=True)
    return CONTRAST * centred / centred.square().sum((1, 2, 3), keepdim=True).sqrt().clamp(min=1)

"""`TrainedModel.predict` in PyTorch: a run's network, between its preprocessing and its answers."""

import torch

from minigrad.data.preprocess import CONTRAST, Preprocessor
from minigrad.export.layers import converted
from minigrad.export.tables import Rows, needs_digits
from minigrad.train.run_folders.trained import TrainedModel


class Predictor(torch.nn.Module):
    """Gives probabilities (N, classes) or, for a regression, (N,) numbers in the target's units."""

    target: torch.Tensor | None  # its mean and its spread

    def __init__(self, trained: TrainedModel) -> None:
        super().__init__()
        columns, target = trained.columns, None
        self.prepare = (
            Rows(columns, needs_digits(trained, columns)) if columns else Images(trained.preprocess)
        )
        self.model, self.training = converted(trained.model), trained.model.training
        if columns and not trained.classes:
            mean, spread = columns.target.mean, columns.target.spread
            fits = abs(mean) < 500 * spread and 1e-30 < spread < 1e30
            target = torch.tensor([mean, spread], dtype=torch.float32 if fits else torch.float64)
        self.register_buffer("target", target)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        outputs = self.model(self.prepare(x))
        if self.target is None:
            return outputs.softmax(1)
        return self.target[0] + self.target[1] * outputs[:, 0].to(self.target.dtype)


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

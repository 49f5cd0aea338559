"""A task: the data, the network, and the training that every arm of a comparison gets."""

import hashlib
import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeAlias

import numpy as np

from minigrad import nn
from minigrad.backend import Array
from minigrad.data.dataset import Dataset, Split
from minigrad.data.preprocess import Preprocessor

MakeActivation: TypeAlias = Callable[..., nn.Module]  # from the number of units
MakeModel: TypeAlias = Callable[[MakeActivation, int], nn.Module]  # from that, and a width

_VALIDATION_SHARE, _MOST_VALIDATION = 0.2, 2000


@dataclass(frozen=True, eq=False)
class View:
    """A square picture of what a model has learned: `paint(model(inputs))`, to hold against `truth`."""

    caption: str
    inputs: Array  # (side², features)
    truth: Array  # (side, side)
    paint: Callable[[Array], Array]
    colours: str  # the name of a matplotlib colour map

    def image(self, outputs: Array) -> Array:
        return self.paint(outputs).reshape(self.truth.shape)


@dataclass(frozen=True, eq=False)
class Task:
    data: Dataset  # with a validation part, and ready for the model
    model: MakeModel
    width: int = 32
    steps: int = 600
    batch_size: int = 64
    rates: Sequence[float] = (0.003, 0.01, 0.03)
    gains: Sequence[float] = (1,)  # each multiplies the first layer's starting weights
    weight_decay: float = 0.05
    unit: float = 1.0  # of a regression's targets, in the user's own units
    view: View | None = None
    built_in: bool = True  # whether the model is ours, and so follows from the data

    @cached_property
    def fingerprint(self) -> str:
        """Of the data, in the user's units."""
        return hashlib.sha256(f"{self.data.fingerprint()} {self.unit:.6g}".encode()).hexdigest()

    @property
    def guess_error(self) -> float:
        """The test error of always giving the training part's most common class, or its mean."""
        train, test = self.data.train.targets, self.data.test.targets
        if self.data.classes:
            return 100 * float(np.mean(test != np.bincount(train).argmax()))
        scale = 255 if train.dtype == np.uint8 and train.ndim == 4 else 1  # as training scales images
        return self.unit * float(np.sqrt(np.mean((test - train.mean(0, np.float64)) ** 2))) / scale

    @property
    def settings(self) -> list[tuple[float, float]]:
        """The pairs of a rate and a gain that the search tries."""
        return list(itertools.product(self.rates, self.gains))


def task_for(data: Dataset, model: MakeModel | None) -> Task:
    """The user's data, with the user's model or with a small one of ours. Ours gets standardised data."""
    data = data.to("cpu").with_validation(min(_VALIDATION_SHARE, _MOST_VALIDATION / len(data.train)))
    if len(data.test) < 2 or not data.validation:
        raise ValueError(f"{data.name}: a comparison needs a validation part, and 2 or more test examples")
    unit = data.columns.target.spread if data.columns else 1.0
    if model is not None:
        return Task(data, model, unit=unit, built_in=False)
    shape, outputs = data.train.inputs.shape[1:], len(data.classes) or data.train.targets[0].size
    if len(shape) not in (1, 3) or data.train.targets.ndim > 2:
        raise ValueError(f"compare: inputs {shape} are neither rows nor images (C, H, W), so pass a model")
    if not data.columns:
        data, unit = _standardised(data)
    if len(shape) == 3:
        return Task(data, cnn(shape, outputs), width=8, steps=400, unit=unit)
    return Task(data, mlp(shape[0], 2, outputs), unit=unit)


def mlp(inputs: int, depth: int, outputs: int) -> MakeModel:
    def model(activation: MakeActivation, width: int) -> nn.Module:
        layers = nn.Sequential()
        for size in [inputs, *[width] * (depth - 1)]:
            layers.append(nn.Linear(size, width)).append(activation(1))
        return layers.append(nn.Linear(width, outputs))

    return model


def cnn(shape: Sequence[int], outputs: int) -> MakeModel:
    """Two blocks of convolution, pooling and activation, and a linear layer."""

    def model(activation: MakeActivation, width: int) -> nn.Module:
        layers, (channels, *sides) = nn.Sequential(), shape
        for filters, kernel in [(width, 5), (2 * width, 3)]:
            pool = min(2, *sides)
            layers.append(nn.Conv2d(channels, filters, kernel, padding=kernel // 2))
            layers.append(nn.MaxPool2d(pool)).append(activation(1))
            channels, sides = filters, [side // pool for side in sides]
        return layers.append(nn.Flatten()).append(nn.Linear(channels * math.prod(sides), outputs))

    return model


def _standardised(data: Dataset) -> tuple[Dataset, float]:
    """The data, and the unit of its targets."""
    inputs, targets = data.train.inputs, data.train.targets
    if inputs.ndim == 4:
        data = data.map(Preprocessor.fit("standardize", inputs))
    else:
        mean, spread = inputs.mean(0, np.float64), inputs.std(0, np.float64)
        data = data.map(lambda x: ((x - mean) / np.where(spread > 0, spread, 1)).astype(np.float32))
    if data.classes:
        return data, 1.0
    centre = targets.mean(0, np.float64)
    unit = float((targets - centre).std()) or 1.0

    def scaled(part: Split) -> Split:
        return Split(part.inputs, ((part.targets - centre) / unit).astype(np.float32))

    train, validation, test = map(scaled, data.parts().values())
    return replace(data, train=train, validation=validation, test=test), unit

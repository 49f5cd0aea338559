"""A task: the data, the network, and the training that every arm of a comparison gets."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np

from minigrad import nn
from minigrad.backend import Array
from minigrad.data.dataset import Dataset, Split
from minigrad.data.preprocess import Preprocessor
from minigrad.data.tables.fitting import Rows, is_table, ranked
from minigrad.data.tables.splits import latest, originals
from minigrad.guards.arguments import UsageError
from minigrad.nn.columns import numeric_columns
from minigrad.train.answers import guess_error
from minigrad.train.recipes.build import build_model
from minigrad.train.recipes.recipe import Recipe

MakeActivation: TypeAlias = Callable[..., nn.Module]  # from the number of units
MakeModel: TypeAlias = Callable[[MakeActivation, int], nn.Module]  # from that, and a width

FOLDS = 5
_VALIDATION_SHARE, _MOST_VALIDATION = 0.2, 2000
_SMALL_TABLE = 2000  # rows
_FEWEST_EPOCHS = 5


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
    model: MakeModel | None  # None is the network of `recipe`
    width: int = 32
    steps: int = 400
    batch_size: int = 64
    seeds: int = 5
    rates: Sequence[float] = (0.01, 0.03)  # where the search starts
    gains: Sequence[float] = (1,)  # each multiplies the first layer's starting weights
    weight_decay: float = 0.05
    other_decays: Sequence[float] = ()  # that the search tries as well
    unit: float = 1.0  # of a regression's targets, in the user's own units
    view: View | None = None
    built_in: bool = True  # whether the model is ours, and so follows from the data
    folded: bool = False  # whether each seed splits the rows anew

    @cached_property
    def fingerprint(self) -> str:
        """Of the data, in the user's units."""
        return hashlib.sha256(f"{self.data.fingerprint()} {self.unit:.6g}".encode()).hexdigest()

    @property
    def guess_error(self) -> float:
        return guess_error(self.data, self.unit)

    @property
    def is_table(self) -> bool:
        return self.data.train.inputs.ndim == 2 and self.view is None

    @property
    def takes_curves(self) -> bool:
        if self.model is not None or not self.is_table:
            return False
        columns, rows = self.data.columns, self.data.train.inputs
        return len(columns.ranks if columns and columns.ranking else numeric_columns(rows)) > 0

    def recipe(self, width: int, curves: int) -> Recipe:
        """Our network, with ReLUs. It has two hidden layers for a table, and two convolutions for images."""
        pool = 2 if min(self.data.train.inputs.shape[2:], default=0) > 3 else 1
        layers: dict[str, Any] = {"channels": [width, 2 * width], "hidden": [], "blocks": "pooled"}
        layers |= {"pool": pool, "pool_stride": pool}
        if self.is_table:
            layers = {"channels": [], "hidden": [width, width], "ranks": True, "curves": curves}
        plain = {"dense_activation": "relu", "base": "relu", "sharing": "layer", "dense_dropout": [0.0]}
        return Recipe().first_stage().updated({"model": layers | plain})

    def network(self, activation: MakeActivation, width: int, curves: int, seed: int) -> nn.Module:
        if self.model is not None:
            return self.model(activation, width)
        train, recipe = self.data.train, replace(self.recipe(width, curves), seed=seed)
        outputs = len(self.data.classes) or train.targets[0].size
        layers: Any = build_model(recipe, train.inputs.shape[1:], outputs, train.inputs, self.data.columns)
        return nn.Sequential(*(activation(1) if isinstance(each, nn.ReLU) else each for each in layers))

    def fold(self, seed: int) -> "Task":
        """The task as one seed gets it. A table's columns are fitted anew on the fold's training rows."""
        if not self.folded:
            return self
        data, parts = self.data, self._rows(seed)
        if isinstance(data.train, Rows):
            data = data.train.source.dataset(data, *parts)
            return replace(self, data=ranked(data) if self.model is None else data, folded=False)
        train, validation, test = (self._whole[rows] for rows in parts)
        return replace(self, data=replace(data, train=train, validation=validation, test=test), folded=False)

    def tested(self, seed: int) -> Array:
        """The numbers of a fold's test rows. Copies of a row share theirs."""
        return self._firsts[self._rows(seed)[2]]

    def _rows(self, seed: int) -> tuple[Array, Array, Array]:
        """Training, validation and test. Five seeds in a row test every row once, and five more deal anew."""
        (deal, fold), firsts = divmod(seed, FOLDS), self._firsts
        if isinstance(self.data.train, Rows) and (times := self.data.train.source.times) is not None:
            return _in_time(times, fold)
        order = np.random.default_rng(deal).permutation(np.unique(firsts))
        if self.data.classes:  # so that they keep their proportions
            order = order[np.argsort(self._targets[order], kind="stable")]
        rest = np.delete(order, slice(fold, None, FOLDS))
        test = np.isin(firsts, order[fold::FOLDS])
        validation = np.isin(firsts, rest[fold :: max(FOLDS, len(rest) // _MOST_VALIDATION)])
        return np.flatnonzero(~(test | validation)), np.flatnonzero(validation), np.flatnonzero(test)

    @cached_property
    def _whole(self) -> Split:
        parts = self.data.parts().values()
        return Split(np.concatenate([p.inputs for p in parts]), np.concatenate([p.targets for p in parts]))

    @property
    def _targets(self) -> Array:
        return self.data.train.source.answers if isinstance(self.data.train, Rows) else self._whole.targets

    @cached_property
    def _firsts(self) -> Array:
        """For each row, the first that is equal to it."""
        if isinstance(self.data.train, Rows):
            return self.data.train.source.firsts
        return originals([*self._whole.inputs.T, *self._targets.reshape(len(self._whole), -1).T])


def _in_time(times: Array, fold: int) -> tuple[Array, Array, Array]:
    """The later half of the rows makes the folds, the latest first. Each trains on what came before it."""
    before, blocks = np.arange(len(times)), []
    for tenths in range(2 * FOLDS, FOLDS, -1):
        before, test = latest(before, 1 / tenths, times)
        train, validation = latest(before, min(_VALIDATION_SHARE, _MOST_VALIDATION / len(before)), times)
        if not len(validation):
            raise UsageError(f"compare: too few different times for {FOLDS} folds; say --split random")
        blocks.append((train, validation, test))
    return blocks[fold]


def task_for(data: Dataset, model: MakeModel | None, may_fold: bool = False) -> Task:
    """The user's data, with the user's model or with a small one of ours. Ours gets standardised data."""
    data = data.to("cpu").with_validation(min(_VALIDATION_SHARE, _MOST_VALIDATION / len(data.train)))
    if len(data.test) < 2 or not data.validation:
        raise UsageError(f"{data.name}: a comparison needs a validation part, and 2 or more test examples")
    unit, shape = data.columns.target.spread if data.columns else 1.0, data.train.inputs.shape[1:]
    if model is None and (len(shape) not in (1, 3) or data.train.targets.ndim > 2):
        raise UsageError(f"compare: inputs {shape} are neither rows nor images (C, H, W), so pass a model")
    if model is None and not data.columns:
        data, unit = standardised(data)
    if model is None and is_table(data):
        data = ranked(data)
    task, count = Task(data, model, unit=unit, built_in=model is None), len(data.train)
    if task.is_table:
        is_small = sum(map(len, data.parts().values())) < _SMALL_TABLE
        task = replace(task, other_decays=[0.5] * (model is None))  # as in the recipe `table`
        task = replace(task, folded=may_fold, seeds=2 * FOLDS if is_small else FOLDS)
        steps = int(round(np.clip(30 * count**0.5, task.steps, 3000), -2))
        task = replace(task, steps=steps, batch_size=64 if is_small else 128 if count < 8000 else 256)
    elif model is None:
        task = replace(task, width=8)
    return replace(task, steps=max(task.steps, _FEWEST_EPOCHS * count // task.batch_size))


def standardised(data: Dataset) -> tuple[Dataset, float]:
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

"""The network that a recipe describes, in each stage."""

import math
from collections.abc import Callable, Mapping, Sequence, Sized
from dataclasses import asdict
from functools import partial
from typing import Any

import numpy as np

from minigrad import backend, nn
from minigrad.backend import Array
from minigrad.data.tables.columns import Columns
from minigrad.guards.arguments import UsageError
from minigrad.nn.activations import FIXED
from minigrad.nn.columns import RankCurves, numeric_columns
from minigrad.nn.hand_over import units_for
from minigrad.nn.module import layer_settings, load_own
from minigrad.nn.named import LEARNED
from minigrad.nn.state import differences
from minigrad.ops.windows import Slide
from minigrad.train.recipes.committee import Committee, Linears, OwnCurves
from minigrad.train.recipes.limits import check_settings, check_size
from minigrad.train.recipes.parts import Mirrored, start_as_identity, whiten
from minigrad.train.recipes.recipe import ModelSettings, Recipe

_MOST_CURVES = 128


def build_model(
    recipe: Recipe,
    shape: Sequence[int],
    classes: int,
    examples: Array | None = None,
    columns: Columns | None = None,
) -> nn.Sequential:
    """Stage 1's network for inputs of `shape`, with weights drawn from the recipe's seed.

    A whitening layer is fitted to `examples`. Without them it waits for saved weights. A table's `columns`
    say which inputs are ranks. If none are, a first layer ranks its inputs among the `examples`.
    """
    spec = recipe.model
    with backend.seeded(recipe.seed):
        first = [_first_layer(spec, examples, columns)] if spec.wants_ranks else []
        plan = Plan(recipe, [first[0].out_features] if first else shape, classes)
        kind: Any = Mirrored if spec.mirror else nn.Sequential
        if spec.members > 1:  # without hidden layers, the mean of the members' sums is a sum too
            kind = partial(Committee, spec.members, classes > 1 and bool(spec.hidden))
        model = kind(*first, *(make() for make in plan.layers))
    convolutions = [layer for layer in model if isinstance(layer, nn.Conv2d)]
    if spec.whitening:
        whiten(convolutions.pop(0), examples)
    for layer in convolutions if spec.blocks == "double" else ():
        start_as_identity(layer)
    return model


def _first_layer(spec: ModelSettings, rows: Array | None, columns: Columns | None) -> Any:
    """A wide table gets fewer curves for each column, and at least one."""

    def each(ranks: Sized) -> int:
        return min(spec.curves, max(_MOST_CURVES // max(len(ranks), 1), 1))

    if spec.members > 1:
        if not (columns and columns.ranking) or spec.batch_norm:
            raise UsageError("model.members needs a table, and no batch norm; name its --target column")
        return OwnCurves(spec.members, columns, each(columns.ranks), spec.waves)
    if columns and columns.ranking:
        return RankCurves(columns.width, columns.ranks, each(columns.ranks), marks=columns.marks)
    if rows is None or rows.ndim != 2:
        raise UsageError("model.ranks and model.curves need the rows of a table; name its --target column")
    return nn.ColumnCurves(rows, each(numeric_columns(rows)))


class Plan:
    """Lists a network's layers, and follows the shape of one image through them. No layer is made yet.

    So a network that is too large is refused before it takes any memory.
    """

    def __init__(self, recipe: Recipe, shape: Sequence[int], classes: int) -> None:
        check_settings(recipe)
        self.recipe, self.spec, self.image = recipe, recipe.model, shape
        self.width, *self.sides = shape
        self.layers: list[Callable[[], nn.Module]] = []
        self.weights = self.largest = 0
        self.convolutions()
        self.dense_layers(classes)
        check_size(self.weights, self.largest)

    def convolutions(self) -> None:
        spec = self.spec
        self.drop(spec.input_dropout)
        if spec.whitening:
            self.convolve(2 * self.width * spec.whitening**2, spec.whitening, padding=0)
            self.layers.append(nn.ReLU)
        for filters, p in _with_dropout("conv_dropout", spec.channels, spec.conv_dropout):
            self.block(filters)
            self.drop(p)
        if spec.global_pool:
            self.layers.append(partial(nn.MaxPool2d, tuple(self.sides)))
            self.sides = [1, 1]

    def dense_layers(self, classes: int) -> None:
        self.layers += [nn.Flatten] * (self.spec.members == 1)
        self.width, self.sides = self.width * math.prod(self.sides), []
        for units, p in _with_dropout("dense_dropout", self.spec.hidden, self.spec.dense_dropout):
            self.connect(units)
            self.activate(self.spec.dense_activation)
            self.drop(p)
        self.connect(classes, is_last=True)

    def block(self, filters: int) -> None:
        spec = self.spec
        bias = spec.blocks == "single" or not spec.batch_norm
        self.convolve(filters, spec.kernel, spec.padding, bias)
        if spec.blocks == "single":
            self.activate(spec.conv_activation)
            self.pool()
        else:  # pooling first leaves batch norm and the activation a quarter of the pixels
            self.pool()
            self.activate(spec.conv_activation)
        if spec.blocks == "double":
            self.convolve(filters, spec.kernel, spec.padding, bias)
            self.activate(spec.conv_activation)

    def connect(self, units: int, is_last: bool = False) -> None:
        members = self.spec.members
        kind: Any = nn.Linear if members == 1 else partial(Linears, members, is_last=is_last)
        self.layers.append(partial(kind, self.width, units))
        self.weights, self.width = self.weights + members * self.width * units, units

    def convolve(self, filters: int, kernel: int, padding: int, bias: bool = True) -> None:
        self.layers.append(partial(nn.Conv2d, self.width, filters, kernel, padding=padding, bias=bias))
        self.slide(kernel, 1, padding)
        window = self.width * kernel**2
        self.weights, self.width = self.weights + window * filters, filters
        self.largest = max(self.largest, max(filters, window) * math.prod(self.sides))

    def pool(self) -> None:
        self.layers.append(partial(nn.MaxPool2d, self.spec.pool, self.spec.pool_stride))
        self.slide(self.spec.pool, self.spec.pool_stride, 0)

    def slide(self, kernel: int, stride: int, padding: int) -> None:
        self.sides = [Slide(side, kernel, stride, padding).out for side in self.sides]
        if min(self.sides) < 1:
            raise UsageError(
                f"images of {self.image[1]}x{self.image[2]} are too small for {len(self.spec.channels)} "
                "convolution and pooling layers: set fewer model.channels, or a larger data.resize"
            )

    def activate(self, name: str) -> None:
        if self.spec.batch_norm:
            self.layers.append(partial(nn.BatchNorm2d if self.sides else nn.BatchNorm1d, self.width))
        units, second = units_for((1, self.width, *self.sides), self.spec.sharing), self.recipe.stage2
        axis = 1 if self.spec.members == 1 else -1
        base = None if self.spec.base == "none" else self.spec.base
        self.layers.append(FIXED.get(name) or partial(_maker(self.recipe, name), units, base=base, axis=axis))
        final = second.activation if name in FIXED and second.epochs else name
        if final in LEARNED:
            with backend.seeded(0):  # a random start costs no fit
                self.weights += math.prod(units) * _maker(self.recipe, final)(1, init="random").weights.size

    def drop(self, p: float) -> None:
        if p:
            self.layers.append(partial(nn.Dropout, p))


def hand_over(recipe: Recipe, model: nn.Sequential, inputs: Array) -> None:
    """Turn stage 1's network into stage 2's."""
    spec = recipe.stage2
    if spec.activation != "keep":
        fixed = [str(i) for i, layer in enumerate(model) if isinstance(layer, nn.Activation)]
        if recipe.model.whitening:  # its ReLU only parts each signal into its two signs
            fixed = fixed[1:]
        if not fixed:
            raise UsageError(
                "stage 2 has no fixed activation to replace: set stage2.activation=keep or stage2.epochs=0"
            )
        options: Any = {
            "hand_over": spec.hand_over,
            "shape_step": spec.shape_step,
            "sharing": recipe.model.sharing,
            "axis": None if recipe.model.members == 1 else -1,
        }
        with backend.seeded(recipe.seed):
            nn.swap_activations(model, _maker(recipe, spec.activation), inputs, only=fixed, **options)
    if recipe.stage2.train == "activations" and not nn.activation_parameters(model):
        raise UsageError("stage2.train is 'activations', but the network has no learned ones")


def restore_model(
    recipe: Recipe,
    shape: Sequence[int],
    classes: int,
    stage: int,
    state: Mapping[str, Array],
    columns: Columns | None = None,
) -> nn.Sequential:
    """A stage's network with saved weights. Its activations also know again how they started."""
    shape = [columns.width] if columns else shape
    # Any rows with as many numeric columns give `ColumnCurves` its shape. The saved ranks replace theirs.
    rows = np.outer([1, 2, 3], np.arange(shape[0]) < len(state.get("0.numeric", ())))
    model = build_model(recipe, shape, classes, rows if columns else None, columns)
    if stage == 2:
        former = list(model)
        hand_over(recipe, model, np.zeros((1, *shape), np.float32))
        for i, (old, new) in enumerate(zip(former, model, strict=True)):
            if isinstance(new, nn.LearnedActivation) and new is not old and recipe.stage2.hand_over != "tanh":
                new.start_as(old, state.get(f"{i}.scale", 1))
    if other := differences(getattr(state, "settings", {}), layer_settings(model)):
        raise UsageError(f"is not of this run's network: {'; '.join(other)}")
    load_own(model, state)
    return model


def _maker(recipe: Recipe, activation: str) -> Callable[..., nn.LearnedActivation]:
    """A learned activation's class, with the settings that the recipe has under its name."""
    options = asdict(getattr(recipe, activation)) if hasattr(recipe, activation) else {}
    if options.get("gamma") == 0:  # TOML has no None
        del options["gamma"]
    return partial(LEARNED[activation], **options)


def _with_dropout(key: str, widths: Sequence[int], chances: Sequence[float]) -> list[tuple[int, float]]:
    if len(chances) not in (1, len(widths)) and widths:
        raise UsageError(
            f"model.{key} needs one value, or one for each of the {len(widths)} layers, not {len(chances)}"
        )
    return list(zip(widths, tuple(chances) * len(widths), strict=False))

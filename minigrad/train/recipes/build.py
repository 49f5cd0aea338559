"""The network that a recipe describes, in each stage."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

import numpy as np

from minigrad import backend, nn
from minigrad.backend import Array
from minigrad.nn.activations import FIXED
from minigrad.nn.learned import LEARNED
from minigrad.nn.module import layer_settings, load_own
from minigrad.nn.places import units_for
from minigrad.nn.state import differences
from minigrad.ops.windows import Slide
from minigrad.train.recipes.limits import check_network
from minigrad.train.recipes.parts import Mirrored, start_as_identity, whiten
from minigrad.train.recipes.recipe import Recipe


def build_model(
    recipe: Recipe, shape: Sequence[int], classes: int, images: Array | None = None
) -> nn.Sequential:
    """Stage 1's network for images of `shape` (C, H, W), with weights drawn from the recipe's seed.

    A whitening layer is fitted to `images`. Without them it waits for saved weights.
    """
    check_network(recipe, shape, classes)
    with backend.seeded(recipe.seed):
        return _Builder(recipe, shape).network(classes, images)


class _Builder:
    """Adds layers to a model, and follows the shape that one image has behind them."""

    def __init__(self, recipe: Recipe, shape: Sequence[int]) -> None:
        self.recipe, self.spec, self.image = recipe, recipe.model, shape
        self.model = Mirrored() if recipe.model.mirror else nn.Sequential()
        self.width, *self.sides = shape

    def network(self, classes: int, images: Array | None) -> nn.Sequential:
        spec = self.spec
        self.drop(spec.input_dropout)
        if spec.whitening:
            whiten(self.convolve(2 * self.width * spec.whitening**2, spec.whitening, padding=0), images)
            self.model.append(nn.ReLU())
        for filters, p in _with_dropout("conv_dropout", spec.channels, spec.conv_dropout):
            (self.double_block if spec.blocks == "double" else self.single_block)(filters)
            self.drop(p)
        if spec.global_pool:
            self.model.append(nn.MaxPool2d(tuple(self.sides)))
            self.sides = [1, 1]
        self.model.append(nn.Flatten())
        self.width, self.sides = self.width * math.prod(self.sides), []
        for units, p in _with_dropout("dense_dropout", spec.hidden, spec.dense_dropout):
            self.model.append(nn.Linear(self.width, units))
            self.width = units
            self.activate(spec.dense_activation)
            self.drop(p)
        return self.model.append(nn.Linear(self.width, classes))

    def single_block(self, filters: int) -> None:
        self.convolve(filters, self.spec.kernel, self.spec.padding)
        self.activate(self.spec.conv_activation)
        self.pool()

    def double_block(self, filters: int) -> None:
        """Pooling comes first, which leaves batch norm and the activation a quarter of the pixels."""
        spec = self.spec
        start_as_identity(self.convolve(filters, spec.kernel, spec.padding, bias=not spec.batch_norm))
        self.pool()
        self.activate(spec.conv_activation)
        start_as_identity(self.convolve(filters, spec.kernel, spec.padding, bias=not spec.batch_norm))
        self.activate(spec.conv_activation)

    def convolve(self, filters: int, kernel: int, padding: int, bias: bool = True) -> nn.Conv2d:
        self.model.append(layer := nn.Conv2d(self.width, filters, kernel, padding=padding, bias=bias))
        self.width = filters
        self.slide(kernel, 1, padding)
        return layer

    def pool(self) -> None:
        self.model.append(nn.MaxPool2d(self.spec.pool, self.spec.pool_stride))
        self.slide(self.spec.pool, self.spec.pool_stride, 0)

    def slide(self, kernel: int, stride: int, padding: int) -> None:
        self.sides = [Slide(side, kernel, stride, padding).out for side in self.sides]
        if min(self.sides) < 1:
            raise ValueError(
                f"images of {self.image[1]}x{self.image[2]} are too small for {len(self.spec.channels)} "
                "convolution and pooling layers: set fewer model.channels, or a larger data.resize"
            )

    def activate(self, name: str) -> None:
        if self.spec.batch_norm:
            self.model.append(nn.BatchNorm2d(self.width) if self.sides else nn.BatchNorm1d(self.width))
        if name in LEARNED:
            units = units_for((1, self.width, *self.sides), self.spec.sharing)
            self.model.append(LEARNED[name](units, **_options(self.recipe, name)))
        else:
            self.model.append(FIXED[name]())

    def drop(self, p: float) -> None:
        if p:
            self.model.append(nn.Dropout(p))


def hand_over(recipe: Recipe, model: nn.Sequential, inputs: Array) -> None:
    """Turn stage 1's network into stage 2's."""
    name = recipe.stage2.activation
    if name != "keep":
        fixed = [str(i) for i, layer in enumerate(model) if isinstance(layer, nn.Activation)]
        if recipe.model.whitening:  # its ReLU only parts each signal into its two signs
            fixed = fixed[1:]
        if not fixed:
            raise ValueError(
                "stage 2 has no fixed activation to replace: set stage2.activation=keep or stage2.epochs=0"
            )
        options: Any = {"hand_over": recipe.stage2.hand_over, "sharing": recipe.model.sharing}
        with backend.seeded(recipe.seed):
            nn.swap_activations(model, LEARNED[name], inputs, only=fixed, **options, **_options(recipe, name))
    if recipe.stage2.train == "activations" and not nn.activation_parameters(model):
        raise ValueError("stage2.train is 'activations', but the network has no learned ones")


def restore_model(
    recipe: Recipe, shape: Sequence[int], classes: int, stage: int, state: Mapping[str, Array]
) -> nn.Sequential:
    """A stage's network with saved weights. Its activations also know again how they started."""
    model = build_model(recipe, shape, classes)
    if stage == 2:
        former = list(model)
        hand_over(recipe, model, np.zeros((1, *shape), np.float32))
        for i, (old, new) in enumerate(zip(former, model, strict=True)):
            if isinstance(new, nn.BasisActivation) and new is not old and recipe.stage2.hand_over != "tanh":
                new.start_as(old, state.get(f"{i}.scale", 1))
    if other := differences(getattr(state, "settings", {}), layer_settings(model)):
        raise ValueError(f"is not of this run's network: {'; '.join(other)}")
    load_own(model, state)
    return model


def _options(recipe: Recipe, activation: str) -> dict[str, Any]:
    options = {} if activation == "prelu" else asdict(getattr(recipe, activation))
    return {**options, "gamma": options["gamma"] or None} if activation == "kaf" else options


def _with_dropout(key: str, widths: Sequence[int], chances: Sequence[float]) -> list[tuple[int, float]]:
    if len(chances) not in (1, len(widths)) and widths:
        raise ValueError(
            f"model.{key} needs one value, or one for each of the {len(widths)} layers, not {len(chances)}"
        )
    return list(zip(widths, tuple(chances) * len(widths), strict=False))

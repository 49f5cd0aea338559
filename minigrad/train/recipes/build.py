"""Making the model, optimiser and schedule that a recipe describes."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

import numpy as np

from minigrad import backend, nn, optim
from minigrad.backend import Array
from minigrad.nn.activations import FIXED
from minigrad.nn.learned import LEARNED
from minigrad.nn.places import units_for
from minigrad.ops.windows import Slide
from minigrad.optim.schedules import Schedule
from minigrad.train.recipes.limits import check_network
from minigrad.train.recipes.recipe import Recipe


def build_model(recipe: Recipe, shape: Sequence[int], classes: int) -> nn.Sequential:
    """Stage 1's network for images of `shape` (C, H, W), with weights drawn from the recipe's seed."""
    check_network(recipe, shape, classes)
    spec, (width, *sides) = recipe.model, shape
    model = nn.Sequential()

    def activate(name: str, shape: Sequence[int], norm: type[nn.Module]) -> None:
        if spec.batch_norm:
            model.append(norm(shape[0]))  # type: ignore[call-arg]
        units = units_for((1, *shape), spec.sharing)
        model.append(LEARNED[name](units, **_options(recipe, name)) if name in LEARNED else FIXED[name]())

    def drop(p: float) -> None:
        if p:
            model.append(nn.Dropout(p))

    with backend.seeded(recipe.seed):
        drop(spec.input_dropout)
        for filters, p in _with_dropout("conv_dropout", spec.channels, spec.conv_dropout):
            model.append(nn.Conv2d(width, filters, spec.kernel, padding=spec.padding))
            width, sides = filters, [Slide(side, spec.kernel, padding=spec.padding).out for side in sides]
            if min(sides) < spec.pool:
                raise ValueError(
                    f"images of {shape[1]}x{shape[2]} are too small for {len(spec.channels)} convolution and "
                    "pooling layers: set fewer model.channels, or a larger data.resize"
                )
            activate(spec.conv_activation, (width, *sides), nn.BatchNorm2d)
            model.append(nn.MaxPool2d(spec.pool, spec.pool_stride))
            sides = [Slide(side, spec.pool, spec.pool_stride).out for side in sides]
            drop(p)
        model.append(nn.Flatten())
        width *= math.prod(sides)
        for units, p in _with_dropout("dense_dropout", spec.hidden, spec.dense_dropout):
            model.append(nn.Linear(width, units))
            width = units
            activate(spec.dense_activation, (width,), nn.BatchNorm1d)
            drop(p)
        return model.append(nn.Linear(width, classes))


def hand_over(recipe: Recipe, model: nn.Sequential, inputs: Array) -> None:
    """Turn stage 1's network into stage 2's."""
    name = recipe.stage2.activation
    if name != "keep":
        if not any(isinstance(layer, nn.Activation) for layer in model):
            raise ValueError(
                "stage 2 has no fixed activation to replace: set stage2.activation=keep or stage2.epochs=0"
            )
        options: Any = {"hand_over": recipe.stage2.hand_over, "sharing": recipe.model.sharing}
        with backend.seeded(recipe.seed):
            nn.swap_activations(model, LEARNED[name], inputs, **options, **_options(recipe, name))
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
            if isinstance(new, nn.BasisActivation) and new is not old and recipe.stage2.hand_over == "fit":
                new.start_as(old, state.get(f"{i}.scale", 1))
    model.load_state_dict(state)
    return model


def build_optimizer(recipe: Recipe, model: nn.Module, stage: int) -> optim.Optimizer:
    """One group for the weights and one for the learned activations, each with its own limits."""
    spec = recipe.train
    lr = spec.lr * (recipe.stage2.lr_factor if stage == 2 else 1)
    groups: list[dict[str, Any]] = []

    def add(params: list[nn.Parameter], lr: float, decay: float, radius: float) -> None:
        if params:
            groups.append({"params": params, "lr": lr, "weight_decay": decay, "max_norm": radius or None})

    if stage == 1 or recipe.stage2.train == "all":
        add(nn.weight_parameters(model), lr, spec.weight_decay, spec.max_norm)
    shapes_lr = lr * spec.activation_lr_factor
    add(nn.activation_parameters(model), shapes_lr, spec.activation_weight_decay, spec.activation_max_norm)
    if spec.optimizer == "sgd":
        return optim.SGD(groups, lr, spec.momentum)
    adam = optim.AdamW if spec.optimizer == "adamw" else optim.Adam
    return adam(groups, lr, betas=(spec.momentum, 0.999))


def build_schedule(recipe: Recipe) -> Schedule:
    if recipe.train.schedule == "cosine":
        return optim.cosine(recipe.train.warmup)
    if recipe.train.schedule == "step":
        return optim.step_decay()
    return optim.constant() if recipe.train.schedule == "constant" else optim.inverse_time()


def _options(recipe: Recipe, activation: str) -> dict[str, Any]:
    options = {} if activation == "prelu" else asdict(getattr(recipe, activation))
    return {**options, "gamma": options["gamma"] or None} if activation == "kaf" else options


def _with_dropout(key: str, widths: Sequence[int], chances: Sequence[float]) -> list[tuple[int, float]]:
    if len(chances) not in (1, len(widths)) and widths:
        raise ValueError(
            f"model.{key} needs one value, or one for each of the {len(widths)} layers, not {len(chances)}"
        )
    return list(zip(widths, tuple(chances) * len(widths), strict=False))

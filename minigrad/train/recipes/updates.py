"""The training that a recipe describes: its batches, its optimiser and its schedule."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from minigrad import nn, optim
from minigrad.backend import Array
from minigrad.data.augmentation import augment
from minigrad.data.dataset import Dataset
from minigrad.optim.schedules import Schedule
from minigrad.train.history import History
from minigrad.train.loop import fit
from minigrad.train.recipes.committee import Drawn
from minigrad.train.recipes.recipe import Recipe


def fit_stage(
    recipe: Recipe,
    model: nn.Module,
    data: Dataset,
    optimizer: optim.Optimizer,
    stage: int,
    weights: Array | None = None,
    **options: Any,
) -> History:
    """`fit` with a recipe's settings and further `options`. `weights` are those of the training rows."""
    spec, members = recipe.train, recipe.model.members
    batch_size = members * batch_size_for(recipe, len(data.train))
    if members > 1 or spec.bootstrap or weights is not None:
        data = replace(data, train=Drawn.of(data.train, members, spec.bootstrap, recipe.seed, weights))
    return fit(
        model,
        data,
        optimizer,
        spec.epochs if stage == 1 else recipe.stage2.epochs,
        nn.CrossEntropyLoss(label_smoothing=spec.label_smoothing) if data.classes else nn.MSELoss(),
        batch_size=batch_size,
        patience=spec.patience or None,
        pick=spec.pick,
        schedule=build_schedule(recipe, stage),
        augment=partial(augment, flip=recipe.data.flip, crop=recipe.data.crop, warp=recipe.data.warp),
        seed=2 * recipe.seed + stage,
        **options,
    )


def for_all_rows(recipe: Recipe, stages: Sequence[History]) -> Recipe:
    """With nothing held out, each stage gets as many epochs as its best on validation data."""
    first, second = [*(stage.lowest for stage in stages), 0][:2]
    return recipe.updated({"train.epochs": max(first, 1), "stage2.epochs": second, "train.patience": 0})


def batch_size_for(recipe: Recipe, examples: int) -> int:
    """A `train.batch_size` of 0 follows the data, so that an epoch has about 40 steps."""
    return recipe.train.batch_size or min(max(examples // 40, 32), 1024)


def build_optimizer(
    recipe: Recipe, model: nn.Module, stage: int, more: Sequence[nn.Parameter] = ()
) -> optim.Optimizer:
    """One group for the weights, and one for the learned activations and `more`. Muon adds another."""
    shapes = dict.fromkeys([*nn.activation_parameters(model), *more])
    spec, muon = recipe.train, recipe.muon
    factor = recipe.stage2.lr_factor if stage == 2 else 1
    lr = spec.lr * factor
    groups: list[dict[str, Any]] = []

    def add(params: list[nn.Parameter], lr: float, decay: float, radius: float, **more: Any) -> None:
        if params:
            settings = {"lr": lr, "weight_decay": decay, "max_norm": radius or None, **more}
            groups.append({"params": params, **settings})

    weights = [p for p in model.parameters() if p.requires_grad and p not in shapes]
    if stage == 2 and recipe.stage2.train == "activations":
        weights = []
    if spec.optimizer == "muon":
        add([p for p in weights if p.ndim == 4], muon.lr * factor, 0, muon.max_norm, orthogonal=True)
        weights = [p for p in weights if p.ndim != 4]
    if spec.norm_bias_lr_factor != 1:
        biases = {
            layer.bias for layer in model.modules() if isinstance(layer, (nn.BatchNorm1d, nn.BatchNorm2d))
        }
        add([p for p in weights if p in biases], lr * spec.norm_bias_lr_factor, spec.weight_decay, 0)
        weights = [p for p in weights if p not in biases]
    add(weights, lr, spec.weight_decay, spec.max_norm)
    shapes_lr = lr * spec.activation_lr_factor
    add(list(shapes), shapes_lr, spec.activation_weight_decay, spec.activation_max_norm)

    betas = spec.momentum, spec.beta2
    if spec.optimizer == "muon":
        return optim.Muon(groups, momentum=muon.momentum, ns_steps=muon.steps, orthogonal=False, betas=betas)
    if spec.optimizer == "sgd":
        return optim.SGD(groups, lr, spec.momentum)
    return (optim.AdamW if spec.optimizer == "adamw" else optim.Adam)(groups, lr, betas)


def build_schedule(recipe: Recipe, stage: int) -> Schedule:
    spec = recipe.train
    end = spec.end_factor if stage == 1 else 0
    schedules = {
        "cosine": optim.cosine(spec.warmup, end=end),
        "linear": optim.linear(spec.warmup, end=end),
        "step": optim.step_decay(),
        "constant": optim.constant(),
        "inverse_time": optim.inverse_time(),
    }
    return schedules[spec.schedule]

"""The largest run that we start. Past these limits lie typing mistakes, which would hang or fill the memory.

They are not part of reading a recipe, so the folder of any run can still be read and drawn.
"""

import itertools
import math
from collections.abc import Sequence

from minigrad.nn.places import units_for
from minigrad.ops.windows import Slide
from minigrad.train.recipes.recipe import Recipe
from minigrad.train.recipes.settings import flattened

_RANGES = [  # the least apart from 0, the most, and the settings
    (0, 4096, ["fourier.order", "kaf.size", "polynomial.degree", "apl.hinges"]),
    (1e-6, 1_000_000, ["fourier.half_period", "kaf.boundary", "polynomial.boundary", "apl.boundary"]),
    (1e-38, 1_000_000, ["fourier.tail", "fourier.smoothing"]),
    (1e-38, 1e38, ["kaf.gamma", "train.max_norm", "train.activation_max_norm"]),  # what float32 holds
    (0, 1e38, ["train.lr", "train.activation_lr_factor", "stage2.lr_factor"]),
    (0, 1e38, ["train.weight_decay", "train.activation_weight_decay"]),
    (0, 8192, ["data.resize", "data.crop", "model.kernel", "model.padding"]),
    (0, 8192, ["model.pool", "model.pool_stride"]),
    (0, 1_000_000, ["model.channels", "model.hidden"]),
]
_MOST_EPOCHS, _MOST_LAYERS, _MOST_VALUES = 1_000_000, 1000, 2_000_000_000


def check_settings(recipe: Recipe) -> None:
    """The limits that need no data."""
    values = flattened(recipe)
    for least, most, keys in _RANGES:
        for key in keys:
            for value in values[key] if isinstance(values[key], tuple) else [values[key]]:
                if value and not least <= value <= most:
                    bound = f"at most {most:,}" if value > most else f"at least {least}"
                    raise ValueError(f"{key} must be {bound}, not {value}")
    for key in ("train.epochs", "stage2.epochs"):
        if values[key] > _MOST_EPOCHS and not 0 < recipe.train.patience <= _MOST_EPOCHS:
            raise ValueError(f"{key} must be at most {_MOST_EPOCHS:,}, not {values[key]}")
    if (layers := len(recipe.model.channels + recipe.model.hidden)) > _MOST_LAYERS:
        raise ValueError(f"model.channels and model.hidden may list {_MOST_LAYERS:,} layers, not {layers:,}")


def check_network(recipe: Recipe, shape: Sequence[int], classes: int) -> None:
    """Count the network's numbers for images of `shape` (C, H, W), before any of them takes memory."""
    check_settings(recipe)
    spec, (width, *sides) = recipe.model, shape
    weights = largest = 0
    if spec.whitening:
        width, sides = 2 * width * spec.whitening**2, [side - spec.whitening + 1 for side in sides]
    pools = [True, False] if spec.blocks == "double" else [True]  # behind each of a block's convolutions
    for filters, pooled in itertools.product(spec.channels, pools):
        window = width * spec.kernel**2
        sides = [max(0, Slide(side, spec.kernel, padding=spec.padding).out) for side in sides]
        weights += filters * window
        weights += math.prod(units_for((1, filters, *sides), spec.sharing)) * _terms(recipe, "conv")
        width, largest = filters, max(largest, max(filters, window) * math.prod(sides))  # output, or windows
        if pooled:
            sides = [max(0, Slide(side, spec.pool, spec.pool_stride).out) for side in sides]
    width *= 1 if spec.global_pool else math.prod(sides)
    for units in spec.hidden:
        weights += units * width + math.prod(units_for((1, units), spec.sharing)) * _terms(recipe, "dense")
        width = units
    counts = {"weights": weights + width * classes, "values in one layer for one image": largest}
    for what, count in counts.items():
        if count > _MOST_VALUES:
            raise ValueError(
                f"the network would have {count:,} {what}, and the limit is {_MOST_VALUES:,}: "
                "set a smaller model.channels, model.hidden, model.kernel, model.padding or data.resize"
            )


def _terms(recipe: Recipe, layer: str) -> int:
    """The weights of one activation function in a "conv" or a "dense" layer, in its larger stage."""
    terms = {
        "fourier": 2 * recipe.fourier.order + 1,
        "kaf": recipe.kaf.size,
        "polynomial": recipe.polynomial.degree + 1,
        "apl": 2 * recipe.apl.hinges,
        "prelu": 1,
    }
    second = terms.get(recipe.stage2.activation, 0) if recipe.stage2.epochs else 0
    return terms.get(getattr(recipe.model, f"{layer}_activation"), second)

"""The largest run that we start. Past these limits lie typing mistakes, which would hang or fill the memory.

They are not part of reading a recipe, so the folder of any run can still be read and drawn.
"""

from minigrad.guards.arguments import UsageError
from minigrad.train.recipes.recipe import Recipe
from minigrad.train.recipes.settings import flattened

_RANGES = [  # the least apart from 0, the most, and the settings
    (0, 4096, ["fourier.order", "kaf.size", "spline.size", "polynomial.degree", "apl.hinges"]),
    (1e-6, 1_000_000, ["fourier.half_period", "kaf.boundary", "polynomial.boundary"]),
    (1e-6, 1_000_000, ["apl.boundary", "spline.boundary"]),
    (1e-38, 1_000_000, ["fourier.tail", "fourier.smoothing"]),
    (1e-38, 1e38, ["kaf.gamma", "train.max_norm", "train.activation_max_norm"]),  # what float32 holds
    (0, 1e38, ["train.lr", "train.activation_lr_factor", "train.norm_bias_lr_factor", "stage2.lr_factor"]),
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
                    raise UsageError(f"{key} must be {bound}, not {value}")
    for key in ("train.epochs", "stage2.epochs"):
        if values[key] > _MOST_EPOCHS and not 0 < recipe.train.patience <= _MOST_EPOCHS:
            raise UsageError(f"{key} must be at most {_MOST_EPOCHS:,}, not {values[key]}")
    if (layers := len(recipe.model.channels + recipe.model.hidden)) > _MOST_LAYERS:
        raise UsageError(f"model.channels and model.hidden may list {_MOST_LAYERS:,} layers, not {layers:,}")


def check_size(weights: int, largest: int) -> None:
    for what, count in {"weights": weights, "values in one layer for one image": largest}.items():
        if count > _MOST_VALUES:
            raise UsageError(
                f"the network would have {count:,} {what}, and the limit is {_MOST_VALUES:,}: "
                "set a smaller model.channels, model.hidden, model.kernel, model.padding or data.resize"
            )

"""The largest run that we start. Past these limits lie typing mistakes, which would hang or fill the memory.

They are not part of reading a recipe, so the folder of any run can still be read and drawn.
"""

from minigrad.guards.arguments import UsageError
from minigrad.train.recipes.recipe import Recipe
from minigrad.train.recipes.settings import declared

MOST_EPOCHS, MOST_LAYERS, MOST_VALUES = 1_000_000, 1000, 2_000_000_000


def check_settings(recipe: Recipe) -> None:
    """The limits that need no data."""
    for key, values, rule in declared(recipe):
        least, most = rule.limits
        for value in values if isinstance(values, tuple) else [values]:
            if value and not rule.choices and not least <= value <= most:
                bound = f"at most {most:,}" if value > most else f"at least {least}"
                raise UsageError(f"{key} must be {bound}, not {value}")
    for key, epochs in {"train.epochs": recipe.train.epochs, "stage2.epochs": recipe.stage2.epochs}.items():
        if epochs > MOST_EPOCHS and not 0 < recipe.train.patience <= MOST_EPOCHS:
            raise UsageError(f"{key} must be at most {MOST_EPOCHS:,}, not {epochs}")
    if (layers := len(recipe.model.channels + recipe.model.hidden)) > MOST_LAYERS:
        raise UsageError(f"model.channels and model.hidden may list {MOST_LAYERS:,} layers, not {layers:,}")


def check_size(weights: int, largest: int) -> None:
    for what, count in {"weights": weights, "values in one layer for one image": largest}.items():
        if count > MOST_VALUES:
            raise UsageError(
                f"the network would have {count:,} {what}, and the limit is {MOST_VALUES:,}: "
                "set a smaller model.channels, model.hidden, model.kernel, model.padding or data.resize"
            )

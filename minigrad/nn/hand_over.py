"""The hand-over between the two stages: fixed activations make way for learned ones."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from minigrad.backend import Array
from minigrad.nn.activations import Activation
from minigrad.nn.basis import BasisActivation
from minigrad.nn.module import Module
from minigrad.nn.probe import by_function, layer_inputs
from minigrad.nn.running import as_input

_IN_RANGE = 0.999  # the share of a function's inputs that its scale brings within the boundary


def swap_activations(
    model: Module,
    activation: Callable[..., BasisActivation],
    inputs: Any,
    *,
    hand_over: str = "fit",
    sharing: str = "filter",
    replace: type | tuple[type, ...] = Activation,
    **options: Any,
) -> Module:
    """Replace a model's fixed activations with `activation(units, **options)`, in place, and return it.

    `inputs` is a batch of a few hundred training examples, which shows each layer's width and range.
    With `hand_over="fit"` each new function is scaled to its inputs and fitted to the one that it
    replaces, so the model computes nearly what it did. "tanh" is the paper's: all start as tanh.
    `sharing` is "filter" (per unit in a dense layer), "unit" or "layer". `replace` names the classes
    to swap. Weights stay as they are. The model has new parameters, so make a new optimiser.
    """
    if hand_over not in ("fit", "tanh"):
        raise ValueError(f"swap_activations: hand_over must be 'fit' or 'tanh', not {hand_over!r}")
    batch, modules = as_input(model, inputs), dict(model.named_modules())
    seen = layer_inputs(model, batch, replace)
    if not any(seen.values()):
        raise ValueError(
            "swap_activations: found no activation to replace. They must be modules that the model calls, "
            "such as nn.ReLU(); a call of F.relu inside forward cannot be swapped"
        )
    swaps: dict[int, Module] = {}
    for name, calls in seen.items():
        old = modules[name]
        if not calls:
            warnings.warn(f"swap_activations: '{name}' is never called, so it stays as it is", stacklevel=2)
            continue
        if old.parameters():
            raise ValueError(f"swap_activations: '{name}' has parameters, so it is no fixed function")
        units = {units_for(x.shape, sharing) for x in calls}
        if len(units) > 1:
            raise ValueError(
                f"swap_activations: one {type(old).__name__}, '{name}', is shared between the widths "
                f"{' and '.join(str(u[0] if len(u) == 1 else u) for u in sorted(units))}. "
                "Give each place its own module, or pass sharing='layer'"
            )
        new = activation(units.pop(), **options).astype(batch.dtype).to(batch.device).train(old.training)
        if hand_over == "tanh":
            new.start_as("tanh")
        else:
            new.start_as(old, _scales(name, by_function(calls, new.units), new.boundary).reshape(new.units))
        swaps[id(old)] = new
    return replace_modules(model, swaps)


def units_for(shape: tuple[int, ...], sharing: str) -> tuple[int, ...]:
    """The `units` of an activation for a batch of this shape."""
    if sharing not in ("filter", "unit", "layer"):
        raise ValueError(f"sharing must be 'filter', 'unit' or 'layer', not {sharing!r}")
    return {"filter": shape[1:2], "unit": shape[1:], "layer": ()}[sharing] or (1,)


def _scales(name: str, values: Array, boundary: float) -> Array:
    """For each function, the scale that stretches or shrinks its inputs to fill ±boundary."""
    if not values.size or not np.isfinite(values).all():
        raise ValueError(f"swap_activations: the inputs of '{name}' are empty, NaN or infinite")
    reach = np.quantile(abs(values), _IN_RANGE, axis=1)
    # A unit that is quiet on this batch may not stay so: it gets a share of the layer's usual range.
    reach = np.maximum(reach, np.median(reach) / 4)
    return boundary / np.where(reach > 0, reach, boundary)


def replace_modules(model: Module, swaps: dict[int, Module]) -> Module:
    """Put `swaps[id(old)]` wherever the model holds `old`: in attributes, lists, tuples or dicts."""

    def swapped(value: Any) -> Any:
        if isinstance(value, (list, dict)):
            for key in list(value) if isinstance(value, dict) else range(len(value)):
                value[key] = swapped(value[key])
        elif isinstance(value, tuple):
            items = [swapped(item) for item in value]
            if any(new is not old for new, old in zip(items, value, strict=True)):
                return getattr(value, "_make", tuple)(items)  # a named tuple stays one
        return swaps.get(id(value), value)

    for module in model.modules():
        swapped(vars(module))
    return swaps.get(id(model), model)

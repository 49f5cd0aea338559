"""The hand-over between the two stages: fixed activations make way for learned ones."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from minigrad.backend import Array
from minigrad.core.modes import no_grad
from minigrad.nn.activations import Activation, as_fixed
from minigrad.nn.basis import BasisActivation, Placement
from minigrad.nn.module import Module
from minigrad.nn.places import find_places
from minigrad.nn.probe import Call, by_function
from minigrad.nn.running import first_parameter, in_mode

HAND_OVERS = ("fit", "tanh", "exact")
_IN_RANGE = 0.999  # the share of a function's inputs that its scale brings within the boundary


def swap_activations(
    model: Module,
    activation: Callable[..., BasisActivation],
    inputs: Any,
    *,
    hand_over: str = "fit",
    sharing: str = "filter",
    replace: type | tuple[type, ...] = Activation,
    only: str | Iterable[str] | None = None,
    skip: str | Iterable[str] | None = None,
    axis: int | None = None,
    **options: Any,
) -> Module:
    """Replace a model's fixed activations with `activation(units, **options)`, in place, and return it.

    Weights stay as they are. The model has new parameters, so make a new optimiser.

    - `inputs` is a batch of a few hundred training examples, or a tuple of `forward`'s arguments. It shows
      each layer's width and range.
    - `hand_over="fit"` fits each new function to the one that it replaces, so the model computes nearly
      what it did. "exact" keeps the old one as the `base`, so no value or derivative changes. "tanh" is
      the paper's: all start as tanh.
    - `sharing` is "filter" (per unit in a dense layer), "unit" or "layer".
    - `replace` names the classes to swap. `only` and `skip` take names from `named_modules()`, each with
      all that is inside it.
    - `axis` holds the features. It is the last behind a Linear, LayerNorm or Embedding, and otherwise 1.
    """
    if hand_over not in HAND_OVERS:
        raise ValueError(f"swap_activations: hand_over must be one of {HAND_OVERS}, not {hand_over!r}")
    if isinstance(activation, Module) or not callable(activation):
        raise TypeError(
            "swap_activations: `activation` must be a class such as nn.KAF, not a layer or a name"
        )
    like, swaps = first_parameter(model), {}
    for place in find_places(model, inputs, replace, only, skip, sharing, axis):
        old = place.layer
        new = activation(place.units, **options).astype(like.dtype).to(like.device).train(old.training)
        base = as_fixed(f"swap_activations, at '{place.name}'", old) if hand_over == "exact" else None
        new._placement = Placement(place.axis, base or new._placement.base)
        if hand_over == "tanh":
            new.start_as("tanh")
        else:
            values = by_function([call.values for call in place.calls], new.units, place.axis)
            new.start_as(old, _scales(place.name, values, new.boundary).reshape(new.units))
        if hand_over == "exact":
            _check_exact(new, place.calls[0])
        swaps[id(old)] = new
    return replace_modules(model, swaps)


def _check_exact(new: BasisActivation, call: Call) -> None:
    with no_grad(), in_mode(new, training=False):
        if not np.allclose(new(call.x).numpy(), call.y.numpy(), atol=1e-5):
            raise ValueError(
                f"swap_activations: {type(new).__name__} cannot start exactly as '{call.name}'. Its basis "
                "must be finite on all inputs, and its own `forward` must add nothing to the base"
            )


def _scales(name: str, values: Array, boundary: float) -> Array:
    """For each function, the scale that stretches or shrinks its inputs to fill ±boundary."""
    if not values.size or not np.isfinite(values).all():
        raise ValueError(f"swap_activations: the inputs of '{name}' are empty, NaN or infinite")
    reach = np.quantile(abs(values), _IN_RANGE, axis=1)
    # A unit that is quiet on this batch may not stay so: it gets a share of the layer's usual range.
    reach = np.maximum(reach, np.median(reach) / 4)
    return boundary / np.where(reach > 0, reach, boundary)


def replace_modules(model: Module, swaps: Mapping[int, Module]) -> Module:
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

"""Edits of a layer act, or raise. Nothing drops out of `parameters()` or `state_dict()` unnoticed."""

import inspect
from typing import Any

from minigrad.core.modes import Switch

COMPUTING = ("forward", "function", "basis", "fixed_part")  # the methods that say what a layer computes


def check_assignment(layer: Any, name: str, value: Any) -> None:
    label = f"{type(layer).__name__}.{name}"
    if name in layer._built_for and name in vars(layer) and value != vars(layer)[name]:
        raise AttributeError(f"{label} cannot change, since the weights were made for it: build a new layer")
    if name == "requires_grad":
        raise AttributeError(f"{label} would freeze nothing: set it on each of `layer.parameters()`")


def refuse_lost_parameter(layer: Any, name: str, value: Any) -> None:
    raise TypeError(
        f"{type(layer).__name__}.{name} is a parameter, and a {type(value).__name__} in its place "
        f"would not be learned or saved. Update it in place, as in `with no_grad(): layer.{name} "
        f"-= step`, or assign nn.Parameter(value). To replace it anyway, first `del layer.{name}`"
    )


def mark_as_forward(kind: type) -> None:
    """`+=` follows one rule in these methods of a user's class, also where they are called directly."""

    for name in COMPUTING:
        if inspect.isfunction(method := vars(kind).get(name)) and not kind.__module__.startswith("minigrad."):
            setattr(kind, name, Switch(in_forward=True)(method))

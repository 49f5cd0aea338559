"""Whether a layer still computes what one of our classes does, so that we may translate it."""

from collections.abc import Collection
from typing import Any

_DECIDING = ("__call__", "forward", "basis", "fixed_part", "train")


def built_in_class(caller: str, layer: Any, known: Collection[type]) -> type:
    """The layer's nearest class among `known`. A subclass passes, unless it overrides what decides."""
    name, kind = type(layer).__name__, next((kind for kind in type(layer).__mro__ if kind in known), None)
    if kind is None:
        shown = f"the function {layer.name}" if name == "Function" and hasattr(layer, "name") else name
        raise ValueError(f"{caller}: cannot translate {shown}; it knows only minigrad's built-in layers")
    for method in _DECIDING:
        if hasattr(kind, method) and getattr(getattr(layer, method), "__func__", 0) != getattr(kind, method):
            raise ValueError(f"{caller}: cannot translate {name}, which overrides {kind.__name__}.{method}")
    return kind

"""Whether a layer still computes what one of our classes does. If not, its own code is what must run."""

from collections.abc import Collection, Iterable
from typing import Any

from minigrad.guards.layers import COMPUTING


def overridden(layer: Any, kind: type, methods: Iterable[str] = COMPUTING) -> str | None:
    """The first of these methods of `kind` that a subclass, or the layer itself, has replaced."""
    for name in methods:
        if getattr(getattr(layer, name, None), "__func__", None) is not getattr(kind, name, None):
            return name
    return None


def built_in_class(caller: str, layer: Any, known: Collection[type]) -> type:
    """The layer's nearest class among `known`. A subclass passes, unless it overrides what decides."""
    name, kind = type(layer).__name__, next((kind for kind in type(layer).__mro__ if kind in known), None)
    if kind is None:
        shown = f"the function {layer.name}" if name == "Function" and hasattr(layer, "name") else name
        raise ValueError(f"{caller}: cannot translate {shown}; it knows only minigrad's built-in layers")
    if method := overridden(layer, kind, filter(dir(kind).__contains__, (*COMPUTING, "__call__", "train"))):
        raise ValueError(f"{caller}: cannot translate {name}, which overrides {kind.__name__}.{method}")
    return kind

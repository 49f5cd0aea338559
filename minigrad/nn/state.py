"""What a model's saved numbers belong to: the settings of its layers."""

from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np

from minigrad.nn.overrides import overridden

Settings: TypeAlias = dict[str, Any]  # one layer's, in JSON's types, with the name of its "class"


class StateDict(dict[str, Any]):
    """Tensors by name. It also knows each learned activation's settings and starting shape, by name."""

    def __init__(self, *tensors: Any) -> None:
        super().__init__(*tensors)
        self.settings: dict[str, Settings] = {}
        self.starts: dict[str, Any] = {}


def activation_settings(layer: Any) -> Settings:
    """The class that says what a layer computes, and its public numbers, texts and short lists of those."""
    found = {}
    for name, value in vars(layer).items():
        items = list(value) if isinstance(value, (tuple, list)) else [value]
        simple = all(isinstance(item, (int, float, str, np.generic)) for item in items)
        simple = simple or (isinstance(value, np.ndarray) and value.dtype.kind in "biuf")
        if simple and not name.startswith("_") and name != "training" and np.size(value) <= 1000:
            found[name] = np.asarray(value).tolist()
    alike = [kind for kind in type(layer).__mro__ if not overridden(layer, kind)] or [type(layer)]
    return {**found, "class": alike[-1].__name__}


def differences(saved: Mapping[str, Settings], own: Mapping[str, Settings]) -> list[str]:
    """What differs in the layers that both know, in words."""
    found = []
    for name in filter(own.__contains__, saved):
        then, now = saved[name], own[name]
        keys = ["class"] if then.get("class") != now["class"] else filter(now.__contains__, then)
        changed = [key for key in keys if then.get(key) != now[key]]
        if changed:
            was, has = (", ".join(f"{key}={side.get(key)!s:.60}" for key in changed) for side in (then, now))
            found.append(f"layer '{name}' was saved with {was}, but has {has}")
    return found

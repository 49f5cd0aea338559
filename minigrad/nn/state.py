"""What saved numbers must agree with to be loaded: the settings of a model's layers, and its ties."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np

from minigrad.core.engine import owner
from minigrad.core.tensor import Tensor

Settings: TypeAlias = dict[str, Any]  # one layer's, in JSON's types, with the name of its "class"


class StateDict(dict[str, Any]):
    """Tensors by name. It also knows each learned activation's settings and starting shape, by name."""

    def __init__(self, *tensors: Any) -> None:
        super().__init__(*tensors)
        self.settings: dict[str, Settings] = {}
        self.starts: dict[str, Any] = {}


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


def conflicts(own: Mapping[str, Tensor], given: Mapping[str, Tensor]) -> list[str]:
    """Tied tensors share their memory. In words, the values of `given` that loading into `own` would lose."""
    sharing = defaultdict(list)
    for name in given:
        sharing[id(owner(own[name].data))].append(name)
    return [
        f"{' and '.join(names)} are tied in the model, but their saved values differ"
        for names in sharing.values()
        if len(names) > 1 and not _all_fit([own[name] for name in names], [given[name] for name in names])
    ]


def _all_fit(targets: list[Tensor], values: list[Tensor]) -> bool:
    """Write them all, read them back, and undo that. This holds for any views, such as a transposed one."""
    former = [target.data.copy() for target in targets]
    for target, value in zip(targets, values, strict=True):
        target.data[...] = value.to(target.device).data
    found = [target.numpy() for target in targets]
    for target, array in zip(targets, former, strict=True):
        target.data[...] = array
    pairs = zip(found, values, strict=True)
    return all(
        np.array_equal(array, value.numpy().astype(array.dtype), equal_nan=True) for array, value in pairs
    )

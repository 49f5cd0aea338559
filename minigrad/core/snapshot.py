"""Calling a function many times from one state, and leaving its layers and tensors as they were."""

import copy
import gc
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

from minigrad.backend import xp
from minigrad.core.tensor import Tensor

# Their globals hold nobody's layers, and lead on to all of Python's.
_NO_STATE = ("minigrad.backend", "minigrad.core.", "minigrad.guards.", "minigrad.nn.", "minigrad.ops.")


@contextmanager
def on_copies(roots: list[Any], changes: dict[Tensor, dict[str, Any]]) -> Iterator[Callable[[], None]]:
    """Yields `reset`, which gives each tensor and layer that `roots` reach fresh copies of its attributes.

    `changes` has other attributes for some tensors. In the end all get their own back, which nothing touched.
    """
    found = [(owner, vars(owner)) for owner in _reached(roots)]
    changed = {id(x): attributes for x, attributes in changes.items()}

    def reset() -> None:
        for owner, own in found:
            copies = {name: _copy(value) for name, value in changed.get(id(owner), own).items()}
            object.__setattr__(owner, "__dict__", copies)

    try:
        yield reset
    finally:
        for owner, own in found:
            object.__setattr__(owner, "__dict__", own)


def _copy(value: Any) -> Any:
    if isinstance(value, np.random.Generator):
        return copy.deepcopy(value)
    return value.copy() if type(value) in (list, dict, set, xp(value).ndarray) else value


def _reached(roots: list[Any]) -> Iterator[Any]:
    """The tensors and layers that these objects hold or name, however deep."""
    seen, stack = {}, list(roots)
    while stack:
        value = stack.pop()
        if id(value) in seen or isinstance(value, (type, ModuleType)):
            continue
        seen[id(value)] = value
        if isinstance(value, Tensor):
            is_data_set = type(value) is Tensor and value.size > 1 << 20  # too large to copy at each call
            if not is_data_set or any(value is root for root in roots):
                yield value
        elif isinstance(value, FunctionType):
            stack += [value.__closure__, value.__defaults__, value.__kwdefaults__, *_named_globals(value)]
        else:
            stack += gc.get_referents(value)
            if hasattr(type(value), "forward") and hasattr(type(value), "named_parameters"):
                yield value


def _named_globals(function: FunctionType) -> list[Any]:
    """The globals that a function's code names, as `layer` or as `models.layer`."""

    def names(code: CodeType) -> set[str]:
        return set(code.co_names).union(*(names(c) for c in code.co_consts if isinstance(c, CodeType)))

    if function.__globals__.get("__name__", "").startswith(_NO_STATE):
        return []
    used = names(function.__code__)
    values = [function.__globals__.get(name) for name in used]
    return values + [vars(v).get(name) for v in values if isinstance(v, (type, ModuleType)) for name in used]

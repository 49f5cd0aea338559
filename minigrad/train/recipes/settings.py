"""Typed settings: filling a frozen dataclass from TOML values, with an error that names the key."""

import difflib
import math
import typing
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields, is_dataclass, replace
from typing import Any, TypeVar

from minigrad.guards.arguments import UsageError

Settings = TypeVar("Settings", bound=Any)


@dataclass(frozen=True)
class Rule:
    """What a setting means, and what it may be."""

    meaning: str
    least: float = 0
    below: float = math.inf
    choices: Sequence[str] = ()
    limits: tuple[float, float] = (0, math.inf)  # for a value other than 0, in a run that is to start


def setting(default: Any, meaning: str, **bounds: Any) -> Any:
    return field(default=default, metadata={"rule": Rule(meaning, **bounds)})


def updated(settings: Settings, values: Mapping[str, Any], prefix: str = "") -> Settings:
    """A copy with these values. Keys may be dotted, and tables nested."""
    known = {f.name: f for f in fields(settings)}
    for key, value in values.items():
        name, dot, rest = key.partition(".")
        if name not in known or (dot and not is_dataclass(getattr(settings, name))):
            raise UsageError(
                f"unknown setting '{prefix}{key}'; {_suggestion(key, flattened(settings), prefix)}"
            )
        current, value = getattr(settings, name), {rest: value} if dot else value
        if not is_dataclass(current):
            value = _checked(prefix + name, value, known[name].type, known[name].metadata["rule"])
        elif isinstance(value, Mapping):
            value = updated(current, value, f"{prefix}{name}.")
        else:
            raise UsageError(
                f"'{prefix}{name}' is a table, with the settings {', '.join(flattened(current))}"
            )
        settings = replace(settings, **{name: value})
    return settings


def declared(settings: Any, prefix: str = "") -> Iterator[tuple[str, Any, Rule]]:
    """Every setting's dotted key, value and rule."""
    for entry in fields(settings):
        if is_dataclass(value := getattr(settings, entry.name)):
            yield from declared(value, f"{prefix}{entry.name}.")
        else:
            yield prefix + entry.name, value, entry.metadata["rule"]


def flattened(settings: Any) -> dict[str, Any]:
    return {key: value for key, value, _ in declared(settings)}


def differences(former: Any, current: Any) -> str:
    """The settings that have changed, in words. It is empty if none has."""
    before, now = flattened(former), flattened(current)
    return "; ".join(f"{k} was {before[k]!r} and is now {now[k]!r}" for k in now if before[k] != now[k])


def _suggestion(key: str, keys: Iterable[str], prefix: str) -> str:
    close = [k for k in keys if k.endswith(f".{key}")] or difflib.get_close_matches(key, list(keys), 2)
    if close:
        return f"did you mean {' or '.join(repr(prefix + k) for k in close)}?"
    return f"there are {', '.join(dict.fromkeys(prefix + k.partition('.')[0] for k in keys))}"


def _checked(key: str, value: Any, kind: Any, rule: Rule) -> Any:
    if typing.get_origin(kind) is tuple:  # one value stands for a list of one
        items = value if isinstance(value, (list, tuple)) else [value]
        return tuple(_checked(key, item, typing.get_args(kind)[0], rule) for item in items)
    if type(value) is not kind and (kind, type(value)) != (float, int):
        wanted = {int: "a whole number", float: "a number", bool: "true or false", str: "text"}[kind]
        raise UsageError(f"{key} must be {wanted}, not {value!r}")
    too_long = type(value) is int and value >= 2**63  # for TOML
    if kind in (int, float) and (too_long or not rule.least <= value < rule.below):
        upper = "finite" if rule.below == math.inf else f"below {rule.below:,}"
        raise UsageError(f"{key} must be at least {rule.least} and {upper}, not {value}")
    if rule.choices and (value := value.lower()) not in rule.choices:
        raise UsageError(f"{key} must be one of {', '.join(rule.choices)}, not {value!r}")
    return kind(value)

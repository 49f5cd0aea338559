"""A parameter group's learning rate under a schedule: lr = initial_lr · lr_factor."""

import math
from collections.abc import Mapping
from typing import Any

SCHEDULE_KEYS = ("initial_lr", "lr_factor")


def was_changed(group: Mapping[str, Any]) -> bool:
    """Whether "lr" is no longer what a schedule made it."""
    return "lr_factor" in group and not math.isclose(group["lr"], group["initial_lr"] * group["lr_factor"])


def initial_rate(group: Mapping[str, Any]) -> float:
    """The rate before the schedule's factor. A change of "lr" changes it in proportion."""
    if was_changed(group):
        return group["lr"] / (group["lr_factor"] or 1)
    return group.get("initial_lr", group["lr"])


def unschedule(group: dict[str, Any], rate: float) -> None:
    group["lr"] = rate
    for key in SCHEDULE_KEYS:
        group.pop(key, None)

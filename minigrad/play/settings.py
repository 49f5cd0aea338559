"""What a visitor can set, the limits of each setting, and its form in the page's address."""

import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any
from urllib.parse import urlencode

from minigrad.experiments.comparison.demonstrations import DEMONSTRATIONS
from minigrad.nn.activations import FIXED

CHOICES = {
    "task": tuple(DEMONSTRATIONS),
    "fixed": tuple(FIXED),
    "learned": ("kaf", "fourier", "prelu"),
    "hand_over": ("exact", "fit", "tanh"),
}
LIMITS = {
    "width": (2, 128),
    "rate": (0.0001, 100),
    "order": (1, 20),
    "gamma": (0.05, 20),
    "frozen": (0, 1),
    "seed": (0, 999_999),
}
# For each task: a width, a rate and the first layer's gain. `compare`'s search picks these for learned arms.
USUAL = {
    "spirals": (8, 0.03, 4),
    "modular": (96, 0.1, 1),
    "hidden-link": (16, 0.1, 3),
    "picture": (48, 0.01, 5),
}


@dataclass(frozen=True)
class Settings:
    task: str = "spirals"
    fixed: str = "relu"
    learned: str = "kaf"
    width: int = 8
    rate: float = 0.03
    order: int = 5
    gamma: float = 1.67
    frozen: int = 0
    hand_over: str = "exact"
    seed: int = 0

    def on(self, task: str) -> "Settings":
        """The same on another task, at that task's usual width and rate."""
        return replace(self, task=task, width=USUAL[task][0], rate=USUAL[task][1])

    def query(self) -> str:
        return urlencode(asdict(self))


PRESETS = {
    "spirals": (
        Settings(),
        "A ReLU unit folds the plane once, but a learned one bends into waves and follows the spirals.",
    ),
    "bowl": (
        Settings().on("modular"),
        "On modular addition, the learned function turns into a bowl, and gets the sums right far sooner.",
    ),
    "frozen": (
        Settings(frozen=1).on("modular"),
        "Frozen, the KAF does about as well as ReLU, until you untick the box and let it learn.",
    ),
    "right-guess": (
        Settings(fixed="abs").on("modular"),
        "A fixed function can win, if you know which one to pick: here it is |x|.",
    ),
    "hand-over": (
        Settings(learned="fourier").on("picture"),
        "Hand over at any step. The exact way keeps what the network has learned, and the paper's loses it.",
    ),
}


def from_address(query: Mapping[str, str]) -> tuple[Settings, list[str]]:
    """The settings that an address asks for, and the names of those that had to be changed or ignored."""
    settings, refused = PRESETS.get(query.get("preset", ""), (Settings(), ""))[0], []
    if query.get("preset", "spirals") not in PRESETS:
        refused.append("preset")
    if query.get("task") in USUAL:
        settings = settings.on(query["task"])
    for name, default in asdict(settings).items():
        if name not in query:
            continue
        value: Any = query[name] if query[name] in CHOICES.get(name, ()) else default
        if name in LIMITS:
            value = type(default)(number(query[name], *LIMITS[name], default))
        if value != (number(query[name], -1e300, 1e300, None) if name in LIMITS else query[name]):
            refused.append(name)
        settings = replace(settings, **{name: value})
    return settings, refused


def number(text: str, least: float, most: float, default: Any) -> Any:
    """The number in this text, brought within the limits. `default` if there is none."""
    try:
        value = float(text)
    except ValueError:
        return default
    return default if math.isnan(value) else min(max(value, least), most)

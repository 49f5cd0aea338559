"""What a visitor can set, the limits of each setting, and its form in the page's address."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any
from urllib.parse import urlencode

from minigrad.experiments.comparison.demonstrations import DEMONSTRATIONS
from minigrad.nn.activations import FIXED
from minigrad.play.address import Address

WAYS = {"exact": "the exact way", "fit": "the fitted way", "tanh": "the paper's way"}
CHOICES = {
    "task": tuple(DEMONSTRATIONS),
    "fixed": tuple(FIXED),
    "learned": ("kaf", "fourier", "prelu"),
    "hand_over": tuple(WAYS),
}
LIMITS = {
    "width": (2, 128),
    "rate": (0.0001, 100),
    "order": (1, 20),
    "gamma": (0.05, 20),
    "frozen": (0, 1),
    "seed": (0, 999_999),
}
# What a visitor may write in an address for a setting: its label on the page, or its usual name elsewhere.
OTHER_NAMES = {
    "learning rate": "rate",
    "lr": "rate",
    "bandwidth": "gamma",
    "freeze": "frozen",
    "way": "hand_over",
}
# For each task: a width, a rate and the first layer's gain. They suit the learned arms.
USUAL = {
    "spirals": (8, 0.03, 4),
    "modular": (96, 0.1, 1),
    "hidden-link": (16, 0.1, 3),
    "picture": (48, 0.01, 5),
}
# A sine's gain sets the frequencies of its waves. Here `compare`'s search picks another for it.
SINE_GAINS = {"picture": 20}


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
        "Frozen, the KAF cannot turn into a bowl, and starts as slowly as ReLU. Untick the box to free it.",
    ),
    "right-guess": (
        Settings(fixed="abs").on("modular"),
        "A fixed function is enough, if you know which one to pick: here it is |x|.",
    ),
    "hand-over": (
        Settings(learned="fourier").on("picture"),
        "Hand over at any step. The exact way keeps what the network has learned, and the paper's loses it.",
    ),
}


def headline_for(settings: Settings, handed_over: bool) -> str:
    """That of the preset with these settings, if any. All but one speak of a fixed side that stays fixed."""
    for name, (preset, headline) in PRESETS.items():
        if replace(preset, hand_over=settings.hand_over) == settings:
            return headline if name == "hand-over" or not handed_over else ""
    return ""


def from_address(query: Mapping[str, str]) -> tuple[Settings, list[str]]:
    """The settings that an address asks for, and a note on each part that had to be changed or ignored."""
    address = Address(query)
    start = PRESETS[address.choice("preset", PRESETS, "spirals")][0]
    if query.get("task") in USUAL:
        start = start.on(query["task"])
    chosen: dict[str, Any] = {}
    for name, options in CHOICES.items():
        chosen[name] = address.choice(name, options, getattr(start, name))
    for name, limits in LIMITS.items():
        chosen[name] = address.number(name, limits, getattr(start, name))
    return Settings(**chosen), address.notes(OTHER_NAMES)


def stops(name: str, settings: Settings) -> list[float]:
    """The values on a logarithmic slider: round ones, the default, and that of these settings."""
    least, most = LIMITS[name]
    grid = {float(f"{digits}e{power}") for digits in (1, 1.5, 2, 3, 5, 7) for power in range(-4, 3)}
    grid |= {getattr(Settings, name), getattr(settings, name)}
    return sorted(value for value in grid if least <= value <= most)

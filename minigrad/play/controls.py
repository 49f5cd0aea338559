"""A widget for each of a race's settings, kept in step with them both ways."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from bokeh.models import Checkbox, CustomJSTickFormatter, Select, Slider

from minigrad.play.settings import CHOICES, LIMITS, Settings, from_address

_LOGARITHMIC = ("rate", "gamma")
_WAYS = [("exact", "exact"), ("fit", "fitted"), ("tanh", "the paper's, from tanh")]


class Controls:
    """Calls `on_change(name, settings)` when a visitor changes the setting of that name."""

    def __init__(self, on_change: Callable[[str, Settings], None]) -> None:
        self.on_change, self.settings, self.syncing = on_change, Settings(), False
        self.widgets: dict[str, Any] = {
            "task": _select("task", "Task"),
            "fixed": _select("fixed", "Fixed"),
            "learned": _select("learned", "Learned"),
            "width": _slider("width", "Width"),
            "rate": _slider("rate", "Learning rate"),
            "order": _slider("order", "Fourier's order"),
            "gamma": _slider("gamma", "KAF's bandwidth γ"),
            "frozen": Checkbox(label="Freeze the shapes"),
            "hand_over": Select(title="Way to hand the fixed side over", options=_WAYS, width=210),
        }
        for name, widget in self.widgets.items():
            event = {Slider: "value_throttled", Checkbox: "active"}.get(type(widget), "value")
            widget.on_change(event, partial(self._changed, name))

    def show(self, settings: Settings) -> None:
        self.settings, self.syncing = settings, True
        for name, widget in self.widgets.items():
            value = _position(name, getattr(settings, name))
            widget.update(**{"active": bool(value)} if name == "frozen" else {"value": value})
            if isinstance(widget, Slider):  # or a drag back to the last dragged value would be no change
                widget.set_from_json("value_throttled", value)
        self.syncing = False
        self.widgets["order"].disabled = settings.learned != "fourier"
        self.widgets["gamma"].disabled = settings.learned != "kaf"

    def _changed(self, name: str, attribute: str, old: Any, new: Any) -> None:
        if self.syncing:
            return
        value: Any = float(f"{10**new:.2g}") if name in _LOGARITHMIC else new if name in CHOICES else int(new)
        asked = self.settings.on(value) if name == "task" else replace(self.settings, **{name: value})
        # What a browser sends passes the same limits as an address.
        self.on_change(name, from_address({key: str(each) for key, each in vars(asked).items()})[0])


def _select(name: str, title: str) -> Any:
    return Select(title=title, options=list(CHOICES[name]), width=105)


def _slider(name: str, title: str) -> Any:
    least, most = (_position(name, limit) for limit in LIMITS[name])
    widget = Slider(title=title, start=least, end=most, value=least, step=1, width=160)
    if name in _LOGARITHMIC:
        widget.step = 0.05
        widget.format = CustomJSTickFormatter(code="return String(+(10 ** tick).toPrecision(2))")
    return widget


def _position(name: str, value: Any) -> Any:
    """Where a value lies on its widget."""
    return math.log10(value) if name in _LOGARITHMIC else value

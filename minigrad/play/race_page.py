"""The page where two networks train. Each tab gets a `RacePage`, and so a race of its own."""

import math
import time
from dataclasses import replace
from functools import partial
from typing import Any

from bokeh.models import Button, Checkbox, CustomJSTickFormatter, Select, Slider

from minigrad.play.race import Race
from minigrad.play.settings import CHOICES, LIMITS, PRESETS, Settings, from_address
from minigrad.play.side_view import SideView
from minigrad.play.widgets import Pacer, address_bar, fill, flowing, query_of, text

_PERIOD = 0.08  # seconds from one picture to the next
_TRAINING = 0.015  # of those, for training. The rest is for the picture, the controls and other tabs
_MOST_STEPS = 25  # for one picture
_WHILE_RUNNING = {"rate", "frozen", "hand_over"}  # any other setting starts a new race
_LOGARITHMIC = ("rate", "gamma")
_WAYS = {"tanh": "the paper's, from tanh", "fit": "fitted", "exact": "exact"}


class RacePage:
    def __init__(self, document: Any) -> None:
        self.document, self.ticking, self.syncing = document, None, False
        settings, refused = from_address(query_of(document))
        self.address, self.story, self.views = (
            address_bar(),
            text(),
            [SideView("fixed", with_truth=True), SideView("learned")],
        )
        self.views[1].loss_plot.y_range = self.views[0].loss_plot.y_range
        self.pacer = Pacer()
        self.progress = text(height=22, css_classes=["progress"])
        actions = {"Play": self.toggle, "Step": self.step, "Reset": self.reset, "Hand over": self.hand_over}
        self.buttons = {label: Button(label=label, width=100) for label in actions}
        for label, action in actions.items():
            self.buttons[label].on_click(action)
        self.buttons["Play"].button_type = "primary"
        self.controls = self._controls()
        self.begin(settings)

        links = " · ".join(f'<a href="?preset={name}">{name}</a>' for name in PRESETS)
        note = f"<br><b>The address had a value that is not allowed for: {', '.join(refused)}.</b>"
        play, step, reset, hand_over = self.buttons.values()
        *others, way = self.controls.values()
        fill(
            document,
            "Train",
            text(f"Presets: {links}{note if refused else ''}"),
            self.story,
            flowing([play, step, reset, way, hand_over]),
            self.progress,
            *(part for view in self.views for part in view.parts),
            flowing(others),
            text("One seed and one rate are no verdict. <code>minigrad compare</code> gives one."),
            self.address,
            self.pacer.widget,
        )

    def _controls(self) -> dict[str, Any]:
        def slider(name: str, title: str) -> Any:
            least, most = (_position(name, limit) for limit in LIMITS[name])
            widget = Slider(title=title, start=least, end=most, value=least, step=1, width=160)
            if name in _LOGARITHMIC:
                widget.update(
                    step=0.05,
                    format=CustomJSTickFormatter(code="return String(+(10 ** tick).toPrecision(2))"),
                )
            return widget

        titles = {"task": "Task", "fixed": "Fixed", "learned": "Learned"}
        controls: dict[str, Any] = {
            n: Select(title=t, options=list(CHOICES[n]), width=105) for n, t in titles.items()
        }
        titles = {
            "width": "Width",
            "rate": "Learning rate",
            "order": "Fourier's order",
            "gamma": "KAF's bandwidth γ",
        }
        controls |= {name: slider(name, title) for name, title in titles.items()}
        controls["frozen"] = Checkbox(label="Freeze the shapes")
        controls["hand_over"] = Select(
            title="Way to hand the fixed side over", options=list(_WAYS.items()), width=210
        )
        for name, widget in controls.items():
            event = {Slider: "value_throttled", Checkbox: "active"}.get(type(widget), "value")
            widget.on_change(event, partial(self.change, name))
        return controls

    def change(self, name: str, attribute: str, old: Any, new: Any) -> None:
        if self.syncing:
            return
        value: Any = float(f"{10**new:.2g}") if name in _LOGARITHMIC else new if name in CHOICES else int(new)
        now = self.race.settings
        # What a browser sends passes the same limits as an address.
        asked = vars(now.on(value) if name == "task" else replace(now, **{name: value}))
        settings, _ = from_address({key: str(each) for key, each in asked.items()})
        if name in _WHILE_RUNNING:
            self.race.settings = settings
            self.show_settings()
        else:
            self.begin(settings)

    def begin(self, settings: Settings) -> None:
        self.race = Race(settings)
        presets = [
            point for preset, point in PRESETS.values() if preset == replace(settings, hand_over="tanh")
        ]
        self.point = "".join(f"<b>{point}</b><br>" for point in presets)
        for view, side in zip(self.views, self.race.sides, strict=True):
            view.begin(side)
        self.show_settings()
        self.show()

    def toggle(self) -> None:
        if self.ticking is None and not self.race.diverged:
            self.ticking = self.document.add_periodic_callback(self.tick, 1000 * _PERIOD)
        elif self.ticking is not None:
            self.document.remove_periodic_callback(self.ticking)
            self.ticking = None
        self.show()

    def tick(self) -> None:
        if not self.document.session_context.session.connection_count:  # the tab has closed
            self.toggle()
            return
        pace = min(2 + self.race.steps // 30, _MOST_STEPS)  # slow at the start, where most happens
        until, last = time.perf_counter() + _TRAINING, self.race.steps + pace
        while time.perf_counter() < until and self.race.steps < last:
            self.race.step()
        self.race.measure()
        if self.race.diverged:
            self.toggle()
        elif self.pacer.is_ready():
            self.show()

    def step(self) -> None:
        if not self.race.diverged:
            self.race.step()
            self.race.measure()
        return self.toggle() if self.ticking else self.show()

    def reset(self) -> None:
        self.begin(self.race.settings)

    def hand_over(self) -> None:
        self.race.hand_over()
        self.show()

    def show(self) -> None:
        race = self.race
        self.buttons["Play"].update(label="Pause" if self.ticking else "Play", disabled=race.diverged)
        self.buttons["Hand over"].disabled = race.sides[0].handed_over is not None or race.diverged
        news = "<b>Diverged. Lower the rate, and reset.</b>" if race.diverged else ""
        if race.sides[0].handed_over is not None and not race.diverged:
            news = f"Handed over at step {race.sides[0].handed_over:,}."
        self.progress.text = f"Step {race.steps:,}. {news}"
        for side_view, side in zip(self.views, race.sides, strict=True):
            side_view.show(side, running=self.ticking is not None)
        self.pacer.sent()

    def show_settings(self) -> None:
        settings, self.syncing = self.race.settings, True
        for name, widget in self.controls.items():
            value = _position(name, getattr(settings, name))
            widget.update(**{"active": bool(value)} if name == "frozen" else {"value": value})
        self.syncing = False
        self.controls["order"].disabled = settings.learned != "fourier"
        self.controls["gamma"].disabled = settings.learned != "kaf"
        self.address.text = settings.query()
        view: Any = self.race.task.view
        self.story.text = f"{self.point}The pictures: {view.caption[0].lower()}{view.caption[1:]}"


def _position(name: str, value: Any) -> Any:
    """Where a value lies on its control."""
    return math.log10(value) if name in _LOGARITHMIC else value

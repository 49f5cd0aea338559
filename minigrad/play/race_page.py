"""The page where two networks train. Each tab gets a `RacePage`, and so a race of its own."""

import time
from dataclasses import replace
from typing import Any

from bokeh.models import Button

from minigrad.play.controls import Controls
from minigrad.play.race import Race
from minigrad.play.settings import PRESETS, Settings, from_address
from minigrad.play.side_view import SideView
from minigrad.play.widgets import Pacer, address_bar, fill, flowing, query_of, text

_PERIOD = 0.08  # seconds from one picture to the next
_TRAINING = 0.015  # of those, for training. The rest is for the picture, the controls and other tabs
_MOST_STEPS = 25  # for one picture
_WHILE_RUNNING = {"rate", "frozen", "hand_over"}  # any other setting starts a new race


class RacePage:
    def __init__(self, document: Any) -> None:
        self.document, self.ticking = document, None
        settings, refused = from_address(query_of(document))
        self.address, self.story, self.pacer = address_bar(), text(), Pacer()
        self.views = [SideView("fixed", with_truth=True), SideView("learned")]
        self.views[1].loss_plot.y_range = self.views[0].loss_plot.y_range
        self.progress = text(css_classes=["progress"])
        actions = {"Play": self.toggle, "Step": self.step, "Reset": self.reset, "Hand over": self.hand_over}
        self.buttons = {label: Button(label=label, width=100) for label in actions}
        for label, action in actions.items():
            self.buttons[label].on_click(action)
        self.buttons["Play"].button_type = "primary"
        self.controls = Controls(self.change)
        self.begin(settings)

        links = " · ".join(f'<a href="?preset={name}">{name}</a>' for name in PRESETS)
        note = f"<br><b>The address had a value that is not allowed for: {', '.join(refused)}.</b>"
        play, step, reset, hand_over = self.buttons.values()
        *others, way = self.controls.widgets.values()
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

    def change(self, name: str, settings: Settings) -> None:
        if name in _WHILE_RUNNING:
            self.race.settings = settings
            self.show_settings()
        else:
            self.begin(settings)

    def begin(self, settings: Settings) -> None:
        self.race = Race(settings)
        plain = replace(settings, hand_over=Settings.hand_over)  # a preset's point holds for each way
        self.point = "".join(f"<b>{point}</b><br>" for preset, point in PRESETS.values() if preset == plain)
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
        self.controls.show(self.race.settings)
        self.address.text = self.race.settings.query()
        view: Any = self.race.task.view
        self.story.text = f"{self.point}The pictures: {view.caption[0].lower()}{view.caption[1:]}"

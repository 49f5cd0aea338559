"""The page where two networks train. Each tab gets a `RacePage`, and so a race of its own."""

import time
from dataclasses import asdict
from typing import Any

from minigrad.play import settings as options
from minigrad.play.page import Page
from minigrad.play.race import Race
from minigrad.play.settings import Settings, from_address
from minigrad.play.side_view import SideView

_PERIOD = 0.08  # seconds from one picture to the next
_TRAINING = 0.015  # of those, for training. The rest is for the picture, the controls and other tabs
_MOST_STEPS = 25  # for one picture
_WHILE_RUNNING = {"rate", "frozen", "hand_over"}  # any other setting starts a new race


class RacePage(Page):
    title = "Train"
    buttons = ("toggle", "step", "reset", "swap")

    def __init__(self, document: Any) -> None:
        super().__init__(document)
        settings, self.notes = from_address(self.query)
        self.ticking: Any = None
        self.views = fixed, learned = SideView("fixed"), SideView("learned")
        learned.loss_plot.y_range = fixed.loss_plot.y_range
        self.begin(settings)
        self.open("race.html", fixed.plots + learned.plots, options=options, settings=settings)

    def change(self, name: str, value: str) -> None:
        """What a browser sends passes the same limits as an address."""
        kept = {key: str(each) for key, each in asdict(self.race.settings).items()}
        if name == "task":  # it brings its own
            del kept["width"], kept["rate"]
        settings = from_address({**kept, name: value})[0]
        if name in _WHILE_RUNNING:
            self.race.settings = settings
        else:
            self.begin(settings)

    def begin(self, settings: Settings) -> None:
        self.race = Race(settings)
        for view, side in zip(self.views, self.race.sides, strict=True):
            view.begin(side)

    def toggle(self) -> None:
        if self.ticking:
            self.pause()
        elif not self.race.diverged:
            self.ticking = self.document.add_periodic_callback(self.tick, 1000 * _PERIOD)

    def pause(self) -> None:
        if self.ticking:
            self.document.remove_periodic_callback(self.ticking)
        self.ticking = None

    def tick(self) -> None:
        pace = min(2 + self.race.steps // 30, _MOST_STEPS)  # slow at the start, where most happens
        until, last = time.perf_counter() + _TRAINING, self.race.steps + pace
        while time.perf_counter() < until and self.race.steps < last:
            self.race.step()
        self.race.measure()
        if self.race.diverged or not self.document.session_context.session.connection_count:  # or closed
            self.pause()
        # One picture may be on its way while the next is made. With more, a slow browser would fall behind.
        if not self.ticking or self.sent - self.drawn < 2:
            self.show()

    def step(self) -> None:
        self.pause()
        if not self.race.diverged:
            self.race.step()
            self.race.measure()

    def reset(self) -> None:
        self.begin(self.race.settings)

    def swap(self) -> None:
        self.race.hand_over()

    def show(self) -> None:
        race = self.race
        view: Any = race.task.view
        disabled = []
        if race.diverged:
            disabled = ["toggle", "step", "swap"]
        elif race.sides[0].handed_over is not None:
            disabled = ["swap"]
        texts = {
            "point": race.headline(),
            "caption": view.caption,
            "steps": f"{race.steps:,}",
            "news": race.news(),
            "toggle": "Pause" if self.ticking else "Play",
        }
        for side_view, side in zip(self.views, race.sides, strict=True):
            texts |= side_view.show(side, running=self.ticking is not None)
        self.send(texts, values=asdict(race.settings), query=race.settings.query(), disabled=disabled)

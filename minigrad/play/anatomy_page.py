"""The page with one activation, and a slider for each of its coefficients."""

from functools import partial
from typing import Any

from bokeh.models import Button, ColumnDataSource, Select, Slider
from bokeh.palettes import Category10

from minigrad.play import anatomy
from minigrad.play.anatomy import LARGEST_WEIGHT, PROBES, XS
from minigrad.play.widgets import address_bar, fill, flowing, plot, query_of, text
from minigrad.viz.style import BLUE, RED


class AnatomyPage:
    def __init__(self, document: Any) -> None:
        basis, weights, step = anatomy.from_address(query_of(document))
        self.basis = Select(title="Basis", options=list(anatomy.BASES), value=basis, width=100)
        self.step = Slider(
            title="Step h",
            start=anatomy.STEP_LIMITS[0],
            end=anatomy.STEP_LIMITS[1],
            value=step,
            step=0.01,
            width=160,
        )
        self.colours = list(Category10[len(weights)])
        limits: Any = {
            "start": -LARGEST_WEIGHT,
            "end": LARGEST_WEIGHT,
            "value": 0,
            "step": 0.01,
            "width": 160,
        }
        self.sliders = [Slider(bar_color=colour, **limits) for colour in self.colours]
        self.terms, self.curves, self.probes = (ColumnDataSource() for _ in range(3))
        self.address, self.miss, self.syncing = address_bar(), text(css_classes=["miss"]), False
        self.set_weights(weights)

        buttons = [Button(label=f"Start as {start}", width=105) for start in anatomy.STARTS]
        for button, start in zip(buttons, anatomy.STARTS, strict=True):
            button.on_click(partial(self.start_as, start))
        self.basis.on_change("value", lambda attribute, old, new: self.start_as("relu"))
        for slider in (*self.sliders, self.step):
            slider.on_change("value", lambda attribute, old, new: self.show())

        left = plot("The terms, and their sum in black", 350, 300, x_axis_label="input x")
        left.multi_line("xs", "ys", source=self.terms, color="colour", width=1.2)
        left.line("x", "total", source=self.curves, color="black", width=3)
        right = plot("The slope: analytic line, finite-difference dots", 350, 300, x_axis_label="input x")
        right.line("x", "slope", source=self.curves, color=BLUE, width=2)
        right.scatter("x", "difference", source=self.probes, color=RED, size=5)
        story = "<b>A learned activation is a weighted sum of fixed terms. Move the weights yourself.</b>"
        story += "<br>In the waves, t is π·x/4, with x clipped to ±3."
        controls = flowing([self.basis, *buttons, self.step])
        fill(
            document,
            "One activation",
            text(story),
            flowing([left, right]),
            self.miss,
            flowing(self.sliders),
            controls,
            self.address,
        )

    def start_as(self, start: str) -> None:
        self.set_weights(anatomy.weights_for(self.basis.value, start))

    def set_weights(self, weights: list[float]) -> None:
        self.syncing = True
        for slider, name, weight in zip(
            self.sliders, anatomy.names_for(self.basis.value), weights, strict=True
        ):
            slider.update(title=name, value=weight)
        self.syncing = False
        self.show()

    def show(self) -> None:
        if self.syncing:
            return
        weights = ",".join(f"{slider.value:.2f}" for slider in self.sliders)
        query = {"basis": self.basis.value, "w": weights, "h": f"{self.step.value:.2f}"}
        parts = anatomy.dissect(*anatomy.from_address(query))
        self.terms.data = {"xs": [XS] * len(parts.terms), "ys": list(parts.terms), "colour": self.colours}
        self.curves.data = {"x": XS, "total": parts.total, "slope": parts.slope}
        self.probes.data = {"x": XS[PROBES], "difference": parts.differences}
        miss = abs(parts.differences - parts.slope[PROBES]).max()
        self.miss.text = f"The dots are (f(x + h) − f(x − h)) / 2h. They miss the line by at most {miss:.2g}."
        self.address.text = "&".join(f"{name}={value}" for name, value in query.items())

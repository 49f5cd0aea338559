"""The page with one activation, and a slider for each of its coefficients."""

from typing import Any

from bokeh.models import ColumnDataSource
from bokeh.palettes import Category10

from minigrad.play import anatomy
from minigrad.play.anatomy import PROBES, XS
from minigrad.play.page import Page, plot
from minigrad.viz.style import BLUE, RED


class AnatomyPage(Page):
    title = "One activation"
    buttons = ("start_as",)

    def __init__(self, document: Any) -> None:
        super().__init__(document)
        (self.basis, self.weights, self.step), self.notes = anatomy.from_address(self.query)
        self.colours = list(Category10[len(self.weights)])
        self.terms, self.curves, self.probes = (ColumnDataSource() for _ in range(3))
        left, right = plot("terms", x_axis_label="input x"), plot("slope", x_axis_label="input x")
        left.multi_line("xs", "ys", source=self.terms, color="colour", width=1.2)
        left.line("x", "total", source=self.curves, color="black", width=3)
        right.line("x", "slope", source=self.curves, color=BLUE, width=2)
        right.scatter("x", "difference", source=self.probes, color=RED, size=5)
        self.open("anatomy.html", [left, right], anatomy=anatomy, colours=self.colours)

    def values(self) -> dict[str, str]:
        weights = {f"w{i}": f"{weight:z.2f}" for i, weight in enumerate(self.weights, 1)}
        return {"basis": self.basis, **weights, "h": f"{self.step:.2f}"}

    def change(self, name: str, value: str) -> None:
        self.basis, self.weights, self.step = anatomy.from_address({**self.values(), name: value})[0]
        if name == "basis":
            self.start_as("relu")

    def start_as(self, start: str) -> None:
        self.weights = anatomy.weights_for(self.basis, start)

    def show(self) -> None:
        parts = anatomy.dissect(self.basis, self.weights, self.step)
        self.terms.data = {"xs": [XS] * len(parts.terms), "ys": list(parts.terms), "colour": self.colours}
        self.curves.data = {"x": XS, "total": parts.total, "slope": parts.slope}
        self.probes.data = {"x": XS[PROBES], "difference": parts.differences}
        texts = {f"name-w{i}": name for i, name in enumerate(anatomy.names_for(self.basis), 1)}
        texts["miss"] = f"{abs(parts.differences - parts.slope[PROBES]).max():.2g}"
        basis, *weights, step = self.values().values()
        self.send(texts, values=self.values(), query=f"basis={basis}&w={','.join(weights)}&h={step}")

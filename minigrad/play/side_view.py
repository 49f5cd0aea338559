"""One side of the race on the page: its numbers, its picture, its losses and its activations."""

from typing import Any

import numpy as np
from bokeh.models import ColumnDataSource, LinearColorMapper, Range1d, Span
from matplotlib import colormaps, colors

from minigrad.play.race import Point, Side
from minigrad.play.widgets import flowing, plot, text
from minigrad.viz.style import BLUE, DARK, GREEN, ORANGE, RED


class SideView:
    def __init__(self, name: str) -> None:
        self.status = text(height=22, css_classes=[f"status-{name}"])
        self.image, self.losses = (
            ColumnDataSource({"image": []}),
            ColumnDataSource({n: [] for n in Point._fields}),
        )
        self.lines = ColumnDataSource({"xs": [], "learned": [], "start": [], "colour": []})
        self.bars = ColumnDataSource({"xs": [], "ys": [], "colour": []})
        self.colours = LinearColorMapper(palette=["white"])
        self.moment = Span(
            location=0, dimension="height", line_dash="dashed", visible=False, name=f"moment-{name}"
        )
        self.parts = [self.status, flowing([self._picture(), self._loss_curves(), self._activations()])]

    def _picture(self) -> Any:
        drawn = plot("What it has learned", 250, 250, x_range=(0, 1), y_range=(0, 1))
        drawn.image("image", 0, 0, 1, 1, source=self.image, color_mapper=self.colours)
        drawn.axis.visible = False
        return drawn

    def _loss_curves(self) -> Any:
        drawn = plot("Loss: training blue, test green", y_axis_type="log", x_axis_label="step")
        drawn.line("step", "train_loss", source=self.losses, color=BLUE, width=2)
        drawn.line("step", "test_loss", source=self.losses, color=GREEN, width=2)
        drawn.add_layout(self.moment)
        self.loss_plot = drawn
        return drawn

    def _activations(self) -> Any:
        drawn = plot(
            "Activation: layer 1 red, layer 2 amber", x_axis_label="input (shaded: how often; dashed: start)"
        )
        drawn.extra_y_ranges = {"share": Range1d(0, 2.5)}
        drawn.patches(
            "xs", "ys", source=self.bars, color="colour", alpha=0.2, line_color=None, y_range_name="share"
        )
        shapes = [
            drawn.multi_line("xs", "start", source=self.lines, color=DARK, line_dash="dashed"),
            drawn.multi_line("xs", "learned", source=self.lines, color="colour", width=2.5),
        ]
        drawn.y_range.renderers = shapes
        return drawn

    def begin(self, side: Side) -> None:
        view: Any = side.task.view
        palette = [colors.to_hex(colour) for colour in colormaps[view.colours](np.linspace(0, 1, 64))]
        self.colours.update(palette=palette, low=float(view.truth.min()), high=float(view.truth.max()))

    def show(self, side: Side, coarse: bool) -> None:
        last, unit = side.curve[-1], "%" if side.task.data.classes else ""
        state = "<b>diverged</b>" if side.diverged else f"test error <b>{last.test_error:.3g}{unit}</b>"
        self.status.text = f"<b>{side.name}</b>, {side.parameters:,} parameters: {state}"
        self.moment.update(visible=side.handed_over is not None, location=side.handed_over or 0)
        curve = np.array(side.curve, np.float32).clip([0, 1e-6, 1e-6, 0], 1e30)  # for a log axis
        self.losses.data = dict(zip(Point._fields, curve.T, strict=True))
        if side.diverged:
            return
        self.image.data = {"image": [side.picture(coarse)[::-1]]}
        layers = side.activations()
        tints = [RED, ORANGE][: len(layers)]
        shapes = {name: [getattr(layer, name)[0] for layer in layers] for name in ("xs", "learned", "start")}
        self.lines.data = {**shapes, "colour": tints}
        edges = [np.linspace(layer.xs[0, 0], layer.xs[0, -1], layer.histogram.size + 1) for layer in layers]
        heights = [layer.histogram[0] / max(layer.histogram.max(), 1e-9) for layer in layers]
        outlines = {"xs": [e.repeat(2) for e in edges], "ys": [np.pad(h.repeat(2), 1) for h in heights]}
        self.bars.data = {**outlines, "colour": tints}

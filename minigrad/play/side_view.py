"""One side of the race on the page: its numbers, its picture, its losses and its activations."""

from typing import Any

import numpy as np
from bokeh import models
from bokeh.models import ColumnDataSource
from matplotlib import colormaps, colors

from minigrad.play.loss_curve import Point
from minigrad.play.page import plot
from minigrad.play.race import Side
from minigrad.play.settings import WAYS
from minigrad.train.curves import LayerShapes
from minigrad.viz.changes import in_use
from minigrad.viz.style import BLUE, DARK, GREEN, ORANGE, RED


class SideView:
    def __init__(self, name: str) -> None:
        self.name, self.shown = name, 0
        self.image = ColumnDataSource({"image": []}, name=f"image-{name}")
        self.losses = ColumnDataSource({n: [] for n in Point._fields}, name=f"losses-{name}")
        self.shapes = ColumnDataSource({n: [] for n in ("xs", "learned", "start", "edges", "bars", "colour")})
        self.colours = models.LinearColorMapper(palette=["white"])
        self.moment = models.Span(location=0, dimension="height", line_dash="dashed", name=f"moment-{name}")
        self.way = models.Label(x=0, y=4, y_units="screen", text_font_size="12px", name=f"way-{name}")
        self.truth = ColumnDataSource({"image": []})
        pictures = [self._picture(f"picture-{name}", self.image), self._picture(f"truth-{name}", self.truth)]
        self.plots = [*pictures, self._loss_curves(), self._activations()]

    def _picture(self, name: str, source: Any) -> Any:
        drawn = plot(name, x_range=(0, 1), y_range=(0, 1), x_axis_type=None, y_axis_type=None)
        drawn.image("image", 0, 0, 1, 1, source=source, color_mapper=self.colours)
        return drawn

    def _loss_curves(self) -> Any:
        drawn = plot(f"loss-{self.name}", y_axis_type="log", x_axis_label="step")
        drawn.line("step", "train_loss", source=self.losses, color=BLUE, width=2)
        drawn.line("step", "test_loss", source=self.losses, color=GREEN, width=2)
        drawn.center = [self.moment, self.way]
        drawn.yaxis.ticker.desired_num_ticks, drawn.yaxis.major_label_policy = 8, models.NoOverlap()
        drawn.x_range.update(start=0, default_span=100)
        # Bokeh's own labels round a lone tick to a power of ten.
        drawn.yaxis.formatter = models.CustomJSTickFormatter(code="return String(+tick.toPrecision(3))")
        self.loss_plot = drawn
        return drawn

    def _activations(self) -> Any:
        drawn = plot(f"activation-{self.name}", x_axis_label="input")
        drawn.extra_y_ranges = {"share": models.Range1d(0, 2.5)}
        faint = {"color": "colour", "alpha": 0.2, "line_color": None}
        drawn.patches("edges", "bars", source=self.shapes, y_range_name="share", **faint)
        shapes = [
            drawn.multi_line("xs", "start", source=self.shapes, color=DARK, line_dash="dashed"),
            drawn.multi_line("xs", "learned", source=self.shapes, color="colour", width=2.5),
        ]
        drawn.y_range.renderers = shapes
        return drawn

    def begin(self, side: Side) -> None:
        view: Any = side.task.view
        palette = [colors.to_hex(colour) for colour in colormaps[view.colours](np.linspace(0, 1, 64))]
        self.truth.data = {"image": [view.truth[::-1].astype(np.float32)]}
        self.colours.update(palette=palette, low=float(view.truth.min()), high=float(view.truth.max()))

    def show(self, side: Side, running: bool) -> dict[str, str]:
        """Draws the side, and returns its texts."""
        last, unit = side.curve[-1], "%" if side.task.data.classes else " (RMSE)"
        moment = side.handed_over or 0
        self.moment.update(visible=side.handed_over is not None, location=moment)
        self.way.update(visible=self.moment.visible, x=moment, text=f" {WAYS[side.way]} ")
        self.way.text_align = "right" if moment > last.step / 2 else "left"
        self._draw(side, running)
        return {
            f"name-{self.name}": side.name,
            f"size-{self.name}": f"{side.parameters:,}",
            f"error-{self.name}": "diverged" if side.diverged else f"test error {last.test_error:.3g}{unit}",
        }

    def _draw(self, side: Side, running: bool) -> None:
        """Axes are slow to draw. So while it runs, plots that change little wait for every third picture."""
        self.shown += 1
        all_plots = not running or self.shown % 3 == 0
        if all_plots:
            curve = np.array(side.curve, np.float32).clip([0, 1e-6, 1e-6, 0], 1e30)  # for a log axis
            self.losses.data = dict(zip(Point._fields, curve.T, strict=True))
        if not side.finite:  # there is nothing to draw
            for source in (self.image, self.shapes):
                source.data = {name: [] for name in source.data}
            return
        self.image.data = {"image": [side.picture(coarse=running)[::-1]]}
        if all_plots or side.shapes:
            layers = [_outlines(*pair) for pair in zip(side.activations(), (RED, ORANGE), strict=False)]
            self.shapes.data = {name: [layer[name] for layer in layers] for name in layers[0]}


def _outlines(layer: LayerShapes, colour: str) -> dict[str, Any]:
    """A layer's function, its start and its histogram, as far as its inputs reach."""
    xs, used, shares = layer.xs[0], in_use(layer)[0], layer.histogram[0]
    edges = np.linspace(xs[0], xs[-1], len(shares) + 1).clip(xs[used][0], xs[used][-1])
    bars = np.pad((shares / max(shares.max(), 1e-9)).repeat(2), 1)
    curves = {"xs": xs[used], "learned": layer.learned[0, used], "start": layer.start[0, used]}
    return {**curves, "edges": edges.repeat(2), "bars": bars, "colour": colour}

"""One side of the race on the page: its numbers, its picture, its losses and its activations."""

from typing import Any

import numpy as np
from bokeh.models import ColumnDataSource, LinearColorMapper, Range1d, Span
from matplotlib import colormaps, colors

from minigrad.play.race import Point, Side
from minigrad.play.widgets import flowing, plot, text
from minigrad.train.curves import LayerShapes
from minigrad.viz.changes import in_use
from minigrad.viz.style import BLUE, DARK, GREEN, ORANGE, RED


class SideView:
    def __init__(self, name: str, with_truth: bool = False) -> None:
        self.shown = 0
        self.status = text(css_classes=[f"status-{name}"])
        self.image = ColumnDataSource({"image": []}, name=f"image-{name}")
        self.losses = ColumnDataSource({n: [] for n in Point._fields}, name=f"losses-{name}")
        self.shapes = ColumnDataSource(
            {name: [] for name in ("xs", "learned", "start", "edges", "bars", "colour")}
        )
        self.colours = LinearColorMapper(palette=["white"])
        self.moment = Span(
            location=0, dimension="height", line_dash="dashed", visible=False, name=f"moment-{name}"
        )
        self.truth = ColumnDataSource({"image": []})
        plots = [self._picture("What it has learned", self.image), self._loss_curves(), self._activations()]
        self.parts = [
            self.status,
            flowing(plots + ([self._picture("The truth", self.truth)] if with_truth else [])),
        ]

    def _picture(self, title: str, source: Any) -> Any:
        drawn = plot(title, 215, 250, x_range=(0, 1), y_range=(0, 1), x_axis_type=None, y_axis_type=None)
        drawn.image("image", 0, 0, 1, 1, source=source, color_mapper=self.colours)
        return drawn

    def _loss_curves(self) -> Any:
        drawn = plot("Loss: training blue, test green", y_axis_type="log", x_axis_label="step")
        drawn.line("step", "train_loss", source=self.losses, color=BLUE, width=2)
        drawn.line("step", "test_loss", source=self.losses, color=GREEN, width=2)
        drawn.add_layout(self.moment)
        drawn.yaxis.minor_tick_line_color = DARK
        self.loss_plot = drawn
        return drawn

    def _activations(self) -> Any:
        drawn = plot(
            "Activation: red in layer 1, amber in any second",
            x_axis_label="input (shaded: how often; dashed: start)",
        )
        drawn.extra_y_ranges = {"share": Range1d(0, 2.5)}
        drawn.patches(
            "edges",
            "bars",
            source=self.shapes,
            color="colour",
            alpha=0.2,
            line_color=None,
            y_range_name="share",
        )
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

    def show(self, side: Side, running: bool) -> None:
        """Axes are slow to draw. So while it runs, plots that change little wait for every third picture."""
        self.shown += 1
        all_plots = not running or self.shown % 3 == 0
        last, unit = side.curve[-1], "%" if side.task.data.classes else " (RMSE)"
        state = "<b>diverged</b>" if side.diverged else f"test error <b>{last.test_error:.3g}{unit}</b>"
        self.status.text = f"<b>{side.name}</b>, {side.parameters:,} parameters: {state}"
        self.moment.update(visible=side.handed_over is not None, location=side.handed_over or 0)
        if all_plots:
            curve = np.array(side.curve, np.float32).clip([0, 1e-6, 1e-6, 0], 1e30)  # for a log axis
            self.losses.data = dict(zip(Point._fields, curve.T, strict=True))
        if side.diverged:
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

"""The activation functions that a model learned."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from minigrad import nn
from minigrad.guards.arguments import UsageError
from minigrad.train.curves import LayerShapes, evenly_spaced
from minigrad.viz import style
from minigrad.viz.sources import shapes_of
from minigrad.viz.style import BLUE, COLOURS, DARK, LIGHT, Axes, Figure, as_text, figure_of

_COLUMNS = 8


def activations(
    model: nn.Module | str | Path, inputs: Any = None, ax: Any = None, *, most: int = 16
) -> Figure:
    """Each layer's learned functions, with their starting shapes dashed, over histograms of their inputs.

    Takes a model and a batch of its inputs, or a run folder. Up to `most` evenly spaced functions of
    each layer get a panel each. Given one `ax`, they are overlaid there; given one per layer, by layer.
    """
    if most < 1:
        raise UsageError(f"viz.activations: most must be 1 or more, not {most}")
    layers = shapes_of("activations", model, inputs, most)
    if ax is None:
        return _grids(layers, most)
    axes = list(np.ravel(ax))
    if len(axes) not in (1, len(layers)):
        raise UsageError(f"viz.activations: needs one ax, or one for each of the {len(layers)} layers")
    for i, layer in enumerate(layers):
        _overlay(axes[i % len(axes)], layer, most, COLOURS[i % len(COLOURS)])
    return figure_of(axes[0])


def no_layers() -> Figure:
    figure = style.new_figure(6, 1.5)
    figure.text(0.5, 0.5, "This network has no activation layers.", ha="center")
    return figure


def _grids(layers: Sequence[LayerShapes], most: int) -> Figure:
    from matplotlib.patches import Patch

    if not layers:
        return no_layers()
    counts = [min(most, len(layer.functions)) for layer in layers]
    columns = min(_COLUMNS, max(counts))
    rows = [-(-count // columns) for count in counts]
    heights = [(1.25 if columns > 3 else 2) * count + 0.6 for count in rows]
    figure = style.new_figure(max(1.5 * columns + 0.4, 6), sum(heights) + 0.4)
    key, *parts = figure.subfigures(len(layers) + 1, squeeze=False, height_ratios=[0.4, *heights]).ravel()
    for part, layer, count, row_count in zip(parts, layers, counts, rows, strict=True):
        shown = f" ({count} of {int(layer.count):,})" if count < layer.count else ""
        part.suptitle(as_text(layer.title) + shown, x=0.005, ha="left", fontsize=11, fontweight="bold")
        part.supxlabel("input x", fontsize=9)
        part.supylabel("output f(x)", fontsize=9)
        panels = part.subplots(row_count, columns, squeeze=False).ravel()
        for panel, i in zip(panels, evenly_spaced(len(layer.xs), most), strict=False):
            _panel(panel, layer, i)
        for unused in panels[count:]:
            unused.remove()
    handles, labels = panels[0].get_legend_handles_labels()
    # Up to matplotlib 3.10.3, a legend cannot show a filled area that belongs to another subfigure.
    handles[0] = Patch(facecolor=LIGHT, linewidth=0)
    key.legend(handles[::-1], labels[::-1], loc="center", ncols=3, frameon=False)
    return figure


def _panel(ax: Axes, layer: LayerShapes, i: int) -> None:
    xs, shares = layer.xs[i], layer.histogram[i]
    histogram(ax, xs, shares, color=LIGHT, label="inputs that it gets")
    if layer.title.endswith("fixed"):
        ax.plot(xs, layer.learned[i], color=BLUE, linewidth=1.6, label="fixed shape")
    else:
        style.dashed(ax, xs, layer.start[i], color=DARK, linewidth=1, label="starting shape", zorder=3)
        ax.plot(xs, layer.learned[i], color=BLUE, linewidth=1.6, label="learned shape")
    notes = [f"#{layer.functions[i]}"] if layer.count > 1 else []
    if (outside := 1 - float(shares.sum())) >= 0.01:
        notes.append(f"{outside:.0%} off the axis")
    ax.set_title(", ".join(notes), fontsize=7, loc="left", pad=2, color=DARK)
    ax.set_xlim(xs[0], xs[-1])
    ax.locator_params(nbins=3)
    style.tidy(ax, 7)


def _overlay(ax: Axes, layer: LayerShapes, most: int, colour: str) -> None:
    for i in evenly_spaced(len(layer.xs), most):
        xs = layer.xs[i]
        histogram(ax, xs, layer.histogram[i], color=colour, alpha=0.25 / min(most, len(layer.xs)))
        style.dashed(ax, xs, layer.start[i], color=colour, linewidth=0.7, alpha=0.5)
        ax.plot(xs, layer.learned[i], color=colour, linewidth=1.1, label=None if i else as_text(layer.title))
    ax.set(xlabel="input x", ylabel="output f(x)")
    style.legend_below(ax, title="dashed: start; shaded: inputs", title_fontsize=8)
    style.tidy(ax)


def histogram(ax: Axes, xs: np.ndarray, shares: np.ndarray, **look: Any) -> None:
    """Bars that stand on the x axis, whatever the range of the curves."""
    edges = np.linspace(xs[0], xs[-1], len(shares) + 1)
    heights = 0.6 * np.append(shares, 0) / max(shares.max(), 1e-9)
    ax.fill_between(edges, heights, step="post", linewidth=0, transform=ax.get_xaxis_transform(), **look)

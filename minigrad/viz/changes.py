"""The picture for a paper: each layer's functions where their inputs are, and how far they moved."""

import textwrap
from pathlib import Path
from typing import Any

import numpy as np

from minigrad import nn
from minigrad.backend import Array
from minigrad.train.curves import LayerShapes
from minigrad.viz.learned import histogram, no_layers
from minigrad.viz.sources import shapes_of
from minigrad.viz.style import BLUE, DARK, LIGHT, Axes, Figure, as_text, axes_for, dashed, figure_of

_RARE = 0.005  # the share of a function's inputs that is left out on each side
_MOST_LAYERS = 12
_TITLE = 40  # letters that fit above a column


def changes(source: nn.Module | str | Path, inputs: Any = None, ax: Any = None) -> Figure:
    """A column for each layer: up to 16 of its functions above, and their change from the start below.

    Each function is drawn only over the middle 99% of its own inputs, since elsewhere training has left its
    shape to chance. Takes a model and a batch of its inputs, or a run folder. `ax` is (2, layers).
    """
    layers = shapes_of("changes", source, inputs, most=16)
    if not layers:
        return no_layers()
    layers = layers if ax is not None else layers[:_MOST_LAYERS]
    axes = axes_for("changes", ax, 2, len(layers), (max(3.4, 4.6 / len(layers)), 2.4))
    for (above, below), layer in zip(axes.T, layers, strict=True):
        draw_shapes(above, layer)
        for xs, change, used in zip(layer.xs, layer.learned - layer.start, in_use(layer), strict=True):
            below.plot(xs[used], change[used], **_ink(layer))
        if np.isnan(layer.start).all():
            unknown = "The start is unknown:\nthe weights were loaded without it."
            below.text(0.5, 0.75, unknown, ha="center", va="center", transform=below.transAxes)
        below.axhline(0, color=DARK, linewidth=1, linestyle="--")
        below.set(xlabel="input x", xlim=above.get_xlim())
    axes[0, 0].set_ylabel("output f(x)")
    axes[1, 0].set_ylabel("change from the start")
    figure = figure_of(axes[0, 0])
    if ax is None:
        figure.legend(loc="outside upper center", ncols=3, frameon=False, handles=key(axes[0, 0]))
    return figure


def draw_shapes(ax: Axes, layer: LayerShapes) -> None:
    """A layer's functions and their starts, over the histogram of all their inputs."""
    used = in_use(layer)
    for xs, start, learned, part in zip(layer.xs, layer.start, layer.learned, used, strict=True):
        ax.plot(xs[part], learned[part], label="learned", **_ink(layer))
        dashed(ax, xs[part], start[part], color=DARK, linewidth=0.8, label="start", zorder=3)
    limits = layer.xs[used].min(), layer.xs[used].max()
    # Each function has bins of its own. Their running sums can be read at common edges.
    edges = np.linspace(*limits, 31)
    pairs = zip(layer.xs, layer.histogram, strict=True)
    below = [np.interp(edges, np.linspace(xs[0], xs[-1], len(h) + 1), np.cumsum([0, *h])) for xs, h in pairs]
    histogram(ax, edges, np.diff(np.sum(below, axis=0)), color=LIGHT, label="inputs")

    name, _, how = layer.title.rpartition(", ")
    shown = f", {len(layer.xs)} of {int(layer.count):,}" if len(layer.xs) < layer.count else ""
    lines = [*textwrap.wrap(name, _TITLE), how + shown]
    if (outside := 1 - layer.histogram.sum(1).mean()) >= 0.02:
        lines.append(f"{outside:.0%} off the axis")
    ax.set_title(as_text("\n".join(lines)), fontsize=9, loc="left")
    ax.set_xlim(limits)


def key(ax: Axes) -> list[Any]:
    """One handle for each label."""
    return list({handle.get_label(): handle for handle in ax.get_legend_handles_labels()[0]}.values())


def in_use(layer: LayerShapes) -> Array:
    """(functions, points): whether a point lies among the function's usual inputs."""
    masks = []
    for xs, shares in zip(layer.xs, layer.histogram, strict=True):
        edges, below = np.linspace(xs[0], xs[-1], len(shares) + 1), np.cumsum(shares)
        first, last = np.searchsorted(below, np.array([_RARE, 1 - _RARE]) * below[-1])
        masks.append((xs >= edges[first]) & (xs <= edges[last + 1]))
    return np.array(masks)


def _ink(layer: LayerShapes) -> dict[str, Any]:
    alone = len(layer.xs) == 1
    return {"color": BLUE, "linewidth": 1.8 if alone else 1, "alpha": 1 if alone else 0.6}

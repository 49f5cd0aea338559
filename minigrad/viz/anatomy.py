"""A closer look at learned activations: their slopes, all of them at once, and the terms of one."""

from typing import Any

import numpy as np

from minigrad import nn
from minigrad.backend import Array
from minigrad.guards.arguments import UsageError
from minigrad.nn.module import overridden
from minigrad.nn.sampling import sample
from minigrad.train.curves import evenly_spaced, reach_of
from minigrad.viz import style
from minigrad.viz.sources import Source, learned_layers
from minigrad.viz.style import BLUE, DARK, ORANGE, Axes, Figure, as_text, axes_for, figure_of

_POINTS = 321
_MOST_OVERLAID = 4096  # more lines add ink, and nothing to see
_MOST_NAMED = 12


def slopes(source: Source, ax: Any = None, *, most: int = 6) -> Figure:
    """Up to `most` functions of each learned layer, and their derivatives beside them.

    Takes a layer, a model or a finished run. `ax` is a pair of axes for each layer.
    """
    if most < 1:
        raise UsageError(f"viz.slopes: most must be 1 or more, not {most}")
    layers = learned_layers("slopes", source)
    axes = axes_for("slopes", ax, len(layers), 2, (4.2, 2.9))
    for (left, right), (title, layer) in zip(axes, layers.items(), strict=True):
        which = evenly_spaced(layer.scale.size, most)
        xs = _ranges(layer, which)
        curves = zip(which, xs, sample(layer, xs, which), sample(layer, xs, which, slope=True), strict=True)
        for (number, x, y, slope), look in zip(curves, style.line_styles(), strict=False):
            left.plot(x, y, linewidth=1.3, label=f"#{number}", **look)
            right.plot(x, slope, linewidth=1.3, **look)
        right.axhline(0, color=DARK, linewidth=0.6)
        if 1 < len(which) <= _MOST_NAMED:
            left.legend(frameon=False, fontsize=7, ncols=2)
        _finish(left, title, "output f(x)")
        _finish(right, "its slope", "slope f′(x)")
    return figure_of(axes[0, 0])


def overlay(source: Source, ax: Any = None) -> Figure:
    """All functions of each learned layer on top of each other, with their mean and the start's.

    Takes a layer, a model or a finished run. `ax` is one for each layer.
    """
    from matplotlib.collections import LineCollection

    layers = learned_layers("overlay", source)
    axes = axes_for("overlay", ax, 1, len(layers), (3.8, 3.2))[0]
    for panel, (title, layer) in zip(axes, layers.items(), strict=True):
        which = evenly_spaced(layer.scale.size, _MOST_OVERLAID)
        xs = np.tile(np.median(_ranges(layer, which), axis=0), (len(which), 1))
        ys, alpha = sample(layer, xs, which), float(np.clip(3 / len(which) ** 0.75, 0.02, 0.8))
        lines = list(np.stack([xs, ys], axis=-1))
        panel.add_collection(LineCollection(lines, colors=BLUE, alpha=alpha, linewidths=0.9))
        panel.plot(xs[0], ys.mean(0), color=ORANGE, linewidth=1.8, label="mean")
        start = sample(layer, xs, which, start=True).mean(0)
        style.dashed(panel, xs[0], start, color=DARK, linewidth=1, label="mean at the start")
        panel.autoscale()
        style.legend_below(panel, ncols=2)
        count = layer.scale.size
        shown = f"all {count:,}" if len(which) == count else f"{len(which):,} of {count:,}"
        _finish(panel, f"{title} ({shown})", "output f(x)")
    return figure_of(axes[0])


def terms(source: Source, ax: Any = None, *, function: int = 0) -> Figure:
    """The terms that add up to one function of each learned layer, counted flat.

    Takes a layer, a model or a finished run. `ax` is one for each layer.
    """
    layers = learned_layers("terms", source)
    axes = axes_for("terms", ax, 1, len(layers), (5.4, 3.6))[0]
    for panel, (title, layer) in zip(axes, layers.items(), strict=True):
        if not 0 <= function < layer.scale.size:
            raise UsageError(
                f"viz.terms: {title} has the functions 0 to {layer.scale.size - 1}, not {function}"
            )
        xs = _ranges(layer, np.array([function]))[0]
        names, parts = zip(*named_terms(layer, xs, function).items(), strict=True)
        for name, part, look in zip(names, parts, style.line_styles(), strict=False):
            panel.plot(xs, part, linewidth=1, label=name if len(names) <= _MOST_NAMED else None, **look)
        panel.plot(xs, sum(parts), color="black", linewidth=2, label=f"sum of {len(parts)} terms")
        panel.legend(frameon=False, fontsize=7, loc="center left", bbox_to_anchor=(1, 0.5))
        _finish(panel, f"{title}, #{function}", "output")
    return figure_of(axes[0])


def named_terms(layer: nn.LearnedActivation, xs: Array, function: int = 0) -> dict[str, Array]:
    """A function that is not linear in its weights has two terms: its start, and what it has learned."""
    if not isinstance(layer, nn.BasisActivation):
        start, now = (sample(layer, xs[None], [function], start)[0] for start in (True, False))
        return {"f": now} if np.isnan(start).all() else {"start": start, "change": now - start}
    names = [f"term {j}" for j in range(layer._basis_size)]
    if not overridden(layer, nn.Fourier, ["basis"]):
        orders = range(1, len(names) // 2 + 1)
        names = ["a0", *(f"a{i}·cos {i}t" for i in orders), *(f"b{i}·sin {i}t" for i in orders)]
    parts = layer.terms(xs, function)
    rest = "fixed part" if layer.base is None else f"base: {type(layer.base).__name__}"
    return dict(zip([rest, *names][-len(parts) :], parts, strict=True))


def _ranges(layer: nn.LearnedActivation, which: Array) -> Array:
    return np.outer(reach_of(layer, which), np.linspace(-1, 1, _POINTS))


def _finish(ax: Axes, title: str, ylabel: str) -> None:
    ax.set_title(as_text(title), fontsize=10, loc="left")
    ax.set(xlabel="input x", ylabel=ylabel)
    style.tidy(ax)

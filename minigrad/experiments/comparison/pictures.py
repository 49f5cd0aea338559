"""A comparison's pictures."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from minigrad.experiments.comparison.contest import Standings
from minigrad.experiments.comparison.task import Task
from minigrad.experiments.text import number
from minigrad.train.answers import outputs_of
from minigrad.train.curves import LayerShapes, capture
from minigrad.train.effects import effects_of
from minigrad.train.stages import probe_inputs
from minigrad.viz.changes import draw_shapes, key
from minigrad.viz.effects import draw_effects
from minigrad.viz.style import (
    BLUE,
    DARK,
    GREEN,
    ORANGE,
    Figure,
    as_text,
    band,
    line_styles,
    log_if_wide,
    subplots,
)

_COLOURS = {"fixed": DARK, "learned": BLUE, "control": ORANGE, "reference": GREEN}
_MOST_LAYERS = 6


def pictures_for(task: Task) -> dict[str, Callable[[Standings, Mapping[str, Any]], Figure]]:
    """Each file's name, and what draws it."""
    always = {"scores.png": scores, "curves.png": curves, "shapes.png": shapes}
    return {**always, "result.png": result} if task.view else {**always}


def scores(standings: Standings, results: Mapping[str, Any]) -> Figure:
    """A dot for each seed, and a bar at their mean. The gap leaves out how hard a seed's test rows were."""
    rows, first = results["arms"] | results["references"], standings.pair[0]
    figure, axes = subplots(1, 2, size=(4.4, 0.36 * len(rows) + 1.2))
    kinds = [arm.get("kind", "reference") for arm in rows.values()]
    for row, ((name, arm), kind) in enumerate(zip(rows.items(), kinds, strict=True)):
        errors, colour = np.array(arm["test"]), _COLOURS[kind]
        gaps = [] if kind == "reference" else [errors - first.test_errors[: len(errors)]]  # may be far off
        for ax, xs in zip(axes, [errors, *gaps], strict=False):
            heights = row + np.linspace(-0.2, 0.2, len(xs) + 2)[1:-1]
            ax.plot(xs, heights, "o", color=colour, markersize=4, alpha=0.7)
            ax.plot(xs.mean(), row, "|", color=colour, markersize=16, markeredgewidth=2)
            if standings.entries.get(name) in standings.pair:
                ax.axhspan(row - 0.45, row + 0.45, color=colour, alpha=0.1, linewidth=0)
            ax.set(yticks=[], ylim=(len(rows) - 0.5, -0.5))
    axes[0].set_yticks(range(len(rows)), [as_text(f"{n} ({k})") for n, k in zip(rows, kinds, strict=True)])
    axes[0].set_xlabel(_label("test", standings))
    axes[1].set_xlabel(as_text(f"minus that of {first.arm.name} on the same seed"))
    axes[1].axvline(0, color=DARK, linewidth=0.8)
    figure.suptitle("Dots: seeds. Bar: their mean. Shaded: the pair that is judged", fontsize=9)
    return figure


def curves(standings: Standings, _: Any) -> Figure:
    """The fixed arms on the left, and the learned ones with the control on the right."""
    entries = standings.entries.values()
    figure, (left, right) = subplots(1, 2, size=(4.8, 3.8))
    right.sharey(left)
    for entry, style in zip(entries, line_styles(), strict=False):
        errors = [outcome.errors for outcome in entry.outcomes]
        ax = left if entry.arm.kind == "fixed" else right
        band(ax, entry.outcomes[0].steps, errors, as_text(entry.arm.name), style)
    drawn = np.concatenate([outcome.errors for entry in entries for outcome in entry.outcomes])
    log_if_wide(left, drawn[np.isfinite(drawn)].tolist())
    for title, ax in [("fixed", left), ("learned", right)]:
        ax.set(xlabel="step", ylabel=_label("validation", standings))
        ax.set_title(f"The {title} arms. Line: the seeds' mean. Band: their range", fontsize=9, loc="left")
        if ax.lines:
            ax.legend(frameon=False, fontsize=8, loc="upper center", bbox_to_anchor=(0.5, -0.15), ncols=4)
        else:
            ax.remove()
    return figure


def shapes(standings: Standings, _: Any) -> Figure:
    """A column for each judged arm that learns and a row for each layer, with the functions of all seeds."""
    folds, columns = [standings.task.fold(seed).data for seed in range(standings.task.seeds)], []
    if (first := standings.pair[0]).arm.curves:  # single curves start at random, so only their sum can repeat
        return draw_effects([effects_of(first.model(seed), data) for seed, data in enumerate(folds)])
    for entry in [entry for entry in standings.pair if entry.arm.kind == "learned"] or standings.pair:
        seeds = [capture(entry.model(seed), probe_inputs(data.train), 4) for seed, data in enumerate(folds)]
        columns.append([_together(layers) for layers in zip(*seeds, strict=True)][:_MOST_LAYERS])
    figure, axes = subplots(
        max(1, *map(len, columns)), len(columns), size=(max(3.4, 4.6 / len(columns)), 2.8)
    )
    for panels, layers in zip(np.reshape(axes, (-1, len(columns))).T, columns, strict=True):
        for ax, layer in zip(panels, layers, strict=False):
            draw_shapes(ax, layer)
            ax.set(xlabel="input x", ylabel="output f(x)")
    figure.legend(handles=key(figure.axes[0]), loc="outside upper center", ncols=3, frameon=False)
    return figure


def _together(layers: Sequence[LayerShapes]) -> LayerShapes:
    names = ("xs", "start", "learned", "histogram")
    joined: Any = {name: np.concatenate([getattr(layer, name) for layer in layers]) for name in names}
    count = np.array(sum(layer.count for layer in layers))
    return replace(layers[0], title=f"{layers[0].title} on {len(layers)} seeds", count=count, **joined)


def result(standings: Standings, _: Any) -> Figure:
    """What the first seed of ReLU and of the judged pair has learned, beside the truth."""
    view: Any = standings.task.view
    shown = [e for e in standings.entries.values() if e in standings.pair or e.arm.name == "relu"]
    images = {"the truth": view.truth}
    for entry in shown:
        error = number(entry.test_errors[0]) + ("%" if entry.task.data.classes else "")
        images[f"{entry.arm.name}: test error {error}"] = view.image(outputs_of(entry.model(0), view.inputs))
    figure, axes = subplots(1, len(images), size=(2.5, 3.0))
    for ax, (title, image) in zip(axes, images.items(), strict=True):
        ax.imshow(image, cmap=view.colours, vmin=view.truth.min(), vmax=view.truth.max())
        ax.set_title(as_text(title), fontsize=9)
        ax.axis("off")
    figure.supxlabel(view.caption, fontsize=9)
    return figure


def _label(part: str, standings: Standings) -> str:
    return f"{part} error ({'%' if standings.task.data.classes else 'RMSE'})"

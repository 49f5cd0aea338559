"""A comparison's pictures."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from minigrad.experiments.comparison.contest import Entry, best
from minigrad.experiments.comparison.task import Task
from minigrad.experiments.text import number
from minigrad.train.curves import capture
from minigrad.train.evaluation import outputs_of
from minigrad.train.stages import probe_inputs
from minigrad.viz.changes import draw_shapes, key
from minigrad.viz.style import BLUE, DARK, ORANGE, Figure, as_text, band, line_styles, log_if_wide, subplots

_COLOURS = {"fixed": DARK, "learned": BLUE, "control": ORANGE}
_MOST_LAYERS = 6


def pictures_for(task: Task) -> dict[str, Callable[[Sequence[Entry]], Figure]]:
    """Each file's name, and what draws it."""
    always = {"scores.png": scores, "curves.png": curves, "shapes.png": shapes}
    return {**always, "result.png": result} if task.view else {**always}


def scores(entries: Sequence[Entry]) -> Figure:
    """A dot for each seed, and a bar at their mean."""
    figure, ax = subplots(size=(6.4, 0.36 * len(entries) + 1.2))
    judged = best(entries, "learned"), best(entries, "fixed")
    for row, entry in enumerate(entries):
        errors, colour = entry.test_errors, _COLOURS[entry.arm.kind]
        ax.plot(
            errors, row + np.linspace(-0.15, 0.15, len(errors)), "o", color=colour, markersize=4, alpha=0.7
        )
        ax.plot(np.mean(errors), row, "|", color=colour, markersize=16, markeredgewidth=2)
        if entry in judged:
            ax.axhspan(row - 0.45, row + 0.45, color=colour, alpha=0.1, linewidth=0)
    ax.set_yticks(range(len(entries)), [as_text(f"{e.arm.name} ({e.arm.kind})") for e in entries])
    ax.set(xlabel=_label("test", entries), ylim=(len(entries) - 0.5, -0.5))
    ax.set_title("Dots: seeds. Bar: their mean. Shaded: the pair that is judged", fontsize=9, loc="left")
    return figure


def curves(entries: Sequence[Entry]) -> Figure:
    """The fixed arms on the left, and the learned ones with the control on the right."""
    figure, (left, right) = subplots(1, 2, size=(4.8, 3.8))
    right.sharey(left)
    for entry, style in zip(entries, line_styles(), strict=False):
        errors = [outcome.errors for outcome in entry.outcomes]
        ax = left if entry.arm.kind == "fixed" else right
        band(ax, entry.outcomes[0].steps, errors, as_text(entry.arm.name), style)
    drawn = np.concatenate([outcome.errors for entry in entries for outcome in entry.outcomes])
    log_if_wide(left, drawn[np.isfinite(drawn)].tolist())
    for title, ax in [("fixed", left), ("learned", right)]:
        ax.set(xlabel="step", ylabel=_label("validation", entries))
        ax.set_title(f"The {title} arms. Line: the seeds' mean. Band: their range", fontsize=9, loc="left")
        ax.legend(frameon=False, fontsize=8, loc="upper center", bbox_to_anchor=(0.5, -0.15), ncols=5)
    return figure


def shapes(entries: Sequence[Entry]) -> Figure:
    """A column for each learned arm and a row for each layer, on the first seed."""
    learned, probe = [e for e in entries if e.arm.kind == "learned"], probe_inputs(entries[0].task.data.train)
    columns = [capture(entry.first_model(), probe)[:_MOST_LAYERS] for entry in learned]
    figure, axes = subplots(
        max(1, *map(len, columns)), len(columns), size=(max(3.4, 4.6 / len(columns)), 2.8)
    )
    for panels, layers in zip(np.reshape(axes, (-1, len(columns))).T, columns, strict=True):
        for ax, layer in zip(panels, layers, strict=False):
            draw_shapes(ax, layer)
            ax.set(xlabel="input x", ylabel="output f(x)")
    figure.legend(handles=key(figure.axes[0]), loc="outside upper center", ncols=3, frameon=False)
    return figure


def result(entries: Sequence[Entry]) -> Figure:
    """What the first seed of ReLU, of the judged pair and of the control has learned, beside the truth."""
    view: Any = entries[0].task.view
    judged = best(entries, "learned"), best(entries, "fixed")
    shown = [e for e in entries if e in judged or e.arm.name == "relu" or e.arm.kind == "control"]
    images = {"the truth": view.truth}
    for entry in shown:
        error = number(entry.test_errors[0]) + ("%" if entry.task.data.classes else "")
        images[f"{entry.arm.name}: test error {error}"] = view.image(
            outputs_of(entry.first_model(), view.inputs)
        )
    figure, axes = subplots(1, len(images), size=(2.5, 3.0))
    for ax, (title, image) in zip(axes, images.items(), strict=True):
        ax.imshow(image, cmap=view.colours, vmin=view.truth.min(), vmax=view.truth.max())
        ax.set_title(as_text(title), fontsize=9)
        ax.axis("off")
    figure.supxlabel(view.caption, fontsize=9)
    return figure


def _label(part: str, entries: Sequence[Entry]) -> str:
    return f"{part} error ({'%' if entries[0].task.data.classes else 'RMSE'})"

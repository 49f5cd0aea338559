"""What a model makes of each column of a table."""

import textwrap
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from minigrad import nn
from minigrad.data.dataset import Dataset
from minigrad.data.tables.dates import CYCLES
from minigrad.guards.arguments import UsageError
from minigrad.train.effects import MOST_CATEGORIES, Effects, Panel, effects_of
from minigrad.train.run_folders.folder import RunFolder
from minigrad.viz.style import BLUE, COLOURS, DARK, LIGHT, Axes, Figure, as_text, new_figure, tidy

_FEW_ROWS = 1000


def columns(source: nn.Module | str | Path, data: Dataset | None = None) -> Figure:
    """A bar for each column's importance, and a panel for each that matters, over its training rows.

    Takes the folder of a run, or a model and its data.
    """
    if isinstance(source, nn.Module):
        if not isinstance(data, Dataset) or data.train.inputs.ndim != 2:
            raise UsageError("viz.columns: a model needs its data, a table as `load_table` gives it")
        return draw_effects([effects_of(source, data)])
    if effects := RunFolder(source).load_metrics().effects:
        return draw_effects([effects])
    raise UsageError(f"{source}: stores no effects of columns; for a table, pass the model and its data")


def draw_effects(models: Sequence[Effects]) -> Figure:
    """The first model's panels, with the lines of all, as for several seeds. They share their y axis."""
    first, count = models[0], len(models[0].panels)
    across = min(count, 3 if count <= 9 else 4 if count <= 24 else 6)
    down, width = -(-count // across), 2.7 * across + 0.4
    figure = new_figure(2.9 + width, max(2.1 * down, 0.17 * len(first.importance) + 0.8, 2.6) + 0.9)
    left, right = figure.subfigures(1, 2, squeeze=False, width_ratios=[2.9, width]).ravel()
    grid = right.subplots(down, across, squeeze=False, sharey=True).ravel()
    for ax, panel in zip(grid, first.panels, strict=False):
        alike = [own for model in models for own in model.panels if own.column == panel.column]
        _panel(ax, alike, first.classes)
        tidy(ax)
    for unused in grid[count:]:
        unused.remove()
    _bars(left.subplots(), first)
    if len(first.classes) > 1:
        lines = grid[0].lines[: min(len(first.classes), len(COLOURS))]
        names = [_short(name) for name in first.classes]
        figure.legend(lines, names[: len(lines)], loc="outside lower center", ncols=across + 1, frameon=False)
    unit, title = _words(first, len(models))
    right.supylabel(as_text(textwrap.fill(unit, int(11 * figure.get_figheight()))), fontsize=10)
    figure.suptitle(as_text(textwrap.fill(title, 33 * across + 35)), x=0.01, ha="left", fontsize=10)
    return figure


def _bars(ax: Axes, model: Effects) -> None:
    names, drawn = list(model.importance), [panel.column for panel in model.panels]
    colours = [BLUE if name in drawn else LIGHT for name in names]
    ax.barh(range(len(names)), list(model.importance.values()), color=colours)
    ax.set_yticks(range(len(names)), [_short(name, 22) for name in names])
    ax.set(ylim=(max(len(names), 6) - 0.4, -0.6), xlim=(0, None))
    ax.set_title("importance", fontsize=10, loc="left", fontweight="bold")
    ax.set_xlabel("how far answers move\nif it is shuffled", fontsize=8)
    ax.locator_params("x", nbins=3)
    tidy(ax, 8)


def _words(model: Effects, seeds: int) -> tuple[str, str]:
    """The label of the y axis, and the title."""
    answer, unit, (rows, columns) = model.target, "", model.shape
    if model.classes:
        kind = "probability" if not model.additive else "log-odds" if len(model.classes) == 1 else "score"
        answer = f"the {kind} of {model.classes[0] if len(model.classes) == 1 else 'each class'}"
        unit = f"{kind}, in points" if kind == "probability" else kind
    start = f"{model.baseline[0]:,.6g}" if len(model.baseline) == 1 else "a constant"
    is_whole = len(model.panels) == columns
    is_sum = model.additive and is_whole
    classes = len(model.classes) + model.more_classes
    has_bands = bool(model.panels[0].spread)
    is_alone = seeds == 1 and not has_bands
    sentences = {
        f"The panels are the model: {answer} = {start} + a value from each panel.": is_sum,
        f"Each panel is a column's part of {answer}.": model.additive and not is_whole,
        "Softmax turns the scores into probabilities.": unit == "score",
        f"The mean effect of each column on {answer}. It hides how columns act together.": not model.additive,
        f"Of {columns:,} columns, the panels show those that matter most.": not is_whole,
        f"These are {len(COLOURS)} of the {classes:,} classes.": classes > len(COLOURS),
        f"Grey: the {rows:,} training rows.": True,
        "Bands: twice the spread of the committee's members. A wiggle within them may be chance.": has_bands,
        "With so few, a shape may be chance: see if other seeds repeat it.": is_alone and rows < _FEW_ROWS,
        f"Each of the {seeds} seeds has its own line.": seeds > 1,
    }
    return f"change in {unit or answer}", " ".join(filter(sentences.get, sentences))


def _panel(ax: Axes, panels: Sequence[Panel], classes: Sequence[str]) -> None:
    first = panels[0]
    counts, named = np.array(first.counts), isinstance(first.values[0], str)
    if named:  # the most common categories, in the order of their effects
        kept = sorted(np.argsort(-counts)[:MOST_CATEGORIES], key=lambda i: first.effects[i][0])
        kept = sorted(kept) if first.values == CYCLES["day of the week"].categories else kept
        places, counts = {first.values[i]: place for place, i in enumerate(kept)}, counts[kept]
        labels = [_short(name or "(empty)") for name in places]
        slant, side = (45, "right") if len(labels) * max(map(len, labels)) > 36 else (0, "center")
        ax.set_xticks(range(len(kept)), labels, fontsize=8 - len(kept) / 10, rotation=slant, ha=side)
    elif not first.log:
        ax.locator_params("x", nbins=5, steps=[1, 2, 5, 10], integer=len(counts) == 2 or None)
    for panel in panels:
        xs = [places.get(value, np.nan) for value in panel.values] if named else panel.values
        line, alpha = "o" if named else ".-" if len(xs) <= 24 else "-", 1 if len(panels) == 1 else 0.6
        for i, colour in enumerate(COLOURS[: len(classes) or 1]):
            effects = np.array(panel.effects)[:, i]
            ax.plot(xs, effects, line, color=colour, alpha=alpha, markersize=4)
            if panel.spread:
                band = effects + np.outer([-2, 2], np.array(panel.spread)[:, i])
                draw: Any = ax.vlines if named else ax.fill_between
                draw(xs, *band, color=colour, alpha=0.2, linewidth=5 if named else 0)
    for effect, colour in zip(first.empty or (), COLOURS, strict=False):
        ax.axhline(effect, color=colour, linestyle=":", linewidth=1)
    _histogram(ax, np.arange(len(counts)) if named else np.array(first.places), counts, first.log)
    ax.axhline(0, color=DARK, linewidth=0.5, zorder=1)
    ax.set_title(_short(first.column, 26), fontsize=10, loc="left", fontweight="bold")
    notes = {
        "days since 1 January": first.column.endswith("time of year"),
        f"the {MOST_CATEGORIES} most common": named and len(counts) == MOST_CATEGORIES,
        "dotted: an empty cell": first.empty,
    }
    ax.set_xlabel("; ".join(filter(notes.get, notes)), fontsize=8)


def _histogram(ax: Axes, places: np.ndarray, counts: np.ndarray, log: bool) -> None:
    """Bars that look equally wide, and stand on the x axis."""
    middles = np.log(places) if log else places
    half = 0.45 * max(np.diff(middles).min(), np.ptp(middles) / 40) if len(places) > 1 else 0.5
    left, right = np.exp([middles - half, middles + half]) if log else (middles - half, middles + half)
    style: Any = {"align": "edge", "color": LIGHT, "zorder": 0, "transform": ax.get_xaxis_transform()}
    ax.bar(left, 0.3 * counts / max(counts.max(), 1), right - left, **style)
    if log:
        ax.set_xscale("log")
    ax.set_xlim(left[0], right[-1])


def _short(name: str, most: int = 16) -> str:
    return as_text(name if len(name) <= most else f"{name[: most - 1]}…")

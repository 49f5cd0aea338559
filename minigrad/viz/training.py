"""Loss and error through training."""

import itertools
from collections.abc import Sequence
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from minigrad.train.history import History
from minigrad.train.run_folders.folder import RunFolder
from minigrad.train.run_folders.metrics import read_metrics
from minigrad.viz.style import BLUE, DARK, GREEN, ORANGE, Axes, Figure, figure_of, log_if_wide, subplots, tidy

Run: TypeAlias = History | Sequence[History] | str | Path

_PARTS = {"train": (BLUE, "training"), "validation": (ORANGE, "validation"), "test": (GREEN, "test")}


def stages_of(run: Run) -> list[History]:
    if isinstance(run, (str, Path)):
        return (read_metrics(Path(run)) if Path(run).is_file() else RunFolder(run).load_metrics()).stages
    return [run] if isinstance(run, History) else list(run)


def training(history: Run, ax: Any = None) -> Figure:
    """Loss and error per epoch, with the boundary between stages and the chosen epoch marked.

    Takes what `fit` or `fit_two_stages` returned, a run folder or a metrics file. `ax` is a pair of axes
    for loss and error, or one for the error alone. A regression has only the loss.
    """
    stages = stages_of(history)
    errors = [stages[0].entering.test_error, *stages[0]["train_error"]]
    figures = ["loss", "error"] if any(error is not None for error in errors) else ["loss"]
    axes = np.ravel(subplots(1, len(figures), (5.2, 3.8))[1] if ax is None else ax)
    for panel, figure in zip(axes, figures[-len(axes) :], strict=False):
        _panel(panel, stages, figure)
    return figure_of(axes[0])


def _panel(ax: Axes, stages: Sequence[History], figure: str) -> None:
    from matplotlib import ticker

    starts = list(itertools.accumulate(map(len, stages), initial=0))
    drawn: list[float] = []
    for n, (stage, start) in enumerate(zip(stages, starts, strict=False)):
        # An untrained model would set the scale, so only a later stage shows its start.
        epochs = [stage.entering, *stage.epochs] if n else stage.epochs
        for part, (colour, label) in _PARTS.items():
            name = f"{part}_{figure}"
            if known := [epoch for epoch in epochs if getattr(epoch, name) is not None]:
                xs, ys = [start + epoch.epoch for epoch in known], [getattr(epoch, name) for epoch in known]
                ax.plot(xs, ys, ".-", color=colour, markersize=4, label=None if n else label)
                drawn += ys
        if n:
            ax.axvline(start, color=DARK, linestyle="--", linewidth=1)
        if len(stages) > 1:
            middle, top = start + len(stage) / 2, ax.get_xaxis_transform()
            ax.text(middle, 1.01, f"stage {n + 1}", ha="center", va="bottom", transform=top)
    chosen = getattr(stages[-1].best, f"validation_{figure}")
    if chosen is not None and stages[-1].epochs:
        epoch = starts[-2] + stages[-1].best.epoch
        ax.plot(epoch, chosen, "o", color=DARK, fillstyle="none", markersize=10, label="chosen epoch")
    log_if_wide(ax, drawn)
    ax.xaxis.set_major_locator(ticker.MaxNLocator(integer=True))
    ax.set(xlabel="epoch", ylabel="error (%)" if figure == "error" else "loss", xlim=(0, None))
    ax.grid(axis="y", alpha=0.25)
    if drawn:
        ax.legend(frameon=False, fontsize=9)
    tidy(ax)

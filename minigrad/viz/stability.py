"""Twin runs and generalisation gaps through training, each over its seeds."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from minigrad.guards.arguments import UsageError
from minigrad.stability import GapCurve, Twins
from minigrad.viz import style
from minigrad.viz.style import DARK, Axes, Figure, as_text, axes_for, figure_of


def twins(runs: Mapping[str, Sequence[Twins] | Twins] | Twins, ax: Any = None) -> Figure:
    """The twins' distance and largest difference in loss: for each name the mean, within the seeds' range.

    `ax` is a pair of axes.
    """
    left, right = axes_for("twins", ax, 1, 2, (5.0, 3.6))[0]
    _panel("twins", left, runs, "distance", "distance between the twins' parameters")
    _panel("twins", right, runs, "loss_difference", "largest difference in held-out loss")
    return figure_of(left)


def gaps(
    curves: Mapping[str, Sequence[GapCurve] | GapCurve] | GapCurve,
    ax: Axes | None = None,
    *,
    ratio: bool = True,
) -> Figure:
    """Test loss over training loss, as the KAF paper plots it, or with `ratio=False` their difference."""
    panel = axes_for("gaps", ax, 1, 1, (6.0, 3.8))[0, 0]
    label = f"test loss {'÷' if ratio else '−'} training loss"
    _panel("gaps", panel, curves, "ratio" if ratio else "difference", label)
    if ratio and panel.dataLim.ymin > 0:  # a training loss near 0 sends one seed's ratio far up
        style.log_if_wide(panel, list(panel.dataLim.intervaly))
    panel.axhline(int(ratio), color=DARK, linewidth=0.6)
    return figure_of(panel)


def _panel(caller: str, ax: Axes, groups: Any, figure: str, label: str) -> None:
    groups = groups if isinstance(groups, Mapping) else {"": groups}
    for (name, runs), look in zip(groups.items(), style.line_styles(), strict=False):
        runs = runs if isinstance(runs, Sequence) else [runs]
        if not runs or any(not np.array_equal(run.steps, runs[0].steps) for run in runs):
            raise UsageError(f"viz.{caller}: {name!r} needs one run or more, all measured at the same steps")
        style.band(ax, runs[0].steps, [getattr(run, figure) for run in runs], as_text(name), look)
    ax.set(xlabel="step", ylabel=label)
    if any(groups):
        ax.legend(frameon=False, fontsize=8)
    style.tidy(ax)

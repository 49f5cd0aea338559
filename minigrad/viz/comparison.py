"""Several experiments side by side, each over its seeds."""

import itertools
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from minigrad.guards.arguments import UsageError
from minigrad.train.history import Epoch, History
from minigrad.viz.style import Axes, Figure, as_text, figure_of, line_styles, log_if_wide, new_figure, tidy
from minigrad.viz.training import Run, stages_of

_FIGURES = [name for name in Epoch.__annotations__ if name.endswith(("_loss", "_error"))]


def compare(
    runs: Mapping[str, Sequence[Run] | Run],
    ax: Axes | None = None,
    *,
    figure: str | None = None,
    against: str = "epoch",
) -> Figure:
    """One line for each name: the mean over its runs, in a band from the lowest to the highest.

    A run is a run folder, a metrics file, or what `fit` or `fit_two_stages` returned; a list holds one per
    seed. `figure` is one such as "validation_loss", and by default the test error or else the test loss.
    It is drawn against "epoch", "steps" or "seconds".
    """
    if figure not in (None, *_FIGURES) or against not in ("epoch", "steps", "seconds"):
        raise UsageError(
            f"viz.compare: draws one of {', '.join(_FIGURES)} against epoch, steps or seconds, "
            f"not {figure!r} against {against!r}"
        )
    groups = {name: [stages_of(run) for run in _seeds(group)] for name, group in runs.items()}
    if not groups or not all(groups.values()):
        raise UsageError("viz.compare: needs at least one name, and at least one run for each")
    classifying = next(iter(groups.values()))[0][0].entering.test_error is not None
    figure = figure or ("test_error" if classifying else "test_loss")
    ax = ax or new_figure(6.4, 4.2).subplots()
    drawn: list[float] = []
    for (name, seeds), style in zip(groups.items(), line_styles(), strict=False):
        paths = [_path(stages, figure, against) for stages in seeds]
        # Runs may stop at different epochs. Each point is over those that got there.
        points = [np.array([p[key] for p in paths if key in p]) for key in sorted(set().union(*paths))]
        if not points:
            raise UsageError(f"viz.compare: the runs of {name!r} have no {figure}")
        (xs, means), ys = np.array([point.mean(0) for point in points]).T, [point[:, 1] for point in points]
        marker = "." if len(xs) == 1 else None
        height = 2 + 1 / (1 + len(xs))  # shorter lines on top, or a run hides the one that it continues
        ax.plot(xs, means, label=as_text(name), linewidth=1.5, marker=marker, zorder=height, **style)
        ax.fill_between(xs, [*map(min, ys)], [*map(max, ys)], color=style["color"], alpha=0.18, linewidth=0)
        drawn += np.concatenate(ys).tolist()  # a seed at 0 has no place on a log axis
    log_if_wide(ax, drawn)
    ax.set_xlabel({"steps": "updates"}.get(against, against))
    ax.set_ylabel(figure.replace("_", " ") + " (%)" * figure.endswith("error"))
    ax.set_xlim(0, None)
    ax.grid(axis="y", alpha=0.25)
    ax.legend(frameon=False, fontsize=8)
    tidy(ax)
    return figure_of(ax)


def _seeds(group: Sequence[Run] | Run) -> Sequence[Run]:
    two_stages = isinstance(group, tuple) and all(isinstance(item, History) for item in group)
    return [group] if two_stages or isinstance(group, (str, Path, History)) else group  # type: ignore[list-item]


def _path(stages: Sequence[History], figure: str, against: str) -> dict[tuple[int, int], tuple[float, float]]:
    """(stage, epoch) -> (x, y). A later stage starts with its number on entering, which shows the jump."""
    points, start = {}, 0.0
    for number, stage in enumerate(stages):
        epochs = [stage.entering, *stage.epochs]
        xs = [getattr(epoch, against) for epoch in epochs]
        xs = list(itertools.accumulate(xs)) if against == "seconds" else xs
        for epoch, x in zip(epochs, xs, strict=True):
            if (number or epoch.epoch) and (y := getattr(epoch, figure)) is not None:
                points[number, epoch.epoch] = (start + x, y)
        start += xs[-1]
    return points

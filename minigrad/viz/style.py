"""One look for all pictures, and how they are made and saved without a display."""

import io
import itertools
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from minigrad.guards.arguments import UsageError
from minigrad.storage.files import PICTURE_MARK, is_picture, write_file

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
else:  # importing minigrad must not load matplotlib
    Axes = Figure = Any

# Okabe and Ito's colours, which people with colour blindness can tell apart
BLUE, ORANGE, GREEN, RED, PURPLE, SKY = "#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9"
COLOURS = (BLUE, RED, GREEN, PURPLE, ORANGE, SKY)
DARK, LIGHT = "#444444", "#D4D4D4"


def new_figure(width: float, height: float) -> Figure:
    """A figure that pyplot does not know, so it needs no display. A notebook still shows it."""
    from matplotlib.figure import Figure

    figure = Figure((width, height), dpi=130, layout="constrained")
    figure._repr_png_ = lambda: render(figure, "png")  # type: ignore[attr-defined]
    return figure


def subplots(rows: int = 1, columns: int = 1, size: tuple[float, float] = (4.6, 3.4)) -> tuple[Figure, Any]:
    """A figure and its axes in this style, for a plot of your own. `size` is one panel's, in inches."""
    figure = new_figure(size[0] * columns, size[1] * rows)
    axes = figure.subplots(rows, columns)
    for ax in figure.axes:
        ax.set_prop_cycle(color=COLOURS)
        tidy(ax)
    return figure, axes


def axes_for(caller: str, given: Any, rows: int, columns: int, size: tuple[float, float]) -> Any:
    """The axes that the user gave, or new ones, as an array (rows, columns)."""
    axes = np.ravel(subplots(rows, columns, size)[1] if given is None else given)
    if len(axes) != rows * columns:
        raise UsageError(f"viz.{caller}: needs {rows * columns} axes here, not {len(axes)}")
    return axes.reshape(rows, columns)


def band(ax: Axes, xs: Any, ys: Any, label: str, style: dict[str, Any]) -> None:
    """The mean of `ys` (seeds, points), within the lowest and the highest."""
    ax.plot(xs, np.mean(ys, axis=0), linewidth=1.5, label=label, **style)
    ax.fill_between(xs, np.min(ys, axis=0), np.max(ys, axis=0), color=style["color"], alpha=0.15, linewidth=0)


def dashed(ax: Axes, xs: Any, start: Any, **style: Any) -> None:
    """A starting shape, unless it is not known."""
    if not np.isnan(start).all():
        ax.plot(xs, start, linestyle="--", **style)


def figure_of(ax: Axes) -> Figure:
    figure: Any = ax.figure
    return figure.figure  # the whole figure, also where `ax` is in a subfigure


def tidy(ax: Axes, size: float = 9) -> None:
    ax.spines[["top", "right"]].set_visible(False)
    ax.tick_params(labelsize=size, length=2.5, pad=2)


def legend_below(ax: Axes, **options: Any) -> None:
    """Under the x axis, where it covers no curve."""
    ax.legend(frameon=False, fontsize=8, loc="upper center", bbox_to_anchor=(0.5, -0.2), **options)


def line_styles() -> Iterator[dict[str, Any]]:
    """The colours in turn, and then again with other dashes."""
    for dashes, colour in itertools.cycle(itertools.product(["-", "--", ":"], COLOURS)):
        yield {"color": colour, "linestyle": dashes}


def log_if_wide(ax: Axes, values: Sequence[float]) -> None:
    """A logarithmic y axis with plain numbers, if the values span more than a factor of five and lack 0."""
    from matplotlib import ticker

    if len(values) and 0 < 5 * min(values) < max(values):
        ax.set_yscale("log")
        span = max(values) / min(values)
        marks = (1, 2, 3, 5, 7) if span < 20 else (1, 2, 5) if span < 1000 else (1,)
        ax.yaxis.set_major_locator(ticker.LogLocator(subs=marks))
        ax.yaxis.set_major_formatter("{x:g}")
        ax.yaxis.set_minor_formatter(ticker.NullFormatter())


def as_text(name: str) -> str:
    """A name that matplotlib will not read as a formula."""
    return name.replace("$", r"\$")


def save(figure: Figure, path: Path) -> None:
    write_file(path, render(figure, path.suffix.lstrip(".").lower()), is_picture)


def render(figure: Figure, kind: str, **options: Any) -> bytes:
    import matplotlib

    buffer = io.BytesIO()
    # Text stays text in SVG and PDF, where a viewer also finds letters that our font lacks.
    with matplotlib.rc_context({"svg.fonttype": "none", "pdf.fonttype": 42}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        figure.savefig(buffer, format=kind, metadata={"Creator": PICTURE_MARK}, **options)
    return buffer.getvalue()

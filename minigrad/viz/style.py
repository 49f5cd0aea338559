"""One look for all pictures, and how they are made and saved without a display."""

from __future__ import annotations

import io
import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Any

from minigrad.train.files import write_atomically

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

# Okabe and Ito's colours, which people with colour blindness can tell apart
BLUE, ORANGE, GREEN, RED, PURPLE, SKY = "#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9"
COLOURS = (BLUE, RED, GREEN, PURPLE, ORANGE, SKY)
DARK, LIGHT = "#444444", "#D4D4D4"


def new_figure(width: float, height: float) -> Figure:
    """A figure that pyplot does not know, so it needs no display. A notebook still shows it."""
    from matplotlib.figure import Figure

    figure = Figure((width, height), dpi=130, layout="constrained")
    figure._repr_png_ = lambda: _render(figure, "png")  # type: ignore[attr-defined]
    return figure


def figure_of(ax: Axes) -> Figure:
    figure: Any = ax.figure
    return figure.figure  # the whole figure, also where `ax` is in a subfigure


def tidy(ax: Axes, size: float = 9) -> None:
    ax.spines[["top", "right"]].set_visible(False)
    ax.tick_params(labelsize=size, length=2.5, pad=2)


def as_text(name: str) -> str:
    """A name that matplotlib will not read as a formula."""
    return name.replace("$", r"\$")


def save(figure: Figure, path: Path) -> None:
    write_atomically(path, _render(figure, path.suffix.lstrip(".").lower()))


def _render(figure: Figure, kind: str) -> bytes:
    import matplotlib

    buffer = io.BytesIO()
    # Text stays text in SVG and PDF, where a viewer also finds letters that our font lacks.
    with matplotlib.rc_context({"svg.fonttype": "none", "pdf.fonttype": 42}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        figure.savefig(buffer, format=kind)
    return buffer.getvalue()

"""Shapes changing through training, as a GIF."""

import io
from pathlib import Path

import numpy as np

from minigrad.guards.arguments import UsageError
from minigrad.storage.files import PICTURE_MARK, is_picture, write_file
from minigrad.train.curves import ShapeLog, evenly_spaced
from minigrad.train.run_folders.folder import RunFolder
from minigrad.viz.style import as_text, axes_for, figure_of, line_styles, render

_MOST_FRAMES = 60


def animate(run: ShapeLog | str | Path, path: str | Path, *, most: int = 6, seconds: float = 5.0) -> Path:
    """Write a GIF with a frame for each epoch, and up to `most` functions of each layer. Returns its path.

    Takes a run folder, or a `train.ShapeLog` that `fit` was given as `on_epoch`.
    """
    if Path(path).suffix.lower() != ".gif" or most < 1 or not seconds > 0:
        raise UsageError(
            f"viz.animate: needs a .gif, most >= 1 and seconds > 0, not {path}, {most} and {seconds}"
        )
    write_file(Path(path), gif_of(run, most, seconds), is_picture)
    return Path(path)


def gif_of(run: ShapeLog | str | Path, most: int = 6, seconds: float = 5.0) -> bytes:
    from PIL import Image

    layers = run.layers if isinstance(run, ShapeLog) else RunFolder(run).load_shapes()
    epochs = sorted({int(epoch) for layer in layers for epoch in layer.epochs})
    if not epochs:
        raise UsageError("viz.animate: no epoch of any activation has been recorded")
    epochs = [epochs[i] for i in evenly_spaced(len(epochs), _MOST_FRAMES)]

    axes, drawn = axes_for("animate", None, 1, len(layers), (3.9, 3.2))[0], []
    for ax, layer in zip(axes, layers, strict=True):
        lines = []
        for xs, start, style in zip(layer.xs[:most], layer.start, line_styles(), strict=False):
            ax.plot(xs, start, color=style["color"], linestyle=":", linewidth=0.8)
            lines += ax.plot(xs, start, linewidth=1.4, **style)
        values = layer.curves[:, :most][np.isfinite(layer.curves[:, :most])]
        ax.update_datalim([(0, values.min(initial=0)), (0, values.max(initial=0))])
        ax.autoscale()
        ax.set_title(as_text(layer.title), fontsize=8, loc="left")
        ax.set(xlabel="input x", ylabel="output f(x)")
        drawn.append(lines)

    figure, frames = figure_of(axes[0]), []
    for epoch in epochs:
        for layer, lines in zip(layers, drawn, strict=True):
            so_far = layer.curves[layer.epochs <= epoch]  # none, for a layer that stage 2 brings in later
            for i, line in enumerate(lines):
                line.set(visible=len(so_far) > 0, ydata=so_far[-1, i] if len(so_far) else layer.start[i])
        figure.suptitle(f"epoch {epoch} of {epochs[-1]} (dotted: the start)", fontsize=10)
        frames.append(Image.open(io.BytesIO(render(figure, "png", dpi=90))).convert("RGB"))
        figure.set_layout_engine("none")  # the first frame's layout stays, so that nothing jitters
    pauses = [max(20, round(1000 * seconds / len(frames)))] * (len(frames) - 1) + [1500]
    buffer = io.BytesIO()
    options = {"duration": pauses, "loop": 0, "comment": PICTURE_MARK}
    frames[0].save(buffer, "GIF", save_all=True, append_images=frames[1:], **options)
    return buffer.getvalue()

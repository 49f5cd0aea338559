"""Sheets of small images: a data set's examples, a first layer's filters, and a model's worst mistakes."""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from minigrad import nn
from minigrad.backend import Array, to_host
from minigrad.data.dataset import Dataset
from minigrad.guards.arguments import UsageError
from minigrad.train.answers import probabilities
from minigrad.train.run_folders.trained import TrainedModel, load_run
from minigrad.viz.sources import Source, model_of
from minigrad.viz.style import Axes, Figure, as_text, figure_of, new_figure

_MOST_CLASSES = 20


def examples(data: Dataset, ax: Axes | None = None, *, per_class: int = 12) -> Figure:
    """The first training images of each class, one class to a row, for up to 20 classes."""
    data = data.to("cpu")
    images, classes = data.train.images, data.classes[:_MOST_CLASSES]
    if images.ndim != 4 or images.shape[1] not in (1, 3) or not classes:
        raise UsageError(f"viz.examples: needs grey or colour images with classes, not inputs {images.shape}")
    channels, height, width = images.shape[1:]
    low, high = float(images.min()), float(images.max())
    sheet = np.ones((len(classes), height + 2, per_class, width + 2, channels))
    for label, row in enumerate(sheet):
        for i, image in enumerate(images[np.flatnonzero(data.train.labels == label)[:per_class]]):
            row[1:-1, i, 1:-1] = (image.transpose(1, 2, 0) - low) / (high - low or 1)
    if ax is None:
        margin = 0.4 + 0.1 * max(map(len, classes))  # inches for the names
        figure = new_figure(0.55 * per_class + margin, 0.55 * len(classes) * min(height / width, 3) + 0.5)
        figure.set_layout_engine("compressed")
        ax = figure.subplots()
    ax.imshow(sheet.reshape(len(classes) * (height + 2), -1, channels), cmap="gray", vmin=0, vmax=1)
    ax.set_yticks((np.arange(len(classes)) + 0.5) * (height + 2), [as_text(name) for name in classes])
    ax.set_xticks([])
    title = f"{data.name}: {len(data.train):,} training and {len(data.test):,} test images"
    ax.set_title(as_text(title), fontsize=10)
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)
    return figure_of(ax)


def filters(source: Source, ax: Axes | None = None, *, most: int = 96) -> Figure:
    """The weights of the first convolution, or of a first linear layer on square images, a unit to a tile.

    Takes a layer, a model or a finished run. Each tile is scaled to its own largest weight.
    """
    layers = (layer for layer in model_of(source).modules() if isinstance(layer, (nn.Conv2d, nn.Linear)))
    if (layer := next(layers, None)) is None or layer.weight is None or most < 1:
        raise UsageError("viz.filters: needs a model with a Conv2d or a Linear layer, and most >= 1")
    weights = layer.weight.numpy()[:most]
    if weights.ndim == 2:
        squares = [(c, *[math.isqrt(weights.shape[1] // c)] * 2) for c in (1, 3)]
        shapes = [shape for shape in squares if math.prod(shape) == weights.shape[1]]
        weights = weights.reshape(len(weights), *(shapes or [(1, 1, -1)])[0])
    title = f"{len(weights)} of the first layer's {len(layer.weight)} filters"
    if weights.shape[1] not in (1, 3):
        weights, title = weights[:, :1], f"{title}, first input channel"
    tiles = weights / np.maximum(abs(weights).max((1, 2, 3), keepdims=True), 1e-30)
    if tiles.shape[1] == 1:
        from matplotlib import colormaps

        tiles, title = colormaps["RdBu_r"]((tiles[:, 0] + 1) / 2)[..., :3], f"{title} (red +, blue −)"
    else:
        tiles = (tiles.transpose(0, 2, 3, 1) + 1) / 2
    return _sheet(ax, tiles, [""] * len(tiles), title, 0.8)


def mistakes(source: Source, data: Dataset, ax: Axes | None = None, *, most: int = 24) -> Figure:
    """The wrongly classed test images whose own label got the least probability.

    Takes a model with the data that it was fitted on, or a finished run with the data as loaded.
    """
    images, labels = to_host(data.test.images), to_host(data.test.labels)
    if images.ndim != 4 or images.shape[1] not in (1, 3) or not data.classes or not len(images) or most < 1:
        raise UsageError(f"viz.mistakes: needs grey or colour test images with classes, not {images.shape}")
    model = load_run(source) if isinstance(source, (str, Path)) else source
    chances = model.predict(images) if isinstance(model, TrainedModel) else probabilities(model, images)
    if chances.shape[1:] != (len(data.classes),):
        raise UsageError(
            f"viz.mistakes: the model gives {chances.shape[1:]} values for {len(data.classes)} classes"
        )
    guesses = chances.argmax(1)
    wrong = np.flatnonzero(guesses != labels)
    worst = wrong[np.argsort(chances[wrong, labels[wrong]], kind="stable")[:most]]
    tiles = images[worst].transpose(0, 2, 3, 1).astype(np.float64)
    tiles = (tiles - float(images.min())) / (float(images.max()) - float(images.min()) or 1)
    captions = [
        f"is {data.classes[labels[i]]}\nsaid {data.classes[guesses[i]]}, {chances[i].max():.0%}"
        for i in worst
    ]
    title = f"The worst {len(worst)} of {len(wrong):,} mistakes" if len(wrong) else "No mistakes"
    return _sheet(ax, tiles, captions, f"{title} on {len(images):,} test images", 1.0)


def _sheet(ax: Axes | None, tiles: Array, captions: Sequence[str], title: str, inches: float) -> Figure:
    """Tiles (N, H, W, 1 or 3) with values from 0 to 1, in rows, each over its caption."""
    columns = max(1, len(tiles) if len(tiles) <= 12 else max(8, round(math.sqrt(2 * len(tiles)))))
    rows, tall = max(1, -(-len(tiles) // columns)), float(np.clip(tiles.shape[1] / tiles.shape[2], 0.2, 3))
    down = tall + (0.5 if any(captions) else 0.12)
    ax = ax or new_figure(max(inches * columns, 4.5), inches * rows * down / 1.12 + 0.45).subplots()
    for i, (tile, caption) in enumerate(zip(tiles, captions, strict=True)):
        left, top = 1.12 * (i % columns), down * (i // columns)
        box = (left, left + 1, top + tall, top)
        ax.imshow(tile, cmap="gray", vmin=0, vmax=1, extent=box, interpolation="nearest")
        ax.text(left + 0.5, top + tall + 0.04, as_text(caption), ha="center", va="top", fontsize=7)
    ax.set(xlim=(-0.06, 1.12 * columns - 0.06), ylim=(down * rows - 0.06, -0.06))
    ax.set_title(title, fontsize=10)
    ax.set_axis_off()
    return figure_of(ax)

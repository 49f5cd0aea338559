"""A look at a data set."""

import numpy as np

from minigrad.data.dataset import Dataset
from minigrad.viz.style import Axes, Figure, as_text, figure_of, new_figure

_MOST_CLASSES = 20


def examples(data: Dataset, ax: Axes | None = None, *, per_class: int = 12) -> Figure:
    """The first training images of each class, one class to a row, for up to 20 classes."""
    data = data.to("cpu")
    images, classes = data.train.images, data.classes[:_MOST_CLASSES]
    if images.ndim != 4 or images.shape[1] not in (1, 3) or not classes:
        raise ValueError(f"viz.examples: needs grey or colour images with classes, not inputs {images.shape}")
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
    ax.set_title(
        as_text(f"{data.name}: {len(data.train):,} training and {len(data.test):,} test images"), fontsize=10
    )
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)
    return figure_of(ax)

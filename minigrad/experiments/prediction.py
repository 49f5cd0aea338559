"""Classifying picture files with a finished run."""

import sys
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from minigrad.data import pictures
from minigrad.data.sources import on_disk
from minigrad.train.run_folders.trained import load_run


def predict(run: str | Path, files: Sequence[str | Path], device: str = "cpu") -> list[tuple[str, float]]:
    """Each picture's class and its probability. Pictures are brought to the run's size and colours first."""
    trained = load_run(run, device)
    channels, *size = trained.preprocess.offset.shape
    images = np.empty((len(files), channels, *size), np.uint8)
    for image, file in zip(images, files, strict=True):
        pixels = pictures.decode(on_disk(Path(file)), channels=channels)
        if pixels.shape != image.shape and not trained.recipe.data.resize:
            print(
                f"note: {file} was resized to the {size[1]} by {size[0]} pixels of the training images",
                file=sys.stderr,
            )
        image[...] = pictures.resized(pixels, size)
    return [(trained.classes[row.argmax()], float(row.max())) for row in trained.predict(images)]

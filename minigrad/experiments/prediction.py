"""Classifying picture files with a finished run."""

import sys
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from minigrad.backend import Array
from minigrad.data import pictures
from minigrad.data.preprocess import CONTRAST
from minigrad.data.sources import on_disk
from minigrad.guards.arguments import UsageError
from minigrad.train.run_folders.trained import TrainedModel, load_run


def predict(
    run: str | Path, files: Sequence[str | Path], device: str = "cpu", *, invert: bool = False
) -> list[tuple[str, float]]:
    """Each picture's class and its probability. Pictures are brought to the run's size and colours first.

    `invert` swaps dark and light, as ink on paper needs for a run that was trained on MNIST.
    """
    trained = load_run(run, device)
    if trained.columns:
        raise UsageError(f"{run}: was trained on a table, so it takes a CSV file; use predict_table")
    channels, *size = trained.preprocess.offset.shape
    images = np.empty((len(files), channels, *size), np.uint8)
    for image, path in zip(images, files, strict=True):
        file = on_disk(Path(path))
        pixels = pictures.decode(file, channels=channels)
        image[...] = pictures.resized(255 - pixels if invert else pixels, size)
        notes = pictures.notes_on_brightness(pixels, file)
        if pixels.shape != image.shape and not trained.recipe.data.resize:
            notes.append(f"{path} was resized to the {size[1]} by {size[0]} pixels of the training images")
        if sign := _looks_inverted(image, trained):
            notes.append(f"{path} looks inverted: {sign}; try {'without' if invert else 'with'} --invert")
        for note in notes:
            print(f"note: {note}", file=sys.stderr)
    try:
        return [(trained.classes[row.argmax()], float(row.max())) for row in trained.predict(images)]
    except ValueError as error:
        raise UsageError(f"{run}: {error}") from error


def _looks_inverted(image: Array, trained: TrainedModel) -> str | None:
    """Why the picture's ground seems to be the opposite of the training images', if it does."""
    offset, method = trained.preprocess.offset, trained.recipe.data.preprocess
    ground = _ground(image)
    dark_on_light = ground > max(image.mean(), 96)
    light_on_dark = ground < min(image.mean(), 160)
    if method == "minmax":  # its offset says nothing about the ground, but most grey sets are like MNIST
        suspect = dark_on_light and len(image) == 1
        return "it is dark on light, and this run may know only light on dark" if suspect else None
    # The training images' ground, from about -1 for black to 1 for white. Photos are near 0.
    lightness = offset.mean() / 127.5 - 1
    if method == "gcn-zca":  # the offset is the mean image, on a scale where a pixel is about ±55/√size
        lightness = _ground(offset) * np.sqrt(offset.size) / CONTRAST
    if dark_on_light and lightness < -0.25:
        return "it is dark on light, but the training images were light on dark"
    if light_on_dark and lightness > 0.25:
        return "it is light on dark, but the training images were dark on light"
    return None


def _ground(image: Array) -> float:
    """The median of the pixels along the four edges of a (C, H, W) image."""
    return float(np.median(np.concatenate([image[:, [0, -1]], image[:, :, [0, -1]]], axis=None)))

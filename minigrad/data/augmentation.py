"""Varying a batch of images."""

import numpy as np

from minigrad.backend import Array, xp


def augment(
    images: Array, rng: np.random.Generator, flip: bool = False, crop: int = 0, warp: float = 0.0
) -> Array:
    """Mirror half of the (N, C, H, W) images, and shift each by up to `crop` pixels, repeating the edge.

    `warp` also turns, stretches and shears each image: its pixels move by a random matrix, with entries of
    up to that size, times their distance from the middle.
    """
    if not flip and not crop and not warp:
        return images
    count, channels, height, width = images.shape
    down, across = rng.integers(-crop, crop + 1, (2, count, 1))
    rows, columns = np.arange(height) + down, np.arange(width) + across
    if flip:
        columns = np.where(rng.random((count, 1)) < 0.5, columns[:, ::-1], columns)
    rows, columns = rows[:, None, :, None], columns[:, None, None, :]
    if warp:
        offsets = np.indices((height, width)).reshape(2, -1) - np.array([[height - 1], [width - 1]]) / 2
        moves = np.rint(rng.uniform(-warp, warp, (count, 2, 2)) @ offsets).astype(int)
        moves = moves.reshape(count, 2, height, width)
        rows, columns = rows + moves[:, :1], columns + moves[:, 1:]
    starts, steps = map(xp(images).asarray, (rows.clip(0, height - 1) * width, columns.clip(0, width - 1)))
    planes = xp(images).arange(count * channels).reshape(count, channels, 1, 1) * (height * width)
    return images.take(planes + (starts + steps))

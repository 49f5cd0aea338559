"""Cutting an epoch into batches, and varying a batch of images."""

import itertools

import numpy as np

from minigrad.backend import Array, to_device, xp


def batches(
    count: int, size: int, rng: np.random.Generator | None = None, device: str = "cpu"
) -> list[Array]:
    """The indices of each batch of one epoch, shuffled if there is an `rng`.

    One example left over joins the batch before it, since batch norm cannot train on it alone.
    """
    order = to_device(np.arange(count) if rng is None else rng.permutation(count), device)
    cuts = [0, *range(size, count - (size > 1), size), count]
    return [order[start:stop] for start, stop in itertools.pairwise(cuts)]


def augment(images: Array, rng: np.random.Generator, flip: bool = False, crop: int = 0) -> Array:
    """Mirror half of the (N, C, H, W) images, and shift each by up to `crop` pixels, repeating the edge."""
    if not flip and not crop:
        return images
    count, channels, height, width = images.shape
    down, across = rng.integers(-crop, crop + 1, (2, count, 1))
    rows = (np.arange(height) + down).clip(0, height - 1)
    columns = (np.arange(width) + across).clip(0, width - 1)
    if flip:
        columns = np.where(rng.random((count, 1)) < 0.5, columns[:, ::-1], columns)
    pixels = (
        xp(images).asarray(rows)[:, None, :, None] * width + xp(images).asarray(columns)[:, None, None, :]
    )
    planes = xp(images).arange(count * channels).reshape(count, channels, 1, 1) * (height * width)
    return images.take(planes + pixels)

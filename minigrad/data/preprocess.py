"""Preprocessing for images, fitted on the training part alone."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from minigrad.backend import Array, device_of, to_device, to_host
from minigrad.guards.arguments import UsageError

METHODS = ("minmax", "standardize", "gcn-zca")

CONTRAST = 55.0  # the norm that global contrast normalisation gives each image
_ZCA_RIDGE = 0.1  # added to the eigenvalues, so that directions without variance are not blown up
_ZCA_MOST_VALUES = 12_288  # 64×64 in colour; the matrix is this squared
_CHUNK = 1 << 23  # values that are held as floats at a time


@dataclass(frozen=True, eq=False)
class Preprocessor:
    """Turns (N, C, H, W) images into float32 inputs: `(images - offset) / spread`, with per method:

    - "minmax": the training part's lowest and highest pixel go to -1 and 1.
    - "standardize": each channel gets mean 0 and standard deviation 1.
    - "gcn-zca": each image first becomes 55·(x - mean x)/‖x - mean x‖, and is last multiplied by the
      ZCA matrix `whitening`, which removes the correlations between pixels.

    It computes on the host, and gives its result on the device of the images.
    """

    offset: Array  # (C, H, W)
    spread: Array  # (C, H, W)
    whitening: Array | None = None  # (C·H·W, C·H·W)

    @classmethod
    def fit(cls, method: str, images: Array) -> Preprocessor:
        if method not in METHODS:
            raise UsageError(f"preprocessing must be one of {', '.join(METHODS)}, not {method!r}")
        if images.ndim != 4 or not images.size:
            raise UsageError(f"preprocessing needs images (N, C, H, W), not shape {images.shape}")
        images, whitening, spread = to_host(images), None, np.ones(1)
        if method == "minmax":
            low, high = float(images.min()), float(images.max())
            offset, spread = np.array((high + low) / 2), np.array((high - low) / 2)
        elif method == "standardize":
            offset = images.mean((0, 2, 3), np.float64)[:, None, None]
            squares = sum(((images[run] - offset) ** 2).sum((0, 2, 3)) for run in _chunks(images))
            spread = np.sqrt(squares / images[:, 0].size).reshape(-1, 1, 1)
        else:
            offset, whitening = _fit_zca(images)

        def full(values: Array) -> Array:
            return np.broadcast_to(values, images.shape[1:]).astype(np.float32, order="C")

        return cls(full(offset), full(np.where(spread > 0, spread, 1)), whitening)

    def __call__(self, images: Array) -> Array:
        if images.ndim != self.offset.ndim + 1:
            raise UsageError(f"preprocessing takes a batch (N, C, H, W), not {images.shape}; try image[None]")
        if (found := images.shape[1:]) != self.offset.shape:
            raise UsageError(f"preprocessing was fitted on images {self.offset.shape}, not {found}")
        device, images = device_of(images), to_host(images)
        out = np.empty(images.shape, np.float32)
        for run in _chunks(images):
            if self.whitening is None:
                out[run] = (images[run].astype(np.float32) - self.offset) / self.spread
            else:
                x = (_normalize_contrast(images[run]) - self.offset) / self.spread
                out[run] = (x.reshape(len(x), -1) @ self.whitening).reshape(x.shape)
        return to_device(out, device)


def _fit_zca(images: Array) -> tuple[Array, Array]:
    """The mean image, and U·diag(1/√(λ + 0.1))·Uᵀ from the eigenvalues and vectors of the covariance."""
    size = images[0].size
    if size > _ZCA_MOST_VALUES:
        raise UsageError(
            f"gcn-zca handles up to {_ZCA_MOST_VALUES:,} values an image, and these have {size:,}: "
            "resize them, or use 'standardize'"
        )
    mean = sum(_normalize_contrast(images[run]).sum(0, np.float64) for run in _chunks(images)) / len(images)
    covariance = np.zeros((size, size))
    for run in _chunks(images):
        centred = (_normalize_contrast(images[run]) - np.float32(mean)).reshape(-1, size)
        covariance += centred.T @ centred
    values, vectors = np.linalg.eigh(covariance / len(images))
    return np.asarray(mean), ((vectors / np.sqrt(values + _ZCA_RIDGE)) @ vectors.T).astype(np.float32)


def _normalize_contrast(images: Array) -> Array:
    x = images.reshape(len(images), -1).astype(np.float32)
    x -= x.mean(1, np.float64, keepdims=True).astype(np.float32)
    norms = np.linalg.norm(x, axis=1, keepdims=True)
    x *= CONTRAST / np.where(norms > 1e-6, norms, np.inf)  # a flat image stays 0
    return x.reshape(images.shape)


def _chunks(images: Array) -> Iterator[slice]:
    step = max(1, _CHUNK // int(np.prod(images.shape[1:])))
    return (slice(start, start + step) for start in range(0, len(images), step))

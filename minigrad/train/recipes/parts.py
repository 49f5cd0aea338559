"""Parts of a network that trains in few epochs, after Jordan (arXiv 2404.00498)."""

from typing import Any

import numpy as np

from minigrad import functional as F
from minigrad import nn
from minigrad.backend import Array, to_host

_RIDGE = 5e-4  # added to the variances, so that directions without any are not blown up


def whiten(layer: Any, images: Array | None) -> None:
    """Freeze a convolution as one that turns each patch into uncorrelated signals of variance 1.

    The filters are the eigenvectors of the patches' covariance, each over the root of its eigenvalue. Each
    comes with both signs, so the ReLU behind them loses nothing.
    """
    layer.weight.requires_grad = layer.bias.requires_grad = False
    if images is not None:
        windows = np.lib.stride_tricks.sliding_window_view(to_host(images), layer.kernel_size, (2, 3))
        patches = windows.transpose(0, 2, 3, 1, 4, 5).reshape(-1, layer.weight[0].size).astype(np.float64)
        variances, directions = np.linalg.eigh(patches.T @ patches / len(patches))
        filters = (directions / np.sqrt(variances + _RIDGE)).T
        layer.weight.data[...] = np.concatenate([filters, -filters]).reshape(layer.weight.shape)
        layer.bias.data[...] = 0


def start_as_identity(layer: nn.Conv2d) -> None:
    """Let the first filters each pass one channel on, so that a deep network starts as a shallow one."""
    weight: Any = layer.weight
    passing, middle = np.arange(min(weight.shape[:2])), weight.shape[2] // 2
    weight.data[passing] = 0
    weight.data[passing, passing, middle, middle] = 1


class Mirrored(nn.Sequential):
    """After `eval()`, its logits are the mean of those for the image and for its mirror image."""

    def forward(self, x: Any) -> Any:
        if self.training:
            return super().forward(x)
        both = super().forward(F.concatenate([x, F.flip(x, -1)]))
        return (both[: len(x)] + both[len(x) :]) / 2

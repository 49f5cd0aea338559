"""Max-pooling as a running maximum over one slice of the image per tap of the window.

Each window's winner is kept in one byte. Backward turns it into a position, and adds the gradient
there. Padding is never made: a tap just skips the windows where it falls outside.
"""

import itertools
from collections.abc import Callable, Iterator
from functools import partial, reduce
from typing import Any

import numpy as np

from minigrad.backend import Array
from minigrad.core.modes import modes
from minigrad.core.tensor import Tensor, record
from minigrad.core.threads import thread_count
from minigrad.kernels import parallel
from minigrad.kernels.cuda import pool as cuda
from minigrad.kernels.graph import Plain, recorded, suits
from minigrad.kernels.memory import contiguous, swap_layout, zeros
from minigrad.kernels.windows import overlap, shifted
from minigrad.ops.windows import Slide


class Winners:
    """Which tap won each window of (N, C, H, W) images. With `remember=False`, only the maxima."""

    def __init__(self, images: Array, rows: Slide, cols: Slide, remember: bool = True) -> None:
        self.rows, self.cols, self.lead = rows, cols, images.shape[:2]
        self.depth = self.lead[0] * self.lead[1]  # N·C: the neighbours in memory at each pixel
        self.taps = list(itertools.product(range(rows.kernel), range(cols.kernel)))
        pixels, shape = self._flat(images), (rows.out, cols.out, self.depth)
        best = np.empty(shape, images.dtype)
        # A tap is stored as its distance from the end, so that a maximum finds the first of a tie.
        self.ranks = np.zeros(shape if remember else 0, np.min_scalar_type(len(self.taps)))

        def search(block: tuple[slice, slice]) -> None:
            down, deep = block
            top = best[down, :, deep]
            views = list(self._views(pixels[:, :, deep], down))
            top[...] = -np.inf
            for _, windows, seen in views:
                np.maximum(top[windows], seen, out=top[windows])  # keeps NaN
            if remember:
                self._rank(self.ranks[down, :, deep], top, views)

        parallel.each(search, [block for lane in self._lanes(images) for block in lane], images)
        self.maxima = self._images(best)

    def _rank(self, ranks: Array, top: Array, views: list[tuple[int, tuple[slice, slice], Array]]) -> None:
        for rank, windows, seen in views:
            claim = (seen == top[windows]).view(np.uint8) * ranks.dtype.type(rank)
            np.maximum(ranks[windows], claim, out=ranks[windows])
        if not ranks.all():  # NaN equals nothing; the last one wins, as in PyTorch
            for rank, windows, seen in views:
                np.copyto(ranks[windows], ranks.dtype.type(rank), where=seen != seen)

    def gather(self, images: Array) -> Array:
        """The values of other images of the same shape at the winners."""
        pixels = self._flat(images).reshape(-1)
        out = np.empty(self.ranks.shape, images.dtype)
        self._visit(lambda block, positions: np.copyto(out[block], pixels.take(positions)), images)
        return self._images(out)

    def scatter(self, values: Array) -> Array:
        """Zeros, with each window's value added at its winner."""
        flat = self._flat(values)
        if all(s.kernel == s.stride and not s.padding and not s.ceil_mode for s in (self.rows, self.cols)):
            return self._spread(flat)
        out = zeros((self.rows.size, self.cols.size, self.depth), values)
        pixels = out.reshape(-1)
        self._visit(lambda block, at: np.add.at(pixels, at.ravel(), flat[block].ravel()), values)
        return self._images(out)

    def _spread(self, flat: Array) -> Array:
        """Where windows lie side by side, each pixel is written once: with the value's bits times 0 or 1."""
        rows, cols, bits = self.rows, self.cols, f"i{flat.itemsize}"
        out = np.empty((rows.size, cols.size, self.depth), flat.dtype)
        out[rows.out * rows.kernel :] = out[:, cols.out * cols.kernel :] = 0

        def write(down: slice) -> None:
            for rank, _, pixels in self._views(out.view(bits), down):
                np.multiply(flat[down].view(bits), self.ranks[down] == rank, out=pixels)

        parallel.each(write, parallel.spans(rows.out, flat[0].size, flat), flat)
        return self._images(out)

    def _visit(self, work: Callable[[tuple[slice, ...], Array], None], like: Array) -> None:
        """Call `work` on each block of windows, with its winners' positions in the flat images."""
        rows, cols, arange = self.rows, self.cols, np.arange
        line = cols.size * self.depth
        by_rank = np.asarray([0, *(i * line + j * self.depth for i, j in reversed(self.taps))])
        tops = (arange(rows.out) * rows.stride - rows.padding) * line
        lefts = (arange(cols.out) * cols.stride - cols.padding) * self.depth

        def walk(lane: list[tuple[slice, slice]]) -> None:
            corners = lefts[:, None] + arange(self.depth)[lane[0][1]]
            for down, deep in lane:
                positions = by_rank.take(self.ranks[down, :, deep])
                positions += corners
                positions += tops[down, None, None]
                work((down, slice(None), deep), positions)

        parallel.each(walk, self._lanes(like), like)

    def _lanes(self, like: Array) -> list[list[tuple[slice, slice]]]:
        """Blocks of windows. Those of different lanes share no pixel, even where windows overlap."""
        size = self.rows.out * self.cols.out * self.depth
        count = min(thread_count(), -(-size // parallel.BLOCK))
        lanes = parallel.split(self.depth, count)
        downs = parallel.spans(self.rows.out, self.cols.out * self.depth // max(count, 1), like)
        return [[(down, deep) for down in downs] for deep in lanes]

    def _views(self, pixels: Array, down: slice) -> Iterator[tuple[int, tuple[slice, slice], Array]]:
        for k, (i, j) in enumerate(self.taps):
            windows_down, read_down = overlap(self.rows, i, down)
            across, read_across = overlap(self.cols, j)
            windows = shifted(windows_down, down.start), across
            yield len(self.taps) - k, windows, pixels[read_down, read_across]

    def _flat(self, images: Array) -> Array:  # (N, C, H, W) -> (H, W, N·C)
        return contiguous(swap_layout(images)).reshape(*images.shape[2:], self.depth)

    def _images(self, flat: Array) -> Array:
        return swap_layout(flat.reshape(*flat.shape[:2], *self.lead))


def max_pool2d(plain: Plain, x: Tensor, rows: Slide, cols: Slide) -> Tensor | None:
    if not suits(x):
        return None
    remember = modes.recording and x.requires_grad
    small = x.size <= parallel.BLOCK and x.device == "cpu"
    if small and not remember and rows.margins == cols.margins == (0, 0):
        return record(_small_maxima(x.data, rows, cols), [x], [], "max_pool2d")
    winners: Any = (Winners if x.device == "cpu" else cuda.Winners)(x.data, rows, cols, remember)
    replay = partial(plain, rows=rows, cols=cols)
    return recorded("max_pool2d", winners.maxima, lambda grad, wanted: [winners.scatter(grad)], replay, [x])


def _small_maxima(images: Array, rows: Slide, cols: Slide) -> Array:
    """A window's maximum is that of its rows' maxima, which takes KH + KW calls in place of KH·KW."""
    down = reduce(np.maximum, [images[:, :, rows.tap(i)] for i in range(rows.kernel)])
    return reduce(np.maximum, [down[..., cols.tap(j)] for j in range(cols.kernel)]).copy("K")

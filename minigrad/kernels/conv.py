"""Choosing how to convolve, by a count of operations. Timing is never used, so runs repeat."""

import functools
import itertools
from typing import Any

import numpy as np

from minigrad.backend import Array, surely_finite
from minigrad.kernels import dense, depthwise, im2col, parallel, spectral, taps, winograd
from minigrad.kernels.graph import Gradients, Result, Wanted
from minigrad.kernels.memory import contiguous, swap_layout
from minigrad.kernels.windows import shifted
from minigrad.ops.windows import Slide

_MOVE = 24  # multiplications that a GEMM does in the time it takes to write and read one element
_CALLS = 400_000  # the same, for the Python calls behind one row of frequencies
_GROUP = 160  # tiles, counted over the whole batch, that are transformed together
_TILES = (8, 12, 16, 24, 32, 48)  # output pixels along a tile's side


def conv2d(x: Array, weight: Array, bias: Array, rows: Slide, cols: Slide, groups: int) -> Result:
    """x is (N, C, H, W), weight (O, C/groups, KH, KW) and bias (O,).

    A transform would spread an ∞ or a NaN over its whole tile, so im2col takes those. Such a value reaches
    every channel of its group in a result, and a look at the first is enough.
    """
    direct = functools.partial(im2col.conv2d, x, weight, bias, rows, cols, groups)
    y, backward = _cheapest(x, weight, bias, rows, cols, groups)
    if not surely_finite(y[:, :: len(weight) // groups]):
        return direct()

    def checked(grad: Array, wanted: Wanted) -> Gradients:
        parts: Any = backward(grad, wanted)
        finite = all(surely_finite(parts[i][:, 0]) for i in (0, 1) if wanted[i])
        return parts if finite else direct()[1](grad, wanted)

    return y, checked


def _cheapest(x: Array, weight: Array, bias: Array, rows: Slide, cols: Slide, groups: int) -> Result:
    if groups == x.shape[1] == len(weight) > 1:
        return depthwise.conv2d(x, weight, bias, rows, cols)
    if groups == 1 and all((s.kernel, s.stride, s.padding) == (1, 1, 0) for s in (rows, cols)):
        return pointwise(x, weight, bias)
    tile, sizes = None, (len(x), x.shape[1], len(weight), rows, cols)
    by_taps, tiny = groups == 1 and taps.pays(*sizes), max(rows.out, cols.out) < 4
    if groups == rows.stride == cols.stride == 1 and not (by_taps and tiny):
        if winograd.pays(*sizes):
            return winograd.conv2d(x, weight, bias, rows, cols)
        tile = choose_tile(*sizes)
    if tile is None and by_taps:
        return taps.conv2d(x, weight, bias, rows, cols)
    if tile is None:
        return im2col.conv2d(x, weight, bias, rows, cols, groups)
    if tile == (rows, cols):
        return spectral.conv2d(x, weight, bias, rows, cols)
    return tiled(x, weight, bias, rows, cols, tile)


def pointwise(x: Array, weight: Array, bias: Array) -> Result:
    """With the channels last in memory, 1×1 filters are a linear layer on every pixel."""

    def as_rows(images: Array) -> Array:
        return contiguous(swap_layout(images)).reshape(-1, images.shape[1])

    def as_images(pixels: Array) -> Array:
        return swap_layout(pixels.reshape(*x.shape[2:], len(x), -1))

    def backward(grad: Array, wanted: Wanted) -> Gradients:
        dx, dw, db = of_linear(as_rows(grad), wanted)
        return dx if dx is None else as_images(dx), dw if dw is None else dw[..., None, None], db

    y, of_linear = dense.linear(as_rows(x), weight[..., 0, 0], bias)
    return as_images(y), backward


@functools.lru_cache(maxsize=256)
def choose_tile(
    batch: int, channels: int, filters: int, rows: Slide, cols: Slide
) -> tuple[Slide, Slide] | None:
    """The cheapest tile for the spectral kernel, which may be the whole image; None for im2col."""
    window = rows.kernel * cols.kernel

    def spectral_cost(tile: tuple[Slide, Slide]) -> float:
        down, across = tile
        images = batch * _count(rows, down) * _count(cols, across)
        kept, factors = spectral.grid(down) // 2 + 1, 3 * spectral.grid(across)
        transforms = 2 * kept * across.size * (down.size + factors + _MOVE) + kept * factors * _MOVE
        if tile != (rows, cols):
            transforms += down.size * across.size * _MOVE
        groups = -(-images // max(_GROUP, batch))
        products = kept * factors * channels * filters * (images + groups * (window + _MOVE))
        return images * (channels + filters) * transforms + products + groups * kept * _CALLS

    best = min(itertools.product(_tiles(rows), _tiles(cols)), key=spectral_cost)
    direct_cost = batch * rows.out * cols.out * channels * window * (filters + _MOVE)
    return best if spectral_cost(best) < direct_cost else None


def _tiles(slide: Slide) -> list[Slide]:
    """The whole axis if it is short, and ways to cover it with equal tiles that bring their padding."""
    sides = sorted({-(-slide.out // -(-slide.out // side)) for side in _TILES if side < slide.out})
    tiles = [Slide(side + slide.span - 1, slide.kernel, dilation=slide.dilation) for side in sides]
    return [slide, *tiles] if slide.out <= 2 * _TILES[-1] else tiles


def _count(whole: Slide, tile: Slide) -> int:
    return -(-whole.out // tile.out)


def tiled(
    x: Array, weight: Array, bias: Array, rows: Slide, cols: Slide, tile: tuple[Slide, Slide]
) -> Result:
    """Convolve overlapping tiles as if they were more images, a group at a time, and join the results."""
    source = contiguous(swap_layout(x))
    inputs, outputs = _Tiles(rows, cols, tile, of_input=True), _Tiles(rows, cols, tile, of_input=False)
    # A group has enough images to pay for the filters' spectra, and few enough to stay near the cache.
    groups = parallel.spans(len(inputs.places), len(x), x, _GROUP)
    y, backwards = np.empty((rows.out, cols.out, len(x), len(weight)), x.dtype), []
    for group in groups:
        result, group_backward = spectral.conv2d(inputs.cut(source, group), weight, bias, *tile)
        outputs.join(y, result, group)
        backwards.append(group_backward)

    def backward(grad: Array, wanted: Wanted) -> Gradients:
        grad = contiguous(swap_layout(grad))
        dx, dw, db = np.zeros(swap_layout(x).shape, x.dtype), np.zeros_like(weight), np.zeros_like(bias)
        for group, group_backward in zip(groups, backwards, strict=True):
            parts: Any = group_backward(outputs.cut(grad, group), wanted)
            if wanted[0]:
                inputs.join(dx, parts[0], group)
            if wanted[1]:
                dw += parts[1]
            db += parts[2]
        return swap_layout(dx), dw, db

    return swap_layout(y), backward


class _Tiles:
    """Where the tiles lie in (H, W, N, C) images. The input's overlap, and the output's do not."""

    def __init__(self, rows: Slide, cols: Slide, tile: tuple[Slide, Slide], of_input: bool) -> None:
        self.of_input, self.side = of_input, tuple(t.size if of_input else t.out for t in tile)
        runs = []  # per axis and tile: its pixels in the image, and where they lie in the tile
        for side, whole, part in zip(self.side, (rows, cols), tile, strict=True):
            length, lead = (whole.size, whole.padding - part.padding) if of_input else (whole.out, 0)
            starts = [i * part.out - lead for i in range(_count(whole, part))]
            inside = [slice(max(s, 0), max(min(s + side, length), s, 0)) for s in starts]
            runs.append([(run, shifted(run, start)) for run, start in zip(inside, starts, strict=True)])
        self.places = [tuple(zip(*pair, strict=True)) for pair in itertools.product(*runs)]

    def cut(self, images: Array, group: slice) -> Array:
        """A group's tiles as a batch (tiles·N, C, h, w), with zeros where they reach over the edge."""
        places = self.places[group]
        tiles = np.empty((*self.side, len(places), *images.shape[2:]), images.dtype)

        def copy(k: int) -> None:
            in_image, in_tile = places[k]
            if images[in_image].shape[:2] != self.side:
                tiles[:, :, k] = 0
            tiles[(*in_tile, k)] = images[in_image]

        parallel.each(copy, range(len(places)), images)
        return swap_layout(tiles.reshape(*self.side, -1, images.shape[3]))

    def join(self, images: Array, tiles: Array, group: slice) -> None:
        """Put them back. Overlapping ones are added up, in order, which makes this the gradient of `cut`."""
        places = self.places[group]
        source = swap_layout(tiles).reshape(*self.side, len(places), *images.shape[2:])

        def put(k: int) -> None:
            in_image, in_tile = places[k]
            if self.of_input:
                images[in_image] += source[(*in_tile, k)]
            else:
                images[in_image] = source[(*in_tile, k)]

        parallel.each(put, range(len(places)), images, most=1 if self.of_input else len(places))

"""Choosing how to convolve, by a count of operations. Timing is never used, so runs repeat."""

import functools
import itertools
from collections.abc import Sequence

from minigrad.backend import Array, xp
from minigrad.kernels import im2col, parallel, spectral
from minigrad.kernels.memory import Backward, contiguous, swap_layout
from minigrad.kernels.window import Slide, shifted

_MOVE = 24  # multiplications that a GEMM does in the time it takes to write and read one element
_CALLS = 400_000  # the same, for the Python calls behind one row of frequencies
_TILES = (8, 12, 16, 24, 32, 48)  # output pixels along a tile's side


def conv2d(
    x: Array, weight: Array, bias: Array, rows: Slide, cols: Slide, groups: int
) -> tuple[Array, Backward]:
    """x is (N, C, H, W), weight (O, C/groups, KH, KW) and bias (O,)."""
    tile = None
    if groups == rows.stride == cols.stride == 1:
        tile = choose_tile(len(x), x.shape[1], len(weight), rows, cols)
    if tile is None:
        return im2col.conv2d(x, weight, bias, rows, cols, groups)
    if tile == (rows, cols):
        return spectral.conv2d(x, weight, bias, rows, cols)
    return tiled(x, weight, bias, rows, cols, tile)


@functools.lru_cache(maxsize=256)
def choose_tile(
    batch: int, channels: int, filters: int, rows: Slide, cols: Slide
) -> tuple[Slide, Slide] | None:
    """The cheapest tile for the spectral kernel, which may be the whole image; None for im2col."""
    taps = rows.kernel * cols.kernel

    def spectral_cost(tile: tuple[Slide, Slide]) -> float:
        down, across = tile
        images = batch * _count(rows, down) * _count(cols, across)
        kept, factors = spectral.grid(down) // 2 + 1, 3 * spectral.grid(across)
        transforms = 2 * kept * across.size * (down.size + factors + _MOVE) + kept * factors * _MOVE
        if tile != (rows, cols):
            transforms += down.size * across.size * _MOVE
        products = kept * factors * channels * filters * (images + taps + _MOVE)
        return images * (channels + filters) * transforms + products + kept * _CALLS

    best = min(itertools.product(_tiles(rows), _tiles(cols)), key=spectral_cost)
    direct_cost = batch * rows.out * cols.out * channels * taps * (filters + _MOVE)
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
) -> tuple[Array, Backward]:
    """Convolve overlapping tiles as if they were more images of the batch, and join the results."""
    inputs = _Cut(x.shape[2:], rows, cols, tile, overlapping=True)
    outputs = _Cut((rows.out, cols.out), rows, cols, tile, overlapping=False)
    y, tiles_backward = spectral.conv2d(inputs.cut(x), weight, bias, *tile)

    def backward(grad: Array, wanted: Sequence[bool]) -> Sequence[Array | None]:
        dx, dw, db = tiles_backward(outputs.cut(grad), wanted)
        return None if dx is None else inputs.join(dx), dw, db

    return outputs.join(y), backward


class _Cut:
    """Images to tiles and back. Joining adds up where tiles overlap, so each is the other's gradient."""

    def __init__(
        self, size: Sequence[int], rows: Slide, cols: Slide, tile: tuple[Slide, Slide], overlapping: bool
    ) -> None:
        self.size = size
        self.side = [t.size if overlapping else t.out for t in tile]
        runs = []  # per axis and tile: its pixels in the image, and where they lie in the tile
        for length, side, whole, part in zip(size, self.side, (rows, cols), tile, strict=True):
            lead = whole.padding - part.padding if overlapping else 0
            starts = [i * part.out - lead for i in range(_count(whole, part))]
            inside = [slice(max(s, 0), max(min(s + side, length), s, 0)) for s in starts]
            runs.append([(run, shifted(run, start)) for run, start in zip(inside, starts, strict=True)])
        self.places = [tuple(zip(*pair, strict=True)) for pair in itertools.product(*runs)]

    def cut(self, images: Array) -> Array:
        source = contiguous(swap_layout(images))
        tiles = xp(images).empty((*self.side, len(self.places), *source.shape[2:]), images.dtype)

        def copy(k: int) -> None:
            in_image, in_tile = self.places[k]
            if source[in_image].shape[:2] != tiles.shape[:2]:
                tiles[:, :, k] = 0
            if source[in_image].size:
                tiles[(*in_tile, k)] = source[in_image]

        parallel.each(copy, range(len(self.places)), images)
        return swap_layout(tiles.reshape(*self.side, -1, images.shape[1]))

    def join(self, tiles: Array) -> Array:
        source = swap_layout(tiles).reshape(*self.side, len(self.places), -1)
        images = xp(tiles).zeros((*self.size, source.shape[-1]), tiles.dtype)

        def add(part: slice) -> None:
            for k, (in_image, in_tile) in enumerate(self.places):
                if images[in_image].size:
                    images[(*in_image, part)] += source[(*in_tile, k, part)]

        parallel.each(add, parallel.split(images.shape[-1], parallel.thread_count()), tiles)
        return swap_layout(images.reshape(*self.size, -1, tiles.shape[1]))

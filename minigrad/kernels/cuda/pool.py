"""Max-pooling on a GPU."""

import math

from minigrad.backend import Array, xp
from minigrad.kernels.cuda.launch import launch
from minigrad.kernels.memory import swap_layout
from minigrad.ops.windows import Slide


class Winners:
    """As `kernels.pool.Winners`, with one launch each way. It always remembers."""

    def __init__(self, images: Array, rows: Slide, cols: Slide, remember: bool = True) -> None:
        self.cupy, self.rows, self.cols, self.lead = xp(images), rows, cols, images.shape[:2]
        self.depth = math.prod(self.lead)
        self.window = rows.kernel, cols.kernel, rows.stride, cols.stride, rows.padding, cols.padding
        best = self.cupy.empty((rows.out, cols.out, *self.lead), images.dtype)
        self.winners = self.cupy.empty(best.shape, "int32")
        sizes = rows.size, cols.size, self.depth, cols.out, *self.window
        launch("pool.cu", "find_winners", best.size, self._flat(images), *sizes, best, self.winners)
        self.maxima = swap_layout(best)

    def scatter(self, values: Array) -> Array:
        out = self.cupy.empty((self.rows.size, self.cols.size, *self.lead), values.dtype)
        sizes = self.cols.size, self.depth, self.rows.out, self.cols.out, *self.window
        launch("pool.cu", "scatter_winners", out.size, self._flat(values), self.winners, *sizes, out)
        return swap_layout(out)

    def _flat(self, images: Array) -> Array:
        return self.cupy.ascontiguousarray(swap_layout(images))

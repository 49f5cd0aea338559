"""A table's curves by looking up two heights, where the plain form sums a ramp for every piece.

A curve is straight between its knots. So its value is a blend of its heights at the two knots around the
rank, and those heights are running sums of the weights. The blends of a whole batch make one sparse matrix,
with two entries in each row. The weights' gradient takes the same way back.
"""

import numpy as np

from minigrad.backend import Array
from minigrad.kernels.graph import Gradients, Result, Wanted


def rank_curves(ranks: Array, weights: Array, reach: float) -> Result | None:
    from scipy.sparse import csr_array

    if ranks.dtype != weights.dtype or not np.isfinite(ranks).all():
        return None
    columns, curves, pieces = weights.shape
    places = (ranks.clip(-reach, reach) + reach) * (pieces / (2 * reach))
    piece = np.minimum(places.astype(np.int32), pieces - 1)
    share = places - piece.astype(ranks.dtype)
    knot = piece + np.arange(columns, dtype=np.int32) * (pieces + 1)
    entries = np.stack([1 - share, share], -1).ravel(), np.stack([knot, knot + 1], -1).ravel()
    starts = np.arange(0, 2 * ranks.size + 1, 2, dtype=np.int32)
    blends = csr_array((*entries, starts), (ranks.size, columns * (pieces + 1)))
    ramps = np.tri(pieces + 1, pieces, -1, weights.dtype) - 0.5  # each piece's, at each knot
    heights = (weights.reshape(-1, pieces) @ ramps.T).reshape(columns, curves, -1).swapaxes(1, 2)

    def backward(grad: Array, wanted: Wanted) -> Gradients:
        at_knots = (blends.T @ grad.reshape(-1, curves)).reshape(columns, -1, curves).swapaxes(1, 2)
        d_weights = (at_knots.reshape(-1, pieces + 1) @ ramps).reshape(weights.shape)
        if not wanted[0]:
            return [None, d_weights]
        slopes = weights[np.arange(columns), :, piece] * (pieces / (2 * reach))
        return [(grad * slopes).sum(-1) * (abs(ranks) <= reach), d_weights]

    return (blends @ heights.reshape(-1, curves)).reshape(*ranks.shape, curves), backward

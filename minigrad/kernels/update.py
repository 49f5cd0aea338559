"""Updating parameters in place and in blocks.

An optimiser makes several passes over arrays that are far larger than the cache. Block by block,
only the first pass waits for memory.
"""

from collections.abc import Callable, Sequence

from minigrad.backend import Array
from minigrad.kernels import parallel

_BLOCK = 1 << 17  # of each of up to four arrays


def in_blocks(update: Callable[..., None], tasks: Sequence[Sequence[Array]]) -> None:
    """Call `update(*arrays)` for each task, on a few rows of its arrays at a time.

    Rows are views whatever the memory order. A flattened array would be a copy if it was transposed,
    and the update would be lost.
    """
    blocks: list[Sequence[Array]] = []
    for arrays in tasks:
        first = arrays[0]
        if first.size <= _BLOCK:
            blocks.append(arrays)
        else:
            runs = parallel.spans(len(first), first.size // len(first), first, _BLOCK)
            blocks += [[array[run] for array in arrays] for run in runs]
    if sum(arrays[0].size for arrays in tasks) > _BLOCK:
        parallel.each(lambda arrays: update(*arrays), blocks, tasks[0][0])
    else:
        for arrays in blocks:
            update(*arrays)

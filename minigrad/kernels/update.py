"""Updating parameters in place and in blocks.

An optimiser makes several passes over arrays that are far larger than the cache. Block by block,
only the first pass waits for memory.
"""

from typing import Any

from minigrad.core.tensor import Tensor
from minigrad.kernels import parallel
from minigrad.optim import SGD, Adam, Optimizer

_BLOCK = 1 << 17  # of each of up to four arrays


def in_blocks(plain: Any, *parameters: Tensor, optimizer: Optimizer, group: dict[str, Any]) -> bool | None:
    """Our own updates treat each element alone, so a few rows at a time give the same result.

    Rows are views whatever the memory order. A flattened array would be a copy if it was transposed,
    and the update would be lost.
    """
    ours = getattr(optimizer.update, "__func__", None) in (SGD.update, Adam.update)
    if not ours or sum([parameter.data.size for parameter in parameters]) <= _BLOCK:
        return None
    blocks = []
    for parameter in parameters:
        step, *arrays = optimizer._arguments(group, parameter)
        runs: Any = [...]
        if parameter.size > _BLOCK:
            runs = parallel.spans(len(parameter), parameter.size // len(parameter), parameter.data, _BLOCK)
        blocks += [[step, *(array[run] for array in arrays)] for run in runs]
    parallel.each(lambda block: optimizer.update(group, *block), blocks, parameters[0].data)
    return True

"""Training one model on several ranks. Each takes a share of every batch, and the gradients are summed."""

from collections.abc import Sequence

import numpy as np

from minigrad.backend import to_device, to_host, xp
from minigrad.core.tensor import Tensor
from minigrad.data.dataset import Split
from minigrad.nn.module import Module, load_own
from minigrad.ranks import Ranks


def share_of(batch: Split, ranks: Ranks) -> tuple[Split, float]:
    """This rank's examples, and their weight in the batch.

    Batch norm needs two examples, so a small batch goes to fewer ranks. The others repeat it at weight 0.
    """
    parts = max(1, min(ranks.size, len(batch) // 2))
    if ranks.rank >= parts:
        return batch, 0.0
    mine = batch[len(batch) * ranks.rank // parts : len(batch) * (ranks.rank + 1) // parts]
    return mine, len(mine) / len(batch)


def sum_gradients(parameters: Sequence[Tensor], loss: Tensor, weight: float, ranks: Ranks) -> Tensor:
    """Give every parameter the gradient of the whole batch's mean loss, and return that loss.

    `loss` is the mean over this rank's share, and `weight` that share of the batch. All travels as one
    message: the gradients, a mark for each parameter that has one, and the loss.
    """
    module, ends = xp(parameters[0]), np.cumsum([0, *(p.size for p in parameters)]).tolist()
    message = module.empty(ends[-1] + len(parameters) + 1, np.result_type(*(p.dtype for p in parameters)))
    for p, start, stop in zip(parameters, ends, ends[1:], strict=False):
        if p.grad is None:
            message[start:stop] = 0
        else:
            module.multiply(p.grad.data, weight, out=message[start:stop].reshape(p.shape))
    summed = to_host(message)
    summed[ends[-1] :] = [*(p.grad is not None for p in parameters), weight * loss.item()]
    message = to_device(ranks.sum(summed), parameters[0].device)
    for p, start, stop, mark in zip(parameters, ends, ends[1:], summed[ends[-1] :], strict=False):
        p.grad = Tensor(message[start:stop].reshape(p.shape).astype(p.dtype, copy=False)) if mark else None
    return Tensor(summed[-1])


def follow_leader(model: Module, ranks: Ranks, buffers_only: bool = False) -> None:
    """Take rank 0's weights, or just its buffers, such as batch norm's running statistics."""
    if ranks.size > 1:
        skipped = dict(model.named_parameters()) if buffers_only else {}
        state = {name: value.numpy() for name, value in model.state_dict().items() if name not in skipped}
        load_own(model, ranks.broadcast(state), strict=False)

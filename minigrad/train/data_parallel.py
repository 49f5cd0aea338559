"""One model on several ranks. Each runs a share of every batch, and all apply the loss to the whole of it."""

from collections.abc import Sequence

import numpy as np

from minigrad import functional as F
from minigrad.backend import Array, to_device, to_host, xp
from minigrad.core.tensor import Tensor, tensor
from minigrad.nn.module import Module, load_own
from minigrad.nn.running import as_input
from minigrad.ranks import Ranks


def forward(model: Module, inputs: Array, ranks: Ranks) -> Tensor:
    """The model's output for a batch. Of several ranks, each computes some rows and is sent the others.

    The gradient flows through a rank's own rows alone. It is multiplied by the number of ranks there, so
    that their average is the whole batch's gradient, whatever the loss does with the rows.
    """
    if ranks.size == 1:
        return model(as_input(model, inputs))
    # Batch norm needs two examples, so a small batch has fewer shares. A rank left over counts for nothing.
    shares = max(1, min(ranks.size, len(inputs) // 2))
    start, stop = (len(inputs) * (ranks.rank % shares + end) // shares for end in (0, 1))
    mine, counts = model(as_input(model, inputs[start:stop])), ranks.rank < shares
    rows = np.zeros((len(inputs), *mine.shape[1:]), mine.dtype)
    rows[start:stop] = mine.numpy() if counts else 0
    whole = tensor(ranks.sum(rows), device=mine.device)
    mine = F.where(abs(mine) < np.inf, mine, 0)  # a masked logit has no gradient, and ∞ - ∞ is NaN
    zeros = (mine - mine.detach()) * (ranks.size * counts)  # they add a gradient, and no value
    return F.concatenate([whole[:start], whole[start:stop] + zeros, whole[stop:]])


def average_gradients(parameters: Sequence[Tensor], loss: Tensor, ranks: Ranks) -> Tensor:
    """Give every parameter the mean of the ranks' gradients, and return the mean of their losses.

    All travels as one message: the gradients, a mark for each parameter that has one, and the loss.
    """
    module, ends = xp(parameters[0]), np.cumsum([0, *(p.size for p in parameters)]).tolist()
    message = module.empty(ends[-1] + len(parameters) + 1, np.result_type(*(p.dtype for p in parameters)))
    for p, start, stop in zip(parameters, ends, ends[1:], strict=False):
        if p.grad is None:
            message[start:stop] = 0
        else:
            module.multiply(p.grad.data, 1 / ranks.size, out=message[start:stop].reshape(p.shape))
    summed = to_host(message)
    summed[ends[-1] :] = [*(p.grad is not None for p in parameters), loss.item() / ranks.size]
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

"""One model on several ranks. Each runs a share of every batch, and all apply the loss to the whole of it.

The loop knows nothing of that. It gets a model and an optimiser that do the sharing.
"""

from collections.abc import Callable
from contextlib import nullcontext
from typing import Any, Self

import numpy as np

from minigrad import backend
from minigrad import functional as F
from minigrad.backend import to_device, to_host, xp
from minigrad.core.tensor import Tensor, tensor
from minigrad.nn.module import Buffer, Module
from minigrad.optim.optimizers import Optimizer
from minigrad.ranks import Ranks
from minigrad.train.history import History


def shared(
    ranks: Ranks,
    model: Module,
    optimizer: Optimizer,
    seed: int,
    on_epoch: Callable[..., None] | None,
    shown: Any,
) -> tuple[Module, Any, int, Callable[[History], None], Any]:
    """These arguments of `fit`, as each of several ranks needs them. Rank 0's weights and seed count."""
    _follow_leader(model, Tensor, ranks)

    def agree(history: History) -> None:
        """Rank 0 decides which epoch is kept, and when to stop."""
        decided = history.kept, history.lowest, history.misses, history.epochs[-1:], history.best_state
        history.kept, history.lowest, history.misses, history.epochs[-1:], best = ranks.broadcast(decided)
        history.best_state = {name.removeprefix("whole."): value for name, value in best.items()}
        if on_epoch:
            on_epoch(history)

    team = SharedModel(model, ranks), SharedOptimizer(optimizer, ranks)
    return *team, ranks.broadcast(seed), agree, ranks.leads and shown


class SharedModel(Module):
    def __init__(self, model: Module, ranks: Ranks) -> None:
        self.whole, self.ranks, self.training, self.calls = model, ranks, model.training, 0

    def train(self, mode: bool = True) -> Self:
        """Each rank's batch norm has seen other rows, so all take rank 0's statistics."""
        self.calls = 0
        _follow_leader(self.whole, Buffer, self.ranks)
        return super().train(mode)

    def forward(self, x: Tensor) -> Tensor:
        """Each rank computes some rows, and is sent the others.

        The gradient flows through a rank's own rows alone. It is multiplied by the number of ranks there, so
        that their average is the whole batch's gradient, whatever the loss does with the rows.
        """
        ranks, self.calls = self.ranks, self.calls + 1
        # Batch norm needs two examples, so a small batch has fewer shares. A spare rank counts for nothing.
        shares = max(1, min(ranks.size, len(x) // 2))
        start, stop = (len(x) * (ranks.rank % shares + end) // shares for end in (0, 1))
        # Each rank drops other units, and still draws the same batches as the rest from the epoch's stream.
        keys: Any = backend.rng().bit_generator.seed_seq.entropy  # type: ignore[attr-defined]
        with (
            backend.seeded(*np.ravel(keys).tolist(), self.calls, ranks.rank)
            if self.training
            else nullcontext()
        ):
            mine, counts = self.whole(x[start:stop]), ranks.rank < shares
        rows = np.zeros((len(x), *mine.shape[1:]), mine.dtype)
        rows[start:stop] = mine.numpy() if counts else 0
        whole = tensor(ranks.sum(rows), device=mine.device)
        mine = F.where(abs(mine) < np.inf, mine, 0)  # a masked logit has no gradient, and ∞ - ∞ is NaN
        zeros = (mine - mine.detach()) * (ranks.size * counts)  # they add a gradient, and no value
        return F.concatenate([whole[:start], whole[start:stop] + zeros, whole[stop:]])


class SharedOptimizer:
    def __init__(self, optimizer: Optimizer, ranks: Ranks) -> None:
        self.optimizer, self.ranks = optimizer, ranks

    def __getattr__(self, name: str) -> Any:
        return getattr(self.optimizer, name)

    def step(self) -> None:
        """With the ranks' mean gradients. They travel as one message, with a mark for each that is there."""
        parameters, ranks = self.optimizer.parameters(), self.ranks
        module, ends = xp(parameters[0]), np.cumsum([0, *(p.size for p in parameters)]).tolist()
        message = module.empty(ends[-1] + len(parameters), np.result_type(*(p.dtype for p in parameters)))
        for p, start, stop in zip(parameters, ends, ends[1:], strict=False):
            if p.grad is None:
                message[start:stop] = 0
            else:
                module.multiply(p.grad.data, 1 / ranks.size, out=message[start:stop].reshape(p.shape))
        summed = to_host(message)
        summed[ends[-1] :] = [p.grad is not None for p in parameters]
        message = to_device(ranks.sum(summed), parameters[0].device)
        for p, start, stop, mark in zip(parameters, ends, ends[1:], summed[ends[-1] :], strict=False):
            p.grad = (
                Tensor(message[start:stop].reshape(p.shape).astype(p.dtype, copy=False)) if mark else None
            )
        self.optimizer.step()


def _follow_leader(model: Module, kind: type, ranks: Ranks) -> None:
    own = [value for _, value in model._each_once(kind)]
    for value, theirs in zip(own, ranks.broadcast([value.numpy() for value in own]), strict=True):
        value.detach()[...] = tensor(theirs, device=value.device)

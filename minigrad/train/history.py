"""What one call of `fit` measured. Errors are percentages, and None for a regression."""

from __future__ import annotations

from dataclasses import dataclass, field

from minigrad.core.tensor import Tensor


@dataclass(frozen=True)
class Epoch:
    """Training numbers are averages over the epoch's batches, with dropout on. The rest are at its end."""

    epoch: int  # from 1; 0 is the model before training
    steps: int = 0  # updates so far
    learning_rate: float | None = None  # the first group's, at the epoch's start
    train_loss: float | None = None
    train_error: float | None = None
    validation_loss: float | None = None
    validation_error: float | None = None
    test_loss: float | None = None
    test_error: float | None = None
    seconds: float = 0.0


@dataclass
class History:
    """`history["train_loss"]` lists one number for all epochs, and `history.best` is the chosen epoch."""

    entering: Epoch
    epochs: list[Epoch] = field(default_factory=list)
    best_state: dict[str, Tensor] = field(default_factory=dict, repr=False, compare=False)
    _ranked: tuple[int, Epoch, Epoch] | None = field(default=None, init=False, repr=False, compare=False)

    def __getitem__(self, name: str) -> list[float | None]:
        if name not in Epoch.__annotations__:
            raise KeyError(f"{name!r} is not one of {', '.join(Epoch.__annotations__)}")
        return [getattr(epoch, name) for epoch in self.epochs]

    def __len__(self) -> int:
        return len(self.epochs)

    @property
    def best(self) -> Epoch:
        """The epoch with the lowest validation error, then loss. Without validation data, the last."""
        if not self.epochs or self.entering.validation_loss is None:
            return self.epochs[-1] if self.epochs else self.entering
        # `fit` asks after every epoch, so we keep how many were ranked, the last of those, and their best.
        count, last, best = self._ranked or (0, None, None)
        unchanged = count <= len(self) and self.epochs[count - 1] is last
        rivals = [best, *self.epochs[count:]] if best and unchanged else self.epochs
        best = min(rivals, key=lambda epoch: (epoch.validation_error or 0, epoch.validation_loss))
        self._ranked = len(self), self.epochs[-1], best
        return best

    def out_of_patience(self, patience: int | None) -> bool:
        return patience is not None and len(self) - self.best.epoch >= patience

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
            return [self.entering, *self.epochs][-1]
        return min(self.epochs, key=lambda epoch: (epoch.validation_error or 0, epoch.validation_loss))

    def out_of_patience(self, patience: int | None) -> bool:
        return patience is not None and len(self) - self.best.epoch >= patience

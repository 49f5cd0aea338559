"""What one call of `fit` measured. Errors are percentages, and None for a regression."""

from __future__ import annotations

from dataclasses import dataclass, field

from minigrad.backend import Array
from minigrad.core.tensor import Tensor

PICKS = ("steady", "lowest")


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
    kept: int = 0  # the number of the chosen epoch
    lowest: int = 0  # and of the one with the lowest validation score,
    misses: Array | None = field(default=None, repr=False, compare=False)  # with its score on each example

    def __post_init__(self) -> None:
        given, self.epochs = self.epochs, []
        for epoch in given:
            self.add(epoch, None, "lowest")

    def __getitem__(self, name: str) -> list[float | None]:
        if name not in Epoch.__annotations__:
            raise KeyError(f"{name!r} is not one of {', '.join(Epoch.__annotations__)}")
        return [getattr(epoch, name) for epoch in self.epochs]

    def __len__(self) -> int:
        return len(self.epochs)

    @property
    def best(self) -> Epoch:
        return self.epochs[self.kept - 1] if self.kept else self.entering

    def add(self, epoch: Epoch, misses: Array | None, pick: str) -> None:
        """Note an epoch, and decide whether to keep it. `misses` has each validation example's Brier score.

        The lowest of many noisy scores is mostly luck. So "steady" keeps the latest epoch, unless it is worse
        than the lowest by more than one standard error of their differences, example by example.
        """
        self.epochs.append(epoch)
        if pick == "steady" and misses is not None and self.misses is not None:
            worse = misses - self.misses
            if worse.mean() < 0:
                self.lowest, self.misses = epoch.epoch, misses
            if worse.mean() <= worse.std() / len(worse) ** 0.5:
                self.kept = epoch.epoch
            return
        has_no_rival = epoch.validation_loss is None or (pick == "lowest" and epoch.epoch == 1)
        if has_no_rival or _rank(epoch, pick) < _rank(self.best, pick):
            self.kept = self.lowest = epoch.epoch

    def out_of_patience(self, patience: int | None) -> bool:
        return patience is not None and len(self) - self.lowest >= patience


def _rank(epoch: Epoch, pick: str) -> tuple[float, float]:
    """The error knows nothing of a loss's class weights, so "steady" goes by the loss alone."""
    return (pick == "lowest" and epoch.validation_error) or 0, epoch.validation_loss or 0

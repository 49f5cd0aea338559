"""The progress bar, and the line after each epoch."""

import sys
from typing import Any, Literal

from minigrad.core.tensor import Tensor
from minigrad.train.history import Epoch

Shown = bool | Literal["lines"]  # "lines" leaves out the bar
_STEPS_PER_READ = 32  # on a GPU, reading the loss makes the host wait, and then the GPU wait for work


def is_watched() -> bool:
    """Whether stderr goes to a terminal or a notebook, and not to a log file."""
    return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())


def progress_bar(title: str, total: int, done: int, shown: bool) -> Any:
    """A bar on stderr, with the time left. A log file gets it seldom, a terminal often."""
    from tqdm import tqdm

    return tqdm(
        desc=title,
        total=total,
        initial=done,
        disable=not shown or sys.stderr is None,
        leave=False,
        smoothing=0.01,
        mininterval=0.2 if is_watched() else 10,
        bar_format="{desc} {percentage:3.0f}%|{bar:24}| {elapsed} gone, {remaining} left{postfix}",
    )


class Progress:
    """One bar over all steps of a stage."""

    def __init__(self, title: str, epochs: int, done: int, steps_per_epoch: int, shown: Shown) -> None:
        self.title, self.epochs = title, epochs
        self.bar = progress_bar(title, epochs * steps_per_epoch, done * steps_per_epoch, shown != "lines")

    def step(self, loss: Tensor) -> None:
        if loss.device == "cpu" or self.bar.n % _STEPS_PER_READ == 0:
            self.bar.set_postfix_str(f"loss {loss.item():.4f}", refresh=False)
        self.bar.update()

    def report(self, epoch: Epoch) -> None:
        numbers = [] if epoch.train_loss is None else [f"loss {epoch.train_loss:.4f}"]
        if epoch.validation_error is not None:
            numbers.append(f"validation error {epoch.validation_error:.2f}%")
        elif epoch.validation_loss is not None:
            numbers.append(f"validation loss {epoch.validation_loss:.4f}")
        when = f"epoch {epoch.epoch:{len(str(self.epochs))}}/{self.epochs}" if epoch.epoch else "on entering"
        if numbers:
            self.bar.write(f"{self.title} {when}: {', '.join(numbers)}".strip())

    def close(self) -> None:
        self.bar.close()

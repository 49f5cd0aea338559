"""The training loop."""

import math
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, nullcontext
from dataclasses import dataclass

import numpy as np

from minigrad import backend
from minigrad.backend import Array
from minigrad.checks import check_counts
from minigrad.core.modes import enable_grad
from minigrad.data.batches import batches
from minigrad.data.dataset import Dataset, Split
from minigrad.nn.basis import activation_parameters
from minigrad.nn.module import Module, load_own
from minigrad.nn.running import as_input, first_parameter, in_mode
from minigrad.optim.optimizers import Optimizer
from minigrad.optim.schedules import Schedule, Scheduler
from minigrad.ranks import ALONE, Ranks
from minigrad.train.data_parallel import follow_leader, share_of, sum_gradients
from minigrad.train.evaluation import Loss, Score, Tally, as_targets, check_data, default_loss, score_of
from minigrad.train.history import Epoch, History
from minigrad.train.progress import Progress, Shown

_STEPS_PER_READ = 32  # on a GPU, reading the loss makes the host wait, and then the GPU wait for work


class TrainingDiverged(FloatingPointError):
    """The loss became NaN or infinite. The model is back at the end of its last good epoch."""


def fit(
    model: Module,
    data: Dataset,
    optimizer: Optimizer,
    epochs: int = 10,
    loss: Loss | None = None,
    *,
    batch_size: int = 64,
    validation: float = 0.1,
    patience: int | None = None,
    schedule: Schedule | None = None,
    augment: Callable[[Array, np.random.Generator], Array] | None = None,
    seed: int | None = None,
    progress: Shown = True,
    title: str = "",
    on_epoch: Callable[[History], None] | None = None,
    history: History | None = None,
    ranks: Ranks = ALONE,
) -> History:
    """Train `model`, and leave it in eval mode with the weights of the epoch that validation picks.

    - `loss` defaults to cross-entropy for classes, and to the mean squared error otherwise.
    - `validation` is the share of the training part to hold out, the same examples at every call.
    - `patience` stops after that many epochs without a better validation score.
    - `schedule` scales the learning rates at every step, and `augment(inputs, rng)` varies each batch.
    - `seed` fixes shuffling and dropout. Without it, they follow `minigrad.manual_seed`.
    - `progress` shows a bar, and a line after each epoch. "lines" leaves out the bar.
    - `on_epoch(history)` is called before the first epoch and after each. Given such a `history`, with
      the model and optimiser as they were then and the same seed, training goes on to the same bits.
    - `ranks`, from `minigrad.ranks.join()`, share every batch. The loss must be a mean over examples.
    """
    check_counts("fit", epochs=epochs, batch_size=batch_size, patience=1 if patience is None else patience)
    if not isinstance(data, Dataset):
        raise TypeError(
            f"fit: data must come from minigrad.data.load or from_arrays, not be {type(data).__name__}"
        )
    data, loss = data.with_validation(validation), loss or default_loss(data.train)
    if patience and not data.validation:
        raise ValueError("fit: patience needs validation data, but validation is 0")
    check_data("fit", model, data, loss)
    _check_optimizer(model, optimizer)
    seed = ranks.broadcast(int(backend.rng().integers(2**63)) if seed is None else seed)
    follow_leader(model, ranks)
    data = _kept_on(first_parameter(model).device, data)
    steps, done = len(batches(len(data.train), batch_size)), len(history or ())

    scheduler = Scheduler(optimizer, schedule, epochs * steps, done * steps) if schedule else None
    trainer = _Trainer(model, data, optimizer, scheduler, loss, batch_size, augment, seed, ranks)
    bar = Progress(title, epochs, done, steps, ranks.leads and progress)
    with closing(bar), trainer.ready():
        if history is None:
            history = History(trainer.measure(0, Score(None, None), None, time.perf_counter()))
            bar.report(history.entering)
            if on_epoch:
                on_epoch(history)
        while len(history) < epochs and not history.out_of_patience(patience):
            history.epochs.append(epoch := trainer.run_epoch(len(history) + 1, bar))
            if history.best is epoch:
                history.best_state = model.state_dict()
            bar.report(epoch)
            if on_epoch:
                on_epoch(history)
    load_own(model, history.best_state)
    model.eval()
    return history


@dataclass
class _Trainer:
    """What stays the same from one epoch to the next."""

    model: Module
    data: Dataset
    optimizer: Optimizer
    scheduler: Scheduler | None
    loss: Loss
    batch_size: int
    augment: Callable[[Array, np.random.Generator], Array] | None
    seed: int
    ranks: Ranks

    def train(self, epoch: int, bar: Progress) -> Score:
        """One pass over the training examples."""
        model, optimizer, ranks, tally = self.model, self.optimizer, self.ranks, Tally(self.loss)
        for step, whole in enumerate(self.shuffled()):
            batch, weight = share_of(whole, ranks)
            # Each rank drops other units, and still draws the same batches as the rest.
            with backend.seeded(self.seed, epoch, step + 1, ranks.rank) if ranks.size > 1 else nullcontext():
                output = model(as_input(model, batch.inputs))
                targets = as_targets(batch.targets, output, self.loss)
                loss = self.loss(output, targets)
                loss.backward()
            if weight:
                tally.add(output, targets, loss)
            if ranks.size > 1:
                loss = sum_gradients(optimizer.parameters(), loss, weight, ranks)
            latest = loss.item() if loss.device == "cpu" or step % _STEPS_PER_READ == 0 else None
            if latest is not None and not math.isfinite(latest):
                break
            optimizer.step()
            optimizer.zero_grad()
            if self.scheduler:
                self.scheduler.step()
            bar.step(latest)
        follow_leader(model, ranks, buffers_only=True)
        return tally.score(ranks)

    def shuffled(self) -> Iterator[Split]:
        part, rng = self.data.train, backend.rng()
        for index in batches(len(part), self.batch_size, rng, part.device):
            batch = part[index]
            yield batch if self.augment is None else Split(self.augment(batch.inputs, rng), batch.targets)

    def run_epoch(self, number: int, bar: Progress) -> Epoch:
        """Train and measure. If that diverges, put the model back as it was."""
        last_good, began = self.model.state_dict(), time.perf_counter()
        rate = float(self.optimizer.param_groups[0]["lr"])
        with backend.seeded(self.seed, number), in_mode(self.model, training=True), enable_grad():
            score = self.train(number, bar)
        try:
            return self.measure(number, score, rate, began)
        except TrainingDiverged:
            load_own(self.model, last_good)
            self.optimizer.state.clear()
            self.optimizer.zero_grad()
            raise

    def measure(self, number: int, train: Score, rate: float | None, began: float) -> Epoch:
        parts, size = (self.data.validation or self.data.train[:0], self.data.test), max(self.batch_size, 128)
        validation, test = (score_of(self.model, part, self.loss, size, self.ranks) for part in parts)
        _check_finite(self.model, number, [train, validation, test])
        steps = number * len(batches(len(self.data.train), self.batch_size))
        return Epoch(number, steps, rate, *train, *validation, *test, time.perf_counter() - began)

    @contextmanager
    def ready(self) -> Iterator[None]:
        """Meanwhile, skip the gradients that the optimiser has no use for."""
        held = set(self.optimizer.parameters())
        idle = [p for p in self.model.parameters() if p.requires_grad and p not in held]
        self.optimizer.zero_grad()
        try:
            for parameter in idle:
                parameter.requires_grad = False
            with np.errstate(over="ignore", invalid="ignore"):  # a run that blows up gets one message
                yield
        except MemoryError as error:  # CuPy's is one too
            advice = f"out of memory at batch size {self.batch_size}; try a smaller batch"
            raise MemoryError(f"{advice} ({error})") from error
        finally:
            if self.scheduler:
                self.scheduler.restore()
            for parameter in idle:
                parameter.requires_grad = True


def _check_optimizer(model: Module, optimizer: Optimizer) -> None:
    held = set(optimizer.parameters())
    if held.isdisjoint(model.parameters()):
        raise ValueError("fit: the optimiser holds none of this model's parameters")
    if any(p.requires_grad and p not in held for p in activation_parameters(model)):
        warnings.warn(
            "fit: the optimiser lacks some learned activations, which will not learn. Make a new one after "
            "swap_activations, or set requires_grad = False on those that should stay fixed",
            stacklevel=3,
        )


def _kept_on(device: str, data: Dataset) -> Dataset:
    """The data on the model's device, unless it would take more than half of the free memory there."""
    size = sum(part.inputs.nbytes + part.targets.nbytes for part in data.parts().values())
    if device != "cpu" and size > backend.module_for(device).cuda.Device().mem_info[0] / 2:
        warnings.warn("fit: the data is too large for the GPU, so each batch is copied there", stacklevel=3)
        return data
    return data.to(device)


def _check_finite(model: Module, epoch: int, scores: list[Score]) -> None:
    losses = [score.loss for score in scores if score.loss is not None]
    if np.isfinite(losses).all() and all(backend.xp(p).isfinite(p.data).all() for p in model.parameters()):
        return
    if not epoch:
        raise TrainingDiverged(
            "the loss is NaN or infinite before training. minigrad.detect_anomaly() names the op"
        )
    raise TrainingDiverged(
        f"the loss became NaN or infinite in epoch {epoch}. Try a learning rate ten times lower, a "
        "warm-up or max-norm, and check that the inputs are scaled; minigrad.detect_anomaly() names the op"
    )

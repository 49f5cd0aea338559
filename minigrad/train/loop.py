"""The training loop."""

import math
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, nullcontext

import numpy as np

from minigrad import backend
from minigrad.backend import Array
from minigrad.core.modes import enable_grad
from minigrad.data.batches import batches
from minigrad.data.dataset import Dataset, Split
from minigrad.nn.basis import activation_parameters
from minigrad.nn.module import Module, check_counts, in_mode
from minigrad.nn.probe import as_input, device_of_model
from minigrad.optim.optimizers import Optimizer
from minigrad.optim.schedules import Schedule, Scheduler, constant
from minigrad.ranks import ALONE, Ranks
from minigrad.train.data_parallel import follow_leader, share_of, sum_gradients
from minigrad.train.evaluation import Loss, Score, Tally, check_compatible, default_loss, tally_of
from minigrad.train.history import Epoch, History
from minigrad.train.progress import Progress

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
    progress: bool = True,
    title: str = "",
    on_epoch: Callable[[History], None] | None = None,
    history: History | None = None,
    ranks: Ranks = ALONE,
) -> History:
    """Train `model`, and leave it in eval mode with the weights of the epoch that validation picks.

    - `loss` defaults to cross-entropy for classes, and to the mean squared error otherwise.
    - `validation` is the share of the training part to hold out, the same examples at every call.
    - `patience` stops after that many epochs without a better validation figure.
    - `schedule` scales the learning rates at every step, and `augment(inputs, rng)` varies each batch.
    - `seed` fixes shuffling and dropout. Without it, they follow `minigrad.manual_seed`.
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
    check_compatible(model, data, loss)
    seed = ranks.broadcast(int(backend.rng().integers(2**63)) if seed is None else seed)
    follow_leader(model, ranks)
    data, steps = _kept_on(device_of_model(model), data), len(batches(len(data.train), batch_size))

    def measure(epoch: int, train: Score, rate: float | None, began: float) -> Epoch:
        scores = [
            tally_of(model, part or data.train[:0], loss, max(batch_size, 128), ranks).score(ranks)
            for part in (data.validation, data.test)
        ]
        return Epoch(epoch, epoch * steps, rate, *train, *scores[0], *scores[1], time.perf_counter() - began)

    def train_one_epoch(epoch: int) -> Score:
        tally = Tally(loss)
        with backend.seeded(seed, epoch) as rng, in_mode(model, training=True), enable_grad():
            for step, index in enumerate(batches(len(data.train), batch_size, rng, data.train.device)):
                batch = data.train[index]
                batch = batch if augment is None else Split(augment(batch.inputs, rng), batch.targets)
                # Each rank drops other units, and still draws the same batches as the rest.
                with backend.seeded(seed, epoch, step + 1, ranks.rank) if ranks.size > 1 else nullcontext():
                    latest = differentiate(batch, tally, step)
                if latest is not None and not math.isfinite(latest):
                    break
                optimizer.step()
                optimizer.zero_grad()
                scheduler.step()
                bar.step(latest)
        follow_leader(model, ranks, buffers_only=True)
        return tally.score(ranks)

    def differentiate(batch: Split, tally: Tally, step: int) -> float | None:
        """Leave the batch's gradient in the parameters. Returns its loss, if that is worth the wait."""
        mine, value = batch[share_of(len(batch), ranks)], None
        if len(mine):
            value = tally.add(model(as_input(model, mine.inputs)), mine.targets)
            value.backward()
        if ranks.size > 1 or value is None:
            return sum_gradients(optimizer.parameters(), value, len(mine) / len(batch), ranks)
        return value.item() if value.device == "cpu" or step % _STEPS_PER_READ == 0 else None

    done = len(history) if history is not None else 0
    with (
        _only_optimized(model, optimizer),
        _scheduled(optimizer, schedule or constant(), epochs * steps, done * steps) as scheduler,
        closing(Progress(title, epochs, done, steps, progress and ranks.leads)) as bar,
        _advice_on_memory(batch_size),
        np.errstate(over="ignore", invalid="ignore"),  # a run that blows up gets one message, below
    ):
        if history is None:
            history = History(measure(0, Score(None, None), None, time.perf_counter()))
            _check_finite(model, history.entering)
            bar.report(history.entering)
            if on_epoch:
                on_epoch(history)
        last_good = model.state_dict()
        while len(history) < epochs and not history.out_of_patience(patience):
            number, rate, began = len(history) + 1, optimizer.param_groups[0]["lr"], time.perf_counter()
            epoch = measure(number, train_one_epoch(number), float(rate), began)
            try:
                _check_finite(model, epoch)
            except TrainingDiverged:
                model.load_state_dict(last_good)
                optimizer.state.clear()
                optimizer.zero_grad()
                raise
            last_good = model.state_dict()
            history.epochs.append(epoch)
            if history.best is epoch:
                history.best_state = last_good
            bar.report(epoch)
            if on_epoch:
                on_epoch(history)
    model.load_state_dict(history.best_state)
    model.eval()
    return history


def _kept_on(device: str, data: Dataset) -> Dataset:
    """The data on the model's device, unless it would take more than half of the free memory there."""
    size = sum(part.inputs.nbytes + part.targets.nbytes for part in data.parts().values())
    if device != "cpu" and size > backend.module_for(device).cuda.Device().mem_info[0] / 2:
        warnings.warn("fit: the data is too large for the GPU, so each batch is copied there", stacklevel=3)
        return data
    return data.to(device)


def _check_finite(model: Module, epoch: Epoch) -> None:
    losses = [
        value for value in (epoch.train_loss, epoch.validation_loss, epoch.test_loss) if value is not None
    ]
    if np.isfinite(losses).all() and all(backend.xp(p).isfinite(p.data).all() for p in model.parameters()):
        return
    if not epoch.epoch:
        raise TrainingDiverged(
            "the loss is NaN or infinite before training. minigrad.detect_anomaly() names the op"
        )
    raise TrainingDiverged(
        f"the loss became NaN or infinite in epoch {epoch.epoch}. Try a learning rate ten times lower, a "
        "warm-up or max-norm, and check that the inputs are scaled; minigrad.detect_anomaly() names the op"
    )


@contextmanager
def _advice_on_memory(batch_size: int) -> Iterator[None]:
    try:
        yield
    except MemoryError as error:  # CuPy's is one too
        raise MemoryError(
            f"out of memory at batch size {batch_size}; try a smaller batch ({error})"
        ) from error


@contextmanager
def _scheduled(optimizer: Optimizer, schedule: Schedule, total: int, start: int) -> Iterator[Scheduler]:
    scheduler = Scheduler(optimizer, schedule, total, start)
    try:
        yield scheduler
    finally:
        scheduler.restore()


@contextmanager
def _only_optimized(model: Module, optimizer: Optimizer) -> Iterator[None]:
    """Skip the gradients of parameters that the optimiser does not hold."""
    held = set(optimizer.parameters())
    if held.isdisjoint(model.parameters()):
        raise ValueError("fit: the optimiser holds none of this model's parameters")
    if any(p.requires_grad and p not in held for p in activation_parameters(model)):
        warnings.warn(
            "fit: the optimiser lacks some learned activations, which will not learn. Make a new one after "
            "swap_activations, or set requires_grad = False on those that should stay fixed",
            stacklevel=4,
        )
    idle = [p for p in model.parameters() if p.requires_grad and p not in held]
    optimizer.zero_grad()
    try:
        for parameter in idle:
            parameter.requires_grad = False
        yield
    finally:
        for parameter in idle:
            parameter.requires_grad = True

"""The training loop: `train_step` makes one update, and `fit` repeats it for some epochs."""

import math
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext

import numpy as np

from minigrad import backend
from minigrad.backend import Array
from minigrad.core.modes import enable_grad
from minigrad.core.tensor import Tensor
from minigrad.data.batches import batches
from minigrad.data.dataset import Dataset, Split
from minigrad.guards.arguments import UsageError, check_counts
from minigrad.nn.learned import activation_parameters
from minigrad.nn.module import Module, load_own
from minigrad.nn.running import first_parameter, in_mode
from minigrad.optim.optimizers import Optimizer
from minigrad.optim.schedules import Schedule, Scheduler
from minigrad.ranks import ALONE, Ranks
from minigrad.train.data_parallel import average_gradients, follow_leader, forward
from minigrad.train.devices import free_gpu_bytes
from minigrad.train.evaluation import check_data, score_of
from minigrad.train.history import PICKS, Epoch, History
from minigrad.train.losses import Loss, as_targets, default_loss
from minigrad.train.progress import Progress, Shown
from minigrad.train.tally import Score, Tally

_STEPS_PER_READ = 32  # on a GPU, reading the loss makes the host wait, and then the GPU wait for work
_FIND_IT = "minigrad.detect_anomaly() names the op"


class TrainingDiverged(FloatingPointError):
    """The loss became NaN or infinite. The model is back at the end of its last good epoch."""


def train_step(
    model: Module, batch: Split, loss: Loss, optimizer: Optimizer, ranks: Ranks = ALONE
) -> tuple[Tensor, Tensor, Tensor]:
    """Update the model on one batch. Returns the output, the targets and the loss from before the update."""
    optimizer.zero_grad()  # or `backward` would add to the last step's gradients
    output = forward(model, batch.inputs, ranks)  # records a graph of the ops that ran
    targets = as_targets(batch.targets, output, loss)
    value = loss(output, targets)
    value.backward()  # walks that graph back, and leaves ∂loss/∂p in each parameter's `grad`
    if ranks.size > 1:
        value = average_gradients(optimizer.parameters(), value, ranks)
    optimizer.step()  # moves each parameter against its gradient
    return output, targets, value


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
    pick: str = "steady",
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

    A layer that is in eval mode, and whose parameters are all frozen, stays in that mode meanwhile.

    - `loss` defaults to cross-entropy for classes, and to the mean squared error otherwise.
    - `validation` is the share of the training part to hold out, the same examples at every call.
    - `patience` stops after that many epochs without a better validation score.
    - `pick="steady"` keeps the latest epoch that is not clearly worse than any before, the model as it came
      included. "lowest" keeps the epoch with the lowest validation error.
    - `schedule` scales the learning rates at every step, and `augment(inputs, rng)` varies each batch.
    - `seed` fixes shuffling and dropout. Without it, they follow `minigrad.manual_seed`.
    - `progress` shows a bar, and a line after each epoch. "lines" leaves out the bar.
    - `on_epoch(history)` is called before the first epoch and after each. Given such a `history`, with
      the model and optimiser as they were then and the same seed, training goes on to the same bits.
    - `ranks`, from `minigrad.ranks.join()`, share every batch.
    """
    check_counts("fit", epochs=epochs, batch_size=batch_size, patience=1 if patience is None else patience)
    if pick not in PICKS:
        raise UsageError(f"fit: pick must be one of {PICKS}, not {pick!r}")
    if not isinstance(data, Dataset):
        raise TypeError(
            f"fit: data must come from minigrad.data.load or from_arrays, not be {type(data).__name__}"
        )
    data, loss = data.with_validation(validation), loss or default_loss(data.train)
    if patience and not data.validation:
        raise UsageError("fit: patience needs validation data, but validation is 0")
    check_data("fit", model, data, loss)
    _check_optimizer(model, optimizer)
    seed = ranks.broadcast(int(backend.rng().integers(2**63)) if seed is None else seed)
    follow_leader(model, ranks)
    data = _kept_on(first_parameter(model).device, data)
    steps, done = len(batches(len(data.train), batch_size)), len(history or ())

    scheduler = Scheduler(optimizer, schedule, epochs * steps, done * steps) if schedule else None
    bar = Progress(title, epochs, done, steps, ranks.leads and progress)

    def train(epoch: int, rng: np.random.Generator) -> Score:
        """One pass over the training examples, in a new order."""
        tally = Tally(loss)
        for step, index in enumerate(batches(len(data.train), batch_size, rng, data.train.device)):
            batch = data.train[index]
            if augment:
                batch = Split(augment(batch.inputs, rng), batch.targets)
            # Each rank drops other units, and still draws the same batches as the rest.
            with backend.seeded(seed, epoch, step + 1, ranks.rank) if ranks.size > 1 else nullcontext():
                output, targets, value = train_step(model, batch, loss, optimizer, ranks)
            tally.add(output, targets, value)
            latest = value.item() if value.device == "cpu" or step % _STEPS_PER_READ == 0 else None
            if latest is not None and not math.isfinite(latest):
                break
            if scheduler:
                scheduler.step()
            bar.step(latest)
        follow_leader(model, ranks, buffers_only=True)
        return tally.score(ranks)

    def run_epoch(number: int) -> tuple[Epoch, Array | None]:
        """Train, and then measure. Epoch 0 only measures."""
        began, rate, trained = time.perf_counter(), None, Score(None, None)
        if number:
            last_good, rate = model.state_dict(), float(optimizer.param_groups[0]["lr"])
            with backend.seeded(seed, number) as rng, training(model, optimizer):
                trained = train(number, rng)
        size = max(batch_size, 128)
        validated, misses = score_of(model, data.validation or data.train[:0], loss, size, ranks)
        tested, _ = score_of(model, data.test, loss, size, ranks)
        if not _all_finite(model, [trained, validated, tested]):
            if not number:
                raise TrainingDiverged(f"the loss is NaN or infinite before training. {_FIND_IT}")
            load_own(model, last_good)
            optimizer.state.clear()
            raise TrainingDiverged(
                f"the loss became NaN or infinite in epoch {number}. Try a learning rate ten times lower, a "
                f"warm-up or max-norm, and check that the inputs are scaled; {_FIND_IT}"
            )
        seconds = time.perf_counter() - began
        return Epoch(number, number * steps, rate, *trained, *validated, *tested, seconds), misses

    def report(history: History, epoch: Epoch) -> None:
        if history.best is epoch:
            history.best_state = model.state_dict()
        bar.report(epoch)
        if on_epoch:
            on_epoch(history)

    try:
        with np.errstate(over="ignore", invalid="ignore"):  # a run that blows up gets one message
            if history is None:
                entering, misses = run_epoch(0)
                history = History(entering, misses=misses)
                report(history, entering)
            while len(history) < epochs and not history.out_of_patience(patience):
                history.add(*run_epoch(len(history) + 1), pick)
                report(history, history.epochs[-1])
    except MemoryError as error:  # CuPy's is one too
        advice = f"out of memory at batch size {batch_size}; try a smaller batch"
        raise MemoryError(f"{advice} ({error})") from error
    finally:
        bar.close()
        if scheduler:
            scheduler.restore()
    load_own(model, history.best_state)
    model.eval()
    return history


@contextmanager
def training(model: Module, optimizer: Optimizer) -> Iterator[None]:
    """Be in training mode for a while, and skip the gradients that the optimiser has no use for."""
    held, frozen = set(optimizer.parameters()), _frozen_layers(model)
    idle = [p for p in model.parameters() if p.requires_grad and p not in held]
    try:
        for parameter in idle:
            parameter.requires_grad = False
        with in_mode(model, training=True), enable_grad():
            for layer in frozen:
                layer.training = False
            yield
    finally:
        optimizer.zero_grad()
        for parameter in idle:
            parameter.requires_grad = True


def _frozen_layers(model: Module) -> list[Module]:
    """The layers that stay in eval mode: those whose parameters are all frozen, with what is inside them.

    Eval mode alone says little, since `fit` leaves every layer in it. But a layer with buffers and no
    parameters has no other way to be frozen. So it counts, unless layers that learn are in eval mode too.
    """
    resting = {layer: layer.parameters() for layer in model.modules() if not layer.training}
    learning = {layer for layer, parameters in resting.items() if any(p.requires_grad for p in parameters)}
    frozen = [
        layer
        for layer, parameters in resting.items()
        if layer not in learning and (parameters or (not learning and layer.state_dict()))
    ]
    return [inner for layer in frozen for inner in layer.modules() if not inner.training]


def _check_optimizer(model: Module, optimizer: Optimizer) -> None:
    held = set(optimizer.parameters())
    if held.isdisjoint(model.parameters()):
        raise UsageError("fit: the optimiser holds none of this model's parameters")
    optimizer._check_newcomers(lambda new: new.requires_grad)
    if any(p.requires_grad and p not in held for p in activation_parameters(model)):
        warnings.warn(
            "fit: the optimiser lacks some learned activations, which will not learn. Add them to it, "
            "or set requires_grad = False on those that should stay fixed",
            stacklevel=3,
        )


def _kept_on(device: str, data: Dataset) -> Dataset:
    """The data on the model's device, unless it would take more than half of the free memory there."""
    size = sum(part.inputs.nbytes + part.targets.nbytes for part in data.parts().values())
    if device != "cpu" and size > free_gpu_bytes() / 2:
        warnings.warn("fit: the data is too large for the GPU, so each batch is copied there", stacklevel=3)
        return data
    return data.to(device)


def _all_finite(model: Module, scores: list[Score]) -> bool:
    weights = (backend.xp(p).isfinite(p.data).all() for p in model.parameters())
    return all(score.loss is None or math.isfinite(score.loss) for score in scores) and all(weights)

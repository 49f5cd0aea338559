"""The training loop: `steps` updates a model batch after batch, and `fit` does so for some epochs."""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from minigrad import backend
from minigrad.backend import Array
from minigrad.core.modes import enable_grad
from minigrad.core.tensor import Tensor, tensor
from minigrad.data.dataset import Dataset, Split, batches
from minigrad.nn.module import Module
from minigrad.nn.running import as_input, first_parameter, in_mode
from minigrad.optim.optimizers import Optimizer
from minigrad.optim.schedules import Schedule, Scheduler
from minigrad.ranks import Ranks
from minigrad.train import guards
from minigrad.train.data_parallel import shared
from minigrad.train.devices import kept_on
from minigrad.train.evaluation import Result, as_targets, default_loss, score, score_of
from minigrad.train.history import Epoch, History
from minigrad.train.own_losses import Loss
from minigrad.train.progress import Progress, Shown


def steps(model: Module, batches: Iterable[Split], loss: Loss, optimizer: Optimizer) -> Iterator[Result]:
    """Update the model on each batch in turn. Yields the output, targets and loss before the update."""
    for batch in batches:
        optimizer.zero_grad()  # or `backward` would add to the last step's gradients
        output = model(as_input(model, batch.inputs))  # records a graph of the ops that ran
        targets = as_targets(batch.targets, output, loss)
        value = loss(output, targets)
        value.backward()  # walks that graph back, and leaves ∂loss/∂p in each parameter's `grad`
        optimizer.step()  # moves each parameter against its gradient
        yield Result(output.detach(), targets, value.detach())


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
    ranks: Ranks | None = None,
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
    guards.check_options(data, epochs, batch_size, patience, pick)
    data, loss = data.with_validation(validation), loss or default_loss(data.train)
    guards.check_training(model, data, loss, optimizer, patience)
    seed = int(backend.rng().integers(2**63)) if seed is None else seed
    if ranks is not None and ranks.size > 1:
        model, optimizer, seed, on_epoch, progress = shared(ranks, model, optimizer, seed, on_epoch, progress)
    if "cuda" in (first_parameter(model).device, data.train.device):
        data = kept_on(first_parameter(model).device, data)
    per_epoch, done = len(batches(len(data.train), batch_size)), len(history or ())
    scheduler = Scheduler(optimizer, schedule, epochs * per_epoch, done * per_epoch) if schedule else None
    bar = Progress(title, epochs, done, per_epoch, progress) if progress else None

    def updates(number: int, rng: np.random.Generator) -> Iterator[Result]:
        for result in steps(model, shuffled(data.train, batch_size, rng, augment), loss, optimizer):
            guards.check_step(result, number)
            if scheduler:
                scheduler.step()
            if bar:
                bar.step(result.loss)
            yield result

    try:
        for number in range(0 if history is None else done + 1, epochs + 1):  # epoch 0 only measures
            if history is not None and history.out_of_patience(patience):
                break
            began, last_good = time.perf_counter(), snapshot(model)
            rate = float(optimizer.param_groups[0]["lr"]) if number else None
            with backend.seeded(seed, number) as rng, training(model, optimizer):
                trained, _ = score(updates(number, rng) if number else [], loss)
            validated, misses = score_of(model, data.validation or data.train[:0], loss, max(batch_size, 128))
            tested, _ = score_of(model, data.test, loss, max(batch_size, 128))
            seconds = time.perf_counter() - began
            epoch = Epoch(number, number * per_epoch, rate, *trained, *validated, *tested, seconds)
            guards.check_epoch(model, epoch)
            if history is None:
                history = History(epoch, misses=misses)
            else:
                history.add(epoch, misses, pick)
            if history.best is epoch:
                history.best_state = snapshot(model)
            if bar:
                bar.report(epoch)
            if on_epoch:
                on_epoch(history)
    except guards.TrainingDiverged:
        if number:
            restore(model, last_good)
            optimizer.state.clear()
        raise
    except MemoryError as error:  # CuPy's is one too
        raise MemoryError(f"{error}: out of memory at batch size {batch_size}; try a smaller batch") from None
    finally:
        if bar:
            bar.close()
        if scheduler:
            scheduler.restore()
    assert history is not None
    restore(model, history.best_state)
    model.eval()
    return history


def shuffled(part: Split, size: int, rng: np.random.Generator, augment: Any = None) -> Iterator[Split]:
    """One epoch's batches."""
    for index in batches(len(part), size, rng, part.device):
        batch = part[index]
        yield Split(augment(batch.inputs, rng), batch.targets) if augment else batch


def snapshot(model: Module) -> dict[str, Tensor]:
    """A copy of all its parameters and buffers."""
    return {name: tensor(value) for name, value in model._each_once(Tensor)}


def restore(model: Module, saved: dict[str, Tensor]) -> None:
    for (_, own), value in zip(model._each_once(Tensor), saved.values(), strict=True):
        own.detach()[...] = value.to(own.device)


@contextmanager
def training(model: Module, optimizer: Optimizer) -> Iterator[None]:
    """Be in training mode for a while, and skip the gradients that the optimiser has no use for."""
    held, resting = set(optimizer.parameters()), [layer for layer in model.modules() if not layer.training]
    frozen = _frozen_among(resting) if resting else []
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


def _frozen_among(layers: list[Module]) -> list[Module]:
    """Which of these layers in eval mode stay in it: those whose parameters are all frozen, with their parts.

    Eval mode alone says little, since `fit` leaves every layer in it. But a layer with buffers and no
    parameters has no other way to be frozen. So it counts, unless layers that learn are in eval mode too.
    """
    resting = {layer: layer.parameters() for layer in layers}
    learning = {layer for layer, parameters in resting.items() if any(p.requires_grad for p in parameters)}
    frozen = [
        layer
        for layer, parameters in resting.items()
        if layer not in learning and (parameters or (not learning and layer._each_once(Tensor)))
    ]
    return [inner for layer in frozen for inner in layer.modules() if not inner.training]

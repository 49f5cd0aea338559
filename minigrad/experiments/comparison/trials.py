"""One trial: an arm trained once, with one setting, seed and length."""

import itertools
import math
import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from minigrad import backend, nn, optim
from minigrad import functional as F
from minigrad.backend import Array
from minigrad.data.dataset import Split, batches
from minigrad.experiments.comparison.arms import NAMED, Arm
from minigrad.experiments.comparison.task import Task
from minigrad.train.answers import outputs_of, score_each
from minigrad.train.history import Epoch, History
from minigrad.train.loop import restore, shuffled, snapshot, steps, training
from minigrad.train.own_losses import Loss
from minigrad.train.recipes.recipe import Recipe
from minigrad.train.recipes.updates import build_optimizer, build_schedule

_CHECKS = 20  # of the validation error, in each trial


@dataclass(frozen=True, eq=False)
class Outcome:
    """`state` and `test` are of the check that validation picks. Errors are in the user's units."""

    steps: Array  # at each check
    errors: Array  # on the validation part at each check; NaN once training has diverged
    rank: Array  # the chosen check's validation error, and its loss to break ties
    test: Array  # each test example's cost, as `costs` has it
    seconds: Array
    state: Mapping[str, Array]


@dataclass(frozen=True)
class Trial:
    arm: Arm
    rate: float
    gain: float
    decay: float
    seed: int
    steps: int

    def recipe(self, task: Task) -> Recipe:
        """How the trial trains. For one of our arms in our network, it also describes the model."""
        name = "relu" if self.arm.curves or self.arm.built_in not in NAMED else self.arm.built_in
        return task.recipe(self.arm.width, self.arm.curves).updated(
            {
                "model": {"conv_activation": name, "dense_activation": name},
                "train.epochs": max(
                    1, round(self.steps / len(batches(len(task.data.train), task.batch_size)))
                ),
                "train": {"batch_size": task.batch_size, "lr": self.rate, "weight_decay": self.decay},
                "train.activation_weight_decay": self.decay * bool(self.arm.curves),
                "train.pick": "lowest",
                **dict.fromkeys(["train.warmup", "train.max_norm", "train.activation_max_norm"], 0.0),
            }
        )

    @np.errstate(all="ignore")  # a rate that is too high may diverge, and then loses the search
    def run(self, task: Task, device: str) -> Outcome:
        began, task, loss = time.perf_counter(), task.fold(self.seed), loss_for(task)
        model, shapes = self.arm.build(task, self.seed, self.gain)
        (layers, data), recipe = _without_fixed_start(model, task), self.recipe(task)
        optimizer = build_optimizer(recipe, model.to(device), 1, shapes)
        scheduler, train = (
            optim.Scheduler(optimizer, build_schedule(recipe, 1), self.steps),
            data.to(device).train,
        )
        rng = np.random.default_rng(self.seed)  # for the batches alone, so that all arms get the same
        epochs = (batch for _ in itertools.count() for batch in shuffled(train, task.batch_size, rng))

        history, every = History(Epoch(0)), math.ceil(self.steps / _CHECKS)
        for done, until in itertools.pairwise([0, *range(0, self.steps, every), self.steps]):
            with backend.seeded(self.seed, until), training(layers, optimizer):
                for _ in steps(layers, itertools.islice(epochs, until - done), loss, optimizer):
                    scheduler.step()
            each, mean = costs(task, layers, data.validation)
            error = error_of(task, each) if math.isfinite(mean) else math.nan
            check = Epoch(len(history) + 1, until, validation_loss=mean, validation_error=error)
            history.add(check, None, recipe.train.pick)
            if history.best is check:
                history.best_state = snapshot(model)
        restore(model, history.best_state)
        best = history.best
        return Outcome(
            np.array(history["steps"]),
            np.array(history["validation_error"]),
            np.nan_to_num(np.array([best.validation_error, best.validation_loss]), nan=np.inf),
            costs(task, layers, data.test)[0],
            np.array(time.perf_counter() - began),
            {name: value.numpy() for name, value in history.best_state.items()},
        )


def _without_fixed_start(model: Any, task: Task) -> tuple[nn.Module, Any]:
    """The layers to train, and their data. A table's ranks need to be computed only once."""
    if task.model is None and task.is_table and not any(p.requires_grad for p in model[0].parameters()):
        return model[1:], task.data.map(lambda rows: outputs_of(model[0], rows))
    return model, task.data


def loss_for(task: Task) -> Loss:
    return F.cross_entropy if task.data.classes else F.mse_loss


def costs(task: Task, model: nn.Module, part: Split) -> tuple[Array, float]:
    """For each example, 100 if its class is wrong, or its squared error in the user's units. And the loss."""
    losses, wrong = score_each(model, part, loss_for(task))
    return 100.0 * wrong if task.data.classes else task.unit**2 * losses, float(losses.mean())


def error_of(task: Task, each: Array) -> float:
    """The percentage of wrong classes, or the RMSE."""
    return float(each.mean() if task.data.classes else np.sqrt(each.mean()))

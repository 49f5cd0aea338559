"""One trial: an arm trained once, with one setting, seed and length."""

import math
import time
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from minigrad import functional as F
from minigrad import nn, optim
from minigrad.backend import Array
from minigrad.data.dataset import Split
from minigrad.experiments.comparison.arms import Arm
from minigrad.experiments.comparison.task import Task
from minigrad.nn.module import load_own
from minigrad.stability.descent import descend
from minigrad.train.evaluation import Loss, outputs_of, score_each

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

    def run(self, task: Task, device: str) -> Outcome:
        began, task = time.perf_counter(), replace(task.fold(self.seed), weight_decay=self.decay)
        model, shapes = self.arm.build(task, self.seed, self.gain)
        layers, data = _without_fixed_start(model, task)
        model.to(device)
        checks = descend(
            layers,
            data.to(device).train,
            lambda _: optimizer_for(task, model, shapes, self.rate),
            self.batches(task),
            loss_for(task),
            optim.cosine(),
            self.seed,
            every=math.ceil(self.steps / _CHECKS),
        )
        steps, errors, best, state = [], [], (math.inf, math.inf), model.state_dict()
        with np.errstate(all="ignore"):  # a rate that is too high may diverge, and then loses the search
            for step in checks:
                each, loss = costs(task, layers, data.validation)
                steps.append(step)
                errors.append(error_of(task, each) if math.isfinite(loss) else math.nan)
                if (errors[-1], loss) < best:
                    best, state = (errors[-1], loss), model.state_dict()
        load_own(model, state)
        test, _ = costs(task, layers, data.test)
        seconds = np.array(time.perf_counter() - began)
        weights = {name: value.numpy() for name, value in state.items()}
        return Outcome(np.array(steps), np.array(errors), np.array(best), test, seconds, weights)

    def batches(self, task: Task) -> Array:
        """(steps, batch): shuffled epochs, end to end. They depend on the seed alone, so arms share them."""
        count, rng = len(task.data.train), np.random.default_rng(self.seed)
        size = min(task.batch_size, count)
        epochs = [rng.permutation(count) for _ in range(math.ceil(self.steps * size / count))]
        return np.concatenate(epochs)[: self.steps * size].reshape(self.steps, size)


def _without_fixed_start(model: Any, task: Task) -> tuple[nn.Module, Any]:
    """The layers to train, and their data. A table's ranks need to be computed only once."""
    if task.model is None and task.is_table and not any(p.requires_grad for p in model[0].parameters()):
        return model[1:], task.data.map(lambda rows: outputs_of(model[0], rows))
    return model, task.data


def optimizer_for(task: Task, model: nn.Module, shapes: list[nn.Parameter], rate: float) -> optim.Optimizer:
    """AdamW. Weight decay would pull a learned shape towards 0, so shapes get none."""
    weights = [p for p in model.parameters() if p not in set(shapes)]
    groups = [{"params": weights, "weight_decay": task.weight_decay}, {"params": shapes, "weight_decay": 0}]
    return optim.AdamW(groups, rate)


def loss_for(task: Task) -> Loss:
    return F.cross_entropy if task.data.classes else F.mse_loss


def costs(task: Task, model: nn.Module, part: Split) -> tuple[Array, float]:
    """For each example, 100 if its class is wrong, or its squared error in the user's units. And the loss."""
    losses, wrong = score_each(model, part, loss_for(task))
    return 100.0 * wrong if task.data.classes else task.unit**2 * losses, float(losses.mean())


def error_of(task: Task, each: Array) -> float:
    """The percentage of wrong classes, or the RMSE."""
    return float(each.mean() if task.data.classes else np.sqrt(each.mean()))

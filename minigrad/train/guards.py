"""What can go wrong in training. Each of these only raises or warns, so a first reading can skip them."""

import copy
import math
import warnings
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

import numpy as np

from minigrad import nn
from minigrad.backend import xp
from minigrad.core.tensor import Tensor
from minigrad.data.dataset import Dataset, Split
from minigrad.guards.arguments import UsageError, check_counts
from minigrad.guards.ops import check_labels
from minigrad.guards.optimizers import check_newcomers
from minigrad.nn.running import infer
from minigrad.optim.optimizers import Optimizer
from minigrad.train.evaluation import Result, are_labels, as_targets
from minigrad.train.history import PICKS, Epoch
from minigrad.train.own_losses import Loss


class TrainingDiverged(FloatingPointError):
    """The loss became NaN or infinite. The model is back at the end of its last good epoch."""


def check_step(result: Result, epoch: int) -> None:
    """Stop as soon as the weights have turned NaN. A GPU is not asked, since it would have to wait."""
    if result.loss.device == "cpu" and math.isnan(result.loss.item()) and np.isnan(result.output.data).any():
        _refuse_divergence(epoch)


def check_epoch(model: nn.Module, epoch: Epoch) -> None:
    losses = [loss for loss in (epoch.train_loss, epoch.validation_loss, epoch.test_loss) if loss is not None]
    if not (np.isfinite(losses).all() and all(xp(p).isfinite(p.data).all() for p in model.parameters())):
        _refuse_divergence(epoch.epoch)


def _refuse_divergence(epoch: int) -> NoReturn:
    find_it = "minigrad.detect_anomaly() names the op"
    if not epoch:
        raise TrainingDiverged(f"the loss is NaN or infinite before training. {find_it}")
    raise TrainingDiverged(
        f"the loss became NaN or infinite in epoch {epoch}. Try a learning rate ten times lower, a "
        f"warm-up or max-norm, and check that the inputs are scaled; {find_it}"
    )


def check_options(data: Any, epochs: int, batch_size: int, patience: int | None, pick: str) -> None:
    check_counts("fit", epochs=epochs, batch_size=batch_size, patience=1 if patience is None else patience)
    if pick not in PICKS:
        raise UsageError(f"fit: pick must be one of {PICKS}, not {pick!r}")
    if not isinstance(data, Dataset):
        raise TypeError(f"fit: data must come from minigrad.data, not be {type(data).__name__}")


def check_training(model: nn.Module, data: Dataset, loss: Loss, optimizer: Optimizer, patience: Any) -> None:
    if patience and not data.validation:
        raise UsageError("fit: patience needs validation data, but validation is 0")
    check_data("fit", model, data, loss)
    held = set(optimizer.parameters())
    if held.isdisjoint(model.parameters()):
        raise UsageError("fit: the optimiser holds none of this model's parameters")
    check_newcomers(optimizer, lambda new: new.requires_grad)
    if any(p.requires_grad and p not in held for p in nn.activation_parameters(model)):
        warnings.warn(
            "fit: the optimiser lacks some learned activations, which will not learn. Add them to it, "
            "or set requires_grad = False on those that should stay fixed",
            stacklevel=3,
        )


def check_data(caller: str, model: nn.Module, data: Dataset, loss: Loss) -> None:
    """Stop at a wrong shape or label before any weight changes. A GPU checks no label later."""
    for name, part in data.parts().items():
        if len(part.targets) != len(part.inputs) or part.inputs.shape[1:] != data.train.inputs.shape[1:]:
            raise UsageError(
                f"{caller}: the {name} part has inputs {part.inputs.shape} and targets {part.targets.shape}"
            )
        check_part(f"{caller}, in the {name} part", model, part, loss)


def check_part(caller: str, model: nn.Module, part: Split, loss: Loss) -> None:
    """Run a few examples through the model and the loss, and check all labels."""
    if not len(few := part[:3]):
        return
    output = infer(model, few.inputs)
    if not isinstance(output, Tensor) or output.shape[:1] != (len(few),):
        raise UsageError(f"{caller}: for {len(few)} examples the model must return a tensor of as many rows")
    if are_labels(part.targets, output, loss):
        check_labels(caller, part.targets, output.shape[1])
    with np.errstate(invalid="ignore"):  # the loss may ignore all of these few labels
        value = loss(output, as_targets(few.targets, output, loss))
    if not isinstance(value, Tensor) or value.size != 1:
        raise UsageError(f"{caller}: the loss must return one number as a tensor, not {np.shape(value)}")


def check_stages(model: nn.Module, optimizer: Any, epochs: Any, train: str, swap: Callable[..., Any]) -> None:
    """A swap that cannot work fails here, on a copy, and not after stage 1."""
    if train not in ("all", "activations"):
        raise UsageError(f"fit_two_stages: train must be 'all' or 'activations', not {train!r}")
    if not callable(optimizer) or not isinstance(epochs, Sequence) or len(epochs) != 2:
        raise TypeError(
            "fit_two_stages: needs a function that makes each stage's optimiser, and each stage's epochs, as "
            "in fit_two_stages(model, data, lambda p: optim.Adam(p, lr=0.01), (10, 5))"
        )
    check_counts("fit_two_stages", **{f"epochs[{stage}]": epochs[stage] for stage in (0, 1)})
    with warnings.catch_warnings(action="ignore"):
        swap(copy.deepcopy(model))

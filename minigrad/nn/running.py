"""Running a model on a user's arrays: in which mode, on which device, and in which dtype."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from minigrad.backend import xp
from minigrad.core.modes import no_grad
from minigrad.core.tensor import Tensor, tensor
from minigrad.nn.module import Module, Parameter


@contextmanager
def in_mode(model: Module, training: bool) -> Iterator[None]:
    """Train or evaluate for a while, then give each layer the mode that it had."""
    former = [(module, module.training) for module in model.modules()]
    model.train(training)
    try:
        yield
    finally:
        for module, mode in former:
            module.training = mode


def first_parameter(model: Module) -> Tensor:
    """It shows the model's device and dtype."""
    parameters = (value for _, value in model._walk() if isinstance(value, Parameter))
    return next(parameters, Tensor(np.float32(0)))


def as_input(model: Module, inputs: Any) -> Tensor:
    """A batch as the model takes it: on its device and in its floats, with uint8 images scaled to [0, 1]."""
    array = inputs.data if isinstance(inputs, Tensor) else xp(inputs).asarray(inputs)
    if array.dtype == np.uint8 and array.ndim == 4:
        array = array / np.float32(255)
    first = first_parameter(model)
    return tensor(array, dtype=first.dtype, device=first.device)


def infer(model: Module, inputs: Any) -> Any:
    """The model's output for one batch, in eval mode and without a graph."""
    with no_grad(), in_mode(model, training=False):
        return model(as_input(model, inputs))

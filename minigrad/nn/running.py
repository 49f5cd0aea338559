"""Running a model on a user's arrays: in which mode, on which device, and in which dtype."""

import inspect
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
    if training:
        model.train(True)
    else:
        model.eval()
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
    """A batch as the model takes it."""
    return as_numbers(inputs, like=first_parameter(model))


def as_numbers(values: Any, like: Tensor) -> Tensor:
    """On the device and in the floats of `like`. uint8 images go to [0, 1], and other integers stay whole."""
    array = values.data if isinstance(values, Tensor) else xp(values).asarray(values)
    if array.dtype == np.uint8 and array.ndim == 4:
        array = array / np.float32(255)
    return tensor(array, dtype=np.int64 if array.dtype.kind in "iu" else like.dtype, device=like.device)


def infer(model: Module, inputs: Any) -> Any:
    """The output for one batch, or for a tuple of `forward`'s arguments, in eval mode and without a graph."""
    if isinstance(inputs, tuple) and _are_arguments(model, inputs):
        arguments = [_as_argument(model, value) for value in inputs]
    else:
        arguments = [as_input(model, inputs)]
    with no_grad(), in_mode(model, training=False):
        return model(*arguments)


def _are_arguments(model: Module, inputs: tuple[Any, ...]) -> bool:
    """A tuple that `forward` cannot take as its arguments is a batch, with one example in each item."""
    try:
        inspect.signature(model.forward).bind(*inputs)
    except TypeError:
        return False
    return True


def _as_argument(model: Module, value: Any) -> Any:
    """Masks stay masks, and what is no array stays as it is."""
    if not hasattr(value, "dtype"):
        return value
    if value.dtype == bool:
        return tensor(value, device=first_parameter(model).device)
    return as_input(model, value)

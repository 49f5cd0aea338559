"""The values of some of a layer's learned functions, for `curve`, the fits and the pictures."""

import copy
from typing import Any

import numpy as np

from minigrad import backend
from minigrad.backend import Array
from minigrad.core.engine import grad
from minigrad.core.modes import enable_grad, no_grad
from minigrad.core.tensor import Tensor, tensor

# The buffers with a value or a row for each unit. Every layer has the first.
UNIT_BUFFERS = ("scale", "gain", "origin_weights", "fitted_weights")


def is_per_unit(layer: Any) -> bool:
    """Whether this is a `LearnedActivation`."""
    return hasattr(layer, "weights_name")


def picked(layer: Any, which: Any, start: bool = False, dtype: Any = None) -> Any:
    """A copy of the layer with only the functions `which`, counted flat: now, or as they started."""
    names = layer.weights_name, *UNIT_BUFFERS
    arrays = {name: getattr(layer, name).numpy() for name in names if name in vars(layer)}
    if start:
        weights, arrays["scale"] = layer._starting_shape
        arrays[layer.weights_name] = weights - arrays.get("origin_weights", arrays.get("fitted_weights", 0))
    few = copy.copy(layer)
    for name, array in arrays.items():
        rows = array.reshape(-1, *array.shape[len(layer.units) :])[which]
        vars(few)[name] = Tensor(backend.like(rows, layer.weights)).astype(dtype or layer.weights.dtype)
    base = picked(layer.base, which, dtype=dtype) if is_per_unit(layer.base) else layer.base
    vars(few).update(units=few.scale.shape, axis=1, base=base)
    return few


def sample(layer: Any, xs: Array, which: Any, start: bool = False, slope: bool = False) -> Array:
    """The functions `which`, each on its own row of `xs`. A start that was lost in loading is NaN."""
    if start and layer._starting_shape is None:
        return np.full(xs.shape, np.nan, np.float32)
    x = Tensor(backend.like(xs.T, layer.weights), requires_grad=slope)
    with enable_grad() if slope else no_grad():
        y = picked(layer, which, start)(x)
        return (grad(y.sum(), x)[0] if slope else y).numpy().T


def terms(layer: Any, xs: Any, function: int, size: int) -> Array:
    """Each term is what one weight adds to the function. What is there without any weight comes first."""
    alone = picked(layer, [function] * (size + 1))
    if layer.base is None:
        alone._learn_whole_weights()
    alone.weights.data[:, :size] *= backend.like(np.eye(size + 1, size, -1), alone.weights)
    rest, *sums = alone.curve(xs)
    parts = [total - rest for total in sums]
    with no_grad():
        fixed = layer.fixed_part(tensor([0.0], device=layer.scale.device))
    return np.stack(parts if layer.base is None and fixed is None else [rest, *parts])

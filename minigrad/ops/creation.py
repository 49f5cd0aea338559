"""New leaves, in float32 unless told otherwise."""

from typing import Any

import numpy as np

from minigrad import backend
from minigrad.core.tensor import Tensor, tensor


def zeros(*shape: Any, requires_grad: bool = False, dtype: Any = np.float32, device: str = "cpu") -> Tensor:
    return tensor(np.zeros(_shape(shape)), requires_grad, dtype, device)


def ones(*shape: Any, requires_grad: bool = False, dtype: Any = np.float32, device: str = "cpu") -> Tensor:
    return tensor(np.ones(_shape(shape)), requires_grad, dtype, device)


def rand(*shape: Any, requires_grad: bool = False, dtype: Any = np.float32, device: str = "cpu") -> Tensor:
    """Uniform between 0 and 1."""
    return tensor(backend.rng().random(_shape(shape)), requires_grad, dtype, device)


def randn(*shape: Any, requires_grad: bool = False, dtype: Any = np.float32, device: str = "cpu") -> Tensor:
    """Standard normal."""
    return tensor(backend.rng().standard_normal(_shape(shape)), requires_grad, dtype, device)


def _shape(given: tuple[Any, ...]) -> tuple[int, ...]:
    return tuple(given[0]) if len(given) == 1 and isinstance(given[0], (tuple, list)) else given

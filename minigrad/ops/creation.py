"""New leaves, in float32 unless told otherwise."""

from typing import Any

import numpy as np

from minigrad import backend
from minigrad.core.tensor import Tensor, as_tensor, tensor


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


def zeros_like(x: Any, dtype: Any = None, *, requires_grad: bool = False) -> Tensor:
    """With the shape, the dtype and the device of x."""
    return Tensor(
        backend.xp(x).zeros_like(as_tensor(x).data).astype(dtype or as_tensor(x).dtype), requires_grad
    )


def ones_like(x: Any, dtype: Any = None, *, requires_grad: bool = False) -> Tensor:
    return Tensor(
        backend.xp(x).ones_like(as_tensor(x).data).astype(dtype or as_tensor(x).dtype), requires_grad
    )


def arange(*args: Any, requires_grad: bool = False, device: str = "cpu", **options: Any) -> Tensor:
    """`arange([start,] stop[, step], dtype=None)`, as in NumPy. Whole numbers give integers."""
    values = np.arange(*args, **options)
    is_default = values.dtype == np.float64 and options.get("dtype") is None and len(args) < 4
    return tensor(values, requires_grad, np.float32 if is_default else None, device)


def linspace(
    start: Any,
    stop: Any,
    num: int = 50,
    endpoint: bool = True,
    *,
    requires_grad: bool = False,
    dtype: Any = np.float32,
    device: str = "cpu",
) -> Tensor:
    ends = (np.asarray(end, np.float64) for end in (start, stop))
    return tensor(
        np.linspace(next(ends), next(ends), num, endpoint, dtype=dtype), requires_grad, None, device
    )


def randint(
    low: Any, high: Any = None, size: Any = None, dtype: Any = np.int64, *, device: str = "cpu"
) -> Tensor:
    """From `low` to below `high`, or from 0 to below `low`."""
    if isinstance(high, tuple) and size is None:
        raise TypeError(f"randint: PyTorch's randint({low}, {high}) is randint({low}, size={high}) here")
    return tensor(backend.rng().integers(low, high, size, dtype), device=device)


def _shape(given: tuple[Any, ...]) -> tuple[int, ...]:
    return tuple(given[0]) if len(given) == 1 and isinstance(given[0], (tuple, list)) else given

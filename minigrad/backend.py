"""Which array module owns an array, how data moves between devices, and random numbers.

No op names NumPy or CuPy for its arithmetic. It asks `xp(array)`, so one code runs on both.
"""

import importlib
import math
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

__all__ = ["Array", "DeviceError", "device_of", "manual_seed", "rng", "to_device", "to_host", "xp"]

Array: TypeAlias = NDArray[Any]  # a CuPy array has the same interface

_OLDEST_CUPY = 14


class DeviceError(RuntimeError):
    """A device cannot be used. The message says what to install."""


class StandIn:
    """What a tensor holds in place of an array while a function is traced."""

    finite: bool  # whether to take its values for finite
    astype: Any


def xp(value: Any) -> Any:
    """The module that owns an array or a tensor: `numpy` or `cupy`."""
    cupy = sys.modules.get("cupy")  # whoever holds a CuPy array has imported CuPy already
    if cupy is not None and any(isinstance(a, cupy.ndarray) for a in (value, getattr(value, "data", None))):
        return cupy
    return np


def special(value: Any) -> Any:
    """SciPy's special functions for an array or a tensor. They are slow to import, so that waits till now."""
    return importlib.import_module("scipy.special" if xp(value) is np else "cupyx.scipy.special")


def device_of(value: Any) -> str:
    """Where an array or a tensor lives: "cpu" or "cuda"."""
    return "cpu" if "cupy" not in sys.modules or xp(value) is np else "cuda"


def surely_finite(array: Array) -> bool:
    """Whether an array holds no ∞ and no NaN. A GPU cannot tell without a wait, so there it is False."""
    if type(array) is not np.ndarray:
        return isinstance(array, StandIn) and array.finite
    flat = array.ravel("K")  # in float32, a product is the fastest way to look at all
    return math.isfinite(np.vdot(flat, flat) if flat.dtype == np.float32 else abs(flat).max(initial=0))


def module_for(device: str) -> Any:
    """The array module of a device. If it cannot be used, the error says what to install."""
    if device == "cpu":
        return np
    if device != "cuda":
        raise ValueError(f"unknown device {device!r}: use 'cpu' or 'cuda'")
    return _working_cupy()


def _working_cupy() -> Any:
    try:
        import cupy
    except Exception as error:  # a broken CuPy raises all kinds
        if isinstance(error, ModuleNotFoundError) and error.name == "cupy":
            raise DeviceError(
                "device 'cuda' needs an NVIDIA GPU and CuPy: `minigrad devices` names the package that suits "
                'this machine, such as `pip install "cupy-cuda12x[ctk]"`'
            ) from error
        raise DeviceError(f"device 'cuda': CuPy is installed, but cannot be imported: {error}") from error
    if int(cupy.__version__.partition(".")[0]) < _OLDEST_CUPY:
        raise DeviceError(
            f"device 'cuda' needs CuPy {_OLDEST_CUPY} or newer, whose dtypes follow NumPy 2, and this is "
            f'{cupy.__version__}: run `pip install --upgrade "cupy-cuda12x[ctk]"` (or 13x), '
            "and restart Python"
        )
    try:
        found, cause = cupy.cuda.runtime.getDeviceCount(), ""
    except RuntimeError as error:  # how CuPy reports a missing or outdated driver
        found, cause = 0, f" ({error})"
    if not found:
        raise DeviceError(
            f"device 'cuda': CuPy is installed but finds no GPU{cause}. Install NVIDIA's driver and check "
            "that `nvidia-smi` lists a GPU, or use device 'cpu'"
        )
    return cupy


def to_host(array: Any) -> Array:
    """The array in NumPy; no copy is made if it is there already."""
    return np.asarray(array) if xp(array) is np else xp(array).asnumpy(array)


def to_device(array: Any, device: str) -> Array:
    """The array on `device`; no copy is made if it is there already."""
    return to_host(array) if device == "cpu" else module_for(device).asarray(array)


def like(array: Any, other: Any) -> Array:
    """A host array of constants, on the device and in the dtype of `other`."""
    return xp(other).asarray(array, dtype=other.dtype)


_generator = np.random.default_rng()
_stream: ContextVar[np.random.Generator | None] = ContextVar("stream", default=None)  # inside `seeded`


def manual_seed(seed: int) -> None:
    """Seed all that minigrad draws: starting weights, shuffling and dropout."""
    global _generator
    if _stream.get() is None:
        _generator = np.random.default_rng(seed)
    else:
        _stream.set(np.random.default_rng(seed))


def rng() -> np.random.Generator:
    """The generator that `manual_seed` seeds. It lives on the host, whatever the device."""
    return _stream.get() or _generator


@contextmanager
def seeded(*keys: int) -> Iterator[np.random.Generator]:
    """In this thread, draw from a stream that depends on `keys` alone. Then go back to the former one.

    Training keys a stream by seed and epoch, so a checkpoint needs no generator state.
    """
    former = _stream.set(np.random.default_rng(keys))
    try:
        yield rng()
    finally:
        _stream.reset(former)

"""Element-wise functions that NumPy lacks, or runs one element at a time. Each may write over an input."""

from typing import Any

import numpy as np

from minigrad.backend import Array, special
from minigrad.kernels.memory import ones
from minigrad.ops.activations import ERFC


def where(mask: Array, a: Array, b: Array, out: Any = None) -> Array:
    """Multiplies the *bits* by the mask, as integers. Unlike a product of floats, that turns ∞ into 0."""
    bits = f"i{a.itemsize}"
    if not a.ndim and not a:
        mask, a, b = ~mask, b, a
    if not b.ndim and not b:
        return _as(np.multiply(a.view(bits), mask, out=out if out is None else out.view(bits)), a, out)
    change = (a.view(bits) ^ b.view(bits)) * mask
    return _as(np.bitwise_xor(change, b.view(bits), out=out if out is None else out.view(bits)), a, out)


def _as(bits: Array, like: Array, out: Any) -> Array:
    return bits.view(like.dtype) if out is None else out


def erfc(z: Array, out: Any = None) -> Array:
    """In float32, a fit is as exact as SciPy's function and four times as fast."""
    if z.dtype != np.float32:
        return special(z).erfc(z, out=out)
    square = z * z
    total = square * ERFC[0]
    for coefficient in ERFC[1:-1]:
        total += coefficient
        total *= square
    total += ERFC[-1]
    total *= z
    return np.divide(2, np.add(np.exp(total, out=total), 1, out=total), out=out)


@np.errstate(invalid="ignore")
def expm1(x: Array, out: Any = None) -> Array:
    """eˣ - 1 = tanh(x/2)·(eˣ + 1), and neither factor loses a digit near 0."""
    return (
        np.multiply(np.tanh(x / 2), np.exp(x) + 1, out=out) if x.dtype == np.float32 else np.expm1(x, out=out)
    )


@np.errstate(invalid="ignore")
def log1p(x: Array, out: Any = None) -> Array:
    """ln u for the rounded u = 1 + x, plus what the rounding lost times the slope 1/u."""
    if x.dtype != np.float32:
        return np.log1p(x, out=out)
    u = x + 1
    lost = (x - (u - 1)) / u
    lost[np.isnan(lost)] = 0  # at -1 and at ∞
    return np.add(np.log(u, out=u), lost, out=out)


OURS = {
    "expm1": expm1,
    "log1p": log1p,
    "where": where,
    "erfc": erfc,
    "clip": np.ndarray.clip,
    "astype": lambda a, dtype, out: (
        np.positive(a.astype(dtype), out=out) if out is not None else a.astype(dtype)
    ),
    "row_sum": lambda a, x, out: ones(len(x), a.dtype) @ a if a.ndim == 2 else a * len(x),
}

"""Arguments, shapes and settings that an op cannot take."""

import functools
import inspect
import math
from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar

import numpy as np

from minigrad.backend import Array
from minigrad.guards.habits import ARGUMENTS, NO_AXIS

Op = TypeVar("Op", bound=Callable[..., Any])
Shape: TypeAlias = tuple[int, ...]


def takes_axis(op: Op, sums: bool = False) -> Op:
    """Refuse PyTorch's names for its arguments, and what PyTorch takes in the place of the axis.

    An op that `sums` also refuses a dtype in the third place, where NumPy has it.
    """
    names = list(inspect.signature(op).parameters)
    place = names.index("axis") if "axis" in names else len(names)

    @functools.wraps(op)
    def checked(*args: Any, **kwargs: Any) -> Any:
        for name in kwargs:
            if name in ARGUMENTS:
                raise TypeError(f"{op.__name__}: write {ARGUMENTS[name]}= in place of PyTorch's {name}=")
        axis = args[place] if place < len(args) else kwargs.get("axis")
        if isinstance(axis, (bool, np.bool)) or hasattr(axis, "requires_grad"):
            hint = NO_AXIS.get(op.__name__, "")
            raise TypeError(f"{op.__name__}: an axis is a whole number, not {axis!r:.40}{hint}")
        if sums and len(args) > 2 and isinstance(args[2], (type, np.dtype)):
            raise TypeError(f"{op.__name__}: takes no dtype; call .astype() first")
        return op(*args, **kwargs)

    return checked  # type: ignore[return-value]


def check_linear(x: Shape, weight: Shape, bias: Shape) -> None:
    if bias != weight[:1]:
        raise ValueError(f"linear: bias has shape {bias} but weight {weight} expects {weight[:1]}")
    if len(weight) != 2 or x[-1:] != weight[1:]:
        raise ValueError(
            f"linear: input has shape {x} but weight {weight} expects {weight[-1]} "
            f"features on the last axis{'; is a Flatten missing?' if len(x) == 4 else ''}"
        )


def check_conv2d(x: Shape, weight: Shape, bias: Shape, groups: int) -> None:
    if bias != weight[:1]:
        raise ValueError(f"conv2d: bias has shape {bias} but weight {weight} expects {weight[:1]}")
    if len(weight) != 4 or 0 in weight or groups < 1 or weight[0] % groups:
        raise ValueError(
            f"conv2d: weight must be (O, C/{groups}, KH, KW) with O a multiple of {groups}, not {weight}"
        )
    if len(x) == 4 and x[1] != weight[1] * groups:
        raise ValueError(
            f"conv2d: input has {x[1]} channels but weight {weight} expects {weight[1] * groups}"
        )


def check_conv1d(x: Shape, weight: Shape, groups: int) -> None:
    if len(x) != 3 or len(weight) != 3 or x[1] != weight[1] * groups:
        raise ValueError(f"conv1d: needs input (N, C, L) and weight (O, C/{groups}, K), not {x} and {weight}")


def check_pair(op: str, name: str, value: Any, both: tuple[Any, ...], least: int) -> None:
    if len(both) != 2 or not all(isinstance(v, (int, np.integer)) and v >= least for v in both):
        raise ValueError(
            f"{op}: {name} must be a whole number from {least} up, or a pair of them, not {value!r}"
        )


def check_slides(op: str, x: Shape, slides: list[Any]) -> None:
    if len(x) != 4:
        raise ValueError(f"{op}: input must be images (N, C, H, W), but has shape {x}")
    rows, cols = slides
    if min(rows.out, cols.out, rows.size, cols.size) < 1:
        raise ValueError(
            f"{op}: a window of {rows.span}x{cols.span} does not fit images of {rows.size}x{cols.size} "
            f"with padding {rows.padding, cols.padding}"
        )


def check_cross_entropy(logits: Shape, labels: Any, reduction: Any, weight: Any, smoothing: float) -> None:
    if len(logits) != 2 or labels.shape != logits[:1]:
        raise ValueError(
            f"cross_entropy: needs logits (N, classes) and labels (N,), not {logits} and {labels.shape}"
        )
    if labels.size and labels.dtype.kind not in "iu":
        raise ValueError(
            f"cross_entropy: labels must be integers, not {labels.dtype}; for regression use mse_loss"
        )
    if isinstance(labels, np.ndarray):
        check_labels("cross_entropy", labels, logits[1])
    if not isinstance(reduction, str):
        raise TypeError("cross_entropy: pass class weights by name, as weight=")
    if not 0 <= smoothing <= 1:
        raise ValueError(f"cross_entropy: label_smoothing must be from 0 to 1, not {smoothing}")
    if weight is not None and weight.shape != logits[1:]:
        raise ValueError(f"cross_entropy: needs weights of shape {logits[1:]}, not {weight.shape}")


def check_labels(caller: str, labels: Array, classes: int) -> None:
    if len(outside := labels[(labels < 0) | (labels >= classes)]):
        raise ValueError(
            f"{caller}: label {int(outside[0])} is out of range for {classes} classes, "
            f"which run from 0 to {classes - 1}"
        )


def check_reduction(reduction: Any) -> None:
    if not isinstance(reduction, str):  # where PyTorch has weights, or `size_average`
        raise TypeError(f"reduction must be a string, not {reduction!r:.40}; pass weights as weight=")
    if reduction not in ("mean", "sum", "none"):
        raise ValueError(f"reduction must be 'mean', 'sum' or 'none', not {reduction!r}")


def check_units(name: str, x: Shape, units: Shape, axis: int, lined_up: Shape) -> None:
    """`lined_up` is what is left of `units` on the axes of x. Only sizes of 1 may be lost or stretched."""
    if np.prod(lined_up) != np.prod(units) or any(u not in (1, n) for u, n in zip(lined_up, x, strict=True)):
        raise ValueError(
            f"{name}: has functions for units {units}, but the input {x} does not have "
            f"those from axis {axis} on. For features on the last axis, pass axis=-1"
        )


def check_scale(name: str, scale: Any, units: Shape) -> None:
    if scale.requires_grad or scale.size != math.prod(units):
        raise ValueError(f"{name}: scale must be a constant with one value for each of the units {units}")


def check_gaussians(dictionary: Array, gamma: float) -> None:
    if not 0 < gamma < np.inf or not np.isfinite(dictionary).all():
        raise ValueError(f"kaf: gamma must be above 0 and the dictionary finite, but got gamma={gamma}")


def check_fourier(half_period: float, tail: float, smoothing: float, edges: bool) -> None:
    if not 0 <= tail < half_period < np.inf:
        raise ValueError(f"fourier: needs 0 <= tail < half_period, not {tail} and {half_period}")
    if not 0 <= smoothing < half_period - tail:
        raise ValueError(f"fourier: needs 0 <= smoothing < half_period - tail, not smoothing={smoothing}")
    if smoothing and not edges:
        raise ValueError("fourier: smoothing rounds off the edges, so it needs edges=True")


def check_chance(p: float) -> None:
    if not 0 <= p <= 1:
        raise ValueError(f"dropout: p is the chance to drop, from 0 to 1, not {p}")

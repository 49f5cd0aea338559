"""What can go wrong with a layer: an edit that would not act, or a subclass that breaks its contract."""

import math
from typing import Any

import numpy as np

from minigrad.guards.arguments import check_counts

# Settings that a user may expect a built-in layer to have, and that none of them reads
_UNREAD = {"affine", "elementwise_affine", "track_running_stats", "padding_mode", "dim", "frequency", "init"}
_BYTES = np.dtype(np.uint8)


def check_assignment(layer: Any, name: str, value: Any, is_plain: bool) -> None:
    """A plain value is no layer, parameter or buffer, and not None."""
    label = f"{type(layer).__name__}.{name}"
    if name in layer._built_for and name in vars(layer) and value != vars(layer)[name]:
        raise AttributeError(f"{label} cannot change, since the weights were made for it: build a new layer")
    is_read = name == "frequency" and type(layer).__name__ == "Sine"
    if name in _UNREAD and not is_read and type(layer).__module__.startswith("minigrad."):
        raise AttributeError(f"{label} is no setting that the layer reads, so it would change nothing")
    if name == "requires_grad":
        raise AttributeError(f"{label} would freeze nothing: set it on each of `layer.parameters()`")
    if is_plain and hasattr(type(vars(layer).get(name)), "unit_axes"):
        raise TypeError(
            f"{label} is a parameter, and a {type(value).__name__} in its place would not be learned or "
            f"saved. Update it in place, as in `with no_grad(): layer.{name} -= step`, or assign "
            f"nn.Parameter(value). To replace it anyway, first `del layer.{name}`"
        )


def check_learned(layer: Any, boundary: float) -> None:
    name = type(layer).__name__
    for count in layer.units or [None]:
        check_counts(name, units=count)
    if not 0 < boundary < math.inf:
        raise ValueError(f"{name}: boundary must be above 0, not {boundary}")
    if taken := vars(layer).keys() & {"axis", "base", "gain", "origin", "origin_weights", "fitted_weights"}:
        raise TypeError(f"{name}: a learned activation sets {min(taken)!r} itself; rename your attribute")


def check_start(layer: Any, start: Any) -> None:
    if not start.size or start.shape[:-1] not in ((), layer.units) or not np.isfinite(start).all():
        raise ValueError(
            f"{type(layer).__name__}: start must list one unit's weights as finite numbers, or have a row of "
            f"them for each of the units {layer.units}, not be {start!r:.60}"
        )


def check_scales(layer: Any, scales: Any) -> None:
    if not (np.isfinite(scales) & (scales > 0)).all():
        raise ValueError(f"{type(layer).__name__}: every scale must be finite and above 0")


def check_function(layer: Any, x: Any, y: Any) -> None:
    if not hasattr(y, "grad") or y.shape != x.shape:
        raise ValueError(
            f"{type(layer).__name__}.function: for x of shape {x.shape} it must return a tensor of that "
            f"shape, not {type(y).__name__} {np.shape(y)}. Take weight j as weights[..., j]"
        )


def check_basis(layer: Any, x: Any, terms: Any) -> None:
    if not hasattr(terms, "grad") or terms.shape[:-1] != x.shape:
        raise ValueError(
            f"{type(layer).__name__}.basis: for x of shape {x.shape} it must return a tensor of shape "
            f"(*x.shape, size), or a list of tensors like x, not {type(terms).__name__} {np.shape(terms)}"
        )


def check_place(name: str, value: Any, only_numbered_run: bool) -> None:
    if name.isdigit():
        check_in_a_row(value)
    elif only_numbered_run and hasattr(type(value), "_walk"):
        raise AttributeError(f"Sequential: a layer named {name!r} would never run; use append or insert")


def check_in_a_row(*layers: Any) -> None:
    for layer in layers:
        if not hasattr(type(layer), "_walk"):
            raise TypeError(f"Sequential: takes modules, as in Sequential(*layers, nn.ReLU()), not {layer!r}")


def check_conv(inputs: int, outputs: int, groups: int, name: str = "Conv2d") -> None:
    check_counts(name, in_channels=inputs, out_channels=outputs, groups=groups)
    if inputs % groups or outputs % groups:
        raise ValueError(f"{name}: groups={groups} must divide both {inputs} and {outputs} channels")


def check_kaf(size: int, boundary: float, gamma: float | None) -> None:
    check_counts("KAF", size=size)
    if size < 2 or not boundary > 0 or not (gamma is None or gamma > 0):
        raise ValueError(f"KAF: needs size >= 2, boundary > 0 and gamma > 0, not {size}, {boundary}, {gamma}")


def check_not_bytes(layer: Any, x: Any) -> None:
    if getattr(x, "dtype", None) == _BYTES:
        raise TypeError(
            f"{type(layer).__name__}: got uint8. `fit` divides such images by 255, so pass x / 255, or "
            "x.astype(np.float32) for the numbers as they are"
        )


def check_is_module(caller: str, model: Any) -> None:
    if not hasattr(model, "_walk"):
        advice = ""
        if any(kind.__module__.startswith("torch.") for kind in type(model).__mro__):
            advice = ". That is PyTorch's: build it in minigrad and load its weights, as docs/export.md shows"
        raise TypeError(f"{caller}: needs a minigrad nn.Module, not a {type(model).__name__}{advice}")

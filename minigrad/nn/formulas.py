"""Each learned activation as text: what `layer.formula()` returns."""

from collections.abc import Callable
from typing import Any

import numpy as np

from minigrad.backend import Array
from minigrad.guards.arguments import UsageError
from minigrad.nn.module import built_in_class
from minigrad.nn.notation import Notation
from minigrad.nn.sampling import is_per_unit, picked
from minigrad.nn.starts import basis_at


def formula(layer: Any, unit: int, latex: bool) -> str:
    if not -layer.scale.size <= unit < layer.scale.size:
        raise IndexError(f"formula: unit must be from 0 to {layer.scale.size - 1}, not {unit}")
    one = picked(layer, [unit], dtype=np.float64)  # so that adding a change to its start rounds nothing
    if not np.isfinite(one.weights.numpy()).all():
        raise UsageError(f"formula: the weights of unit {unit} hold NaN or infinity")
    write = Notation(bool(latex), digits=4 if latex else 17 if layer.weights.dtype == np.float64 else 9)
    return write.with_definitions(_whole(write, one))


def _whole(write: Notation, layer: Any) -> str:
    """A layer of one unit, with its scale and its base."""
    ours = [kind for kind in type(layer).__mro__ if kind.__module__.startswith("minigrad.")]
    kind = built_in_class("formula", layer, [kind for kind in ours if kind.__name__ in _WRITERS]).__name__
    function, scale = _WRITERS[kind], layer.scale.item()
    x = "x" if scale == 1 else write.named("u", write("times", scale, "x"))
    y = function(write, layer, x, layer.effective_weights().numpy()[0])
    if layer.base is None and kind in ("PReLU", "APL"):
        y = write.sum(write("max", x), y)
    if hasattr(layer, "origin_weights"):
        y = f"{y} - {write('brackets', function(write, layer, x, layer.origin_weights.numpy()[0]))}"
    y = y if scale == 1 else write("over", y, scale)
    if layer.base is None:
        return y
    y = y if layer.gain.item() == 1 else write("times", layer.gain.item(), write("brackets", y))
    return write.sum(_whole(write, layer.base) if is_per_unit(layer.base) else write.base(layer.base), y)


def _fourier(write: Notation, layer: Any, x: str, weights: Array) -> str:
    reach = layer.boundary + layer.smoothing
    t = write.named("t", write("angle", layer.half_period, write("clip", x, -reach, reach)))
    angles = [t, *(write("times", i, t) for i in range(2, layer.order + 1))]
    terms = [write(wave, angle) for wave in ("cos", "sin") for angle in angles]
    inner = write.sum(weights[0], write.weighted(weights[1:], terms))
    if not layer.smoothing:
        return inner
    ramp = write("over", f"{write.text(reach)} - {write('abs', x)}", 2 * layer.smoothing)
    share = write.named(r"\lambda", write("clip", ramp, 0, 1))
    left, right = basis_at(layer, np.array([-layer.boundary, layer.boundary])) @ weights
    tails = write.sum((right + left) / 2, write("times", (right - left) / 2, write("sign", x)))
    parts = [(share, inner), (f"(1 - {share})", tails)]
    return write.sum(*(write("times", factor, write("brackets", part)) for factor, part in parts))


def _kaf(write: Notation, layer: Any, x: str, weights: Array) -> str:
    distances = [write.sum(x, -centre) for centre in layer.dictionary]
    return write.weighted(weights, [write("gaussian", layer.gamma, distance) for distance in distances])


def _spline(write: Notation, layer: Any, x: str, weights: Array) -> str:
    x = write.named("c", write("clip", x, -layer.boundary, layer.boundary))
    places = [write("over", write.sum(x, -knot), layer.spacing) for knot in layer.knots]
    return write.weighted(weights, [write("b_spline", place) for place in places])


def _snake(write: Notation, layer: Any, x: str, weights: Array) -> str:
    a = float(weights[0])
    ripple = write("power", write("sin", write("times", a, x)), 2)
    return write.sum(x, write("times", a / (a * a + layer.TINY), ripple))


def _rational(write: Notation, layer: Any, x: str, weights: Array) -> str:
    a, b = weights[: -layer.degree], weights[-layer.degree :]
    powers = [x, *(write("power", x, i) for i in range(2, len(a)))]
    below = write.sum(1, write.weighted(b.astype(float) ** 2, powers[1::2]))
    return write("fraction", write.sum(a[0], write.weighted(a[1:], powers)), below)


def _polynomial(write: Notation, layer: Any, x: str, weights: Array) -> str:
    x = write.named("c", write("clip", x, -layer.boundary, layer.boundary)) if layer.clipped else x
    x = write.named("t", f"{x}/{write.text(layer.boundary)}") if layer.orthogonal else x
    higher = [write("chebyshev" if layer.orthogonal else "power", x, i) for i in range(2, layer.degree + 1)]
    return write.sum(weights[0], write.weighted(weights[1:], [x, *higher]))


def _apl(write: Notation, layer: Any, x: str, weights: Array) -> str:
    slopes, places = weights[: layer.hinges], weights[layer.hinges :]
    return write.weighted(slopes, [write("max", f"{write.text(place)} - {x}") for place in places])


_WRITERS: dict[str, Callable[[Notation, Any, str, Array], str]] = {
    "Fourier": _fourier,
    "KAF": _kaf,
    "Spline": _spline,
    "Snake": _snake,
    "Rational": _rational,
    "Polynomial": _polynomial,
    "PReLU": lambda write, layer, x, weights: write.weighted(weights, [write("min", x)]),
    "APL": _apl,
}

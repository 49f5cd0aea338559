"""One activation taken apart: its terms, their sum, and its slope found in two ways."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from minigrad import nn
from minigrad.backend import Array
from minigrad.core.engine import grad
from minigrad.core.tensor import tensor
from minigrad.play.address import Address
from minigrad.viz.anatomy import named_terms

BASES = {
    "fourier": lambda init: nn.Fourier(1, order=4, init=init),
    "kaf": lambda init: nn.KAF(1, 9, gamma=1.0, init=init),
}
STARTS = {"relu": "relu", "tanh": np.tanh, "zero": np.zeros_like}
LARGEST_WEIGHT, STEP_LIMITS = 4.0, (0.01, 2.0)
XS = np.linspace(-5, 5, 401)
PROBES = slice(5, None, 10)  # those of the points at which we take finite differences


class Anatomy(NamedTuple):
    terms: Array  # (weights, points)
    total: Array
    slope: Array  # from the analytic rule
    differences: Array  # at the probes


def weights_for(basis: str, start: str) -> list[float]:
    weights = BASES[basis](STARTS[start]).weights.numpy()[0].astype(float)
    return weights.clip(-LARGEST_WEIGHT, LARGEST_WEIGHT).round(2).tolist()


def names_for(basis: str) -> list[str]:
    layer: Any = BASES[basis]("relu")
    return [f"bump at {x:g}" for x in layer.dictionary] if basis == "kaf" else list(named_terms(layer, XS))


def dissect(basis: str, weights: Sequence[float], step: float) -> Anatomy:
    layer, x = BASES[basis]("relu").astype(np.float64), tensor(XS[:, None], requires_grad=True)
    layer.weights.data[0] = weights
    y = layer(x)
    above, below = (layer.curve(XS[PROBES] + shift)[0] for shift in (step, -step))
    (slope,) = grad(y.sum(), [x])
    return Anatomy(layer.terms(XS), y.numpy()[:, 0], slope.numpy()[:, 0], (above - below) / (2 * step))


def from_address(query: Mapping[str, str]) -> tuple[tuple[str, list[float], float], list[str]]:
    """The basis, the weights and the step h, as fine as their sliders, and the notes on the address."""
    address = Address(query)
    if "w" in query:
        address.unread |= {f"w{i}": text for i, text in enumerate(address.unread.pop("w").split(","), 1)}
    basis, limits = address.choice("basis", BASES, "fourier"), (-LARGEST_WEIGHT, LARGEST_WEIGHT)
    start = weights_for(basis, "relu")
    weights = [round(address.number(f"w{i}", limits, weight), 2) for i, weight in enumerate(start, 1)]
    step = round(address.number("h", STEP_LIMITS, 0.05), 2)
    return (basis, weights, step), address.notes({"step h": "h", "weights": "w1"})

"""One activation taken apart: its terms, their sum, and its slope found in two ways."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from minigrad import nn
from minigrad.backend import Array
from minigrad.core.engine import grad
from minigrad.core.tensor import tensor
from minigrad.play.settings import number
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
    return (
        [f"bump at {centre:g}" for centre in layer.dictionary]
        if basis == "kaf"
        else list(named_terms(layer, XS))
    )


def dissect(basis: str, weights: Sequence[float], step: float) -> Anatomy:
    layer, x = BASES[basis]("relu").astype(np.float64), tensor(XS[:, None], requires_grad=True)
    layer.weights.data[0] = weights
    y = layer(x)
    above, below = (layer.curve(XS[PROBES] + shift)[0] for shift in (step, -step))
    return Anatomy(
        layer.terms(XS), y.numpy()[:, 0], grad(y.sum(), [x])[0].numpy()[:, 0], (above - below) / (2 * step)
    )


def from_address(query: Mapping[str, str]) -> tuple[str, list[float], float]:
    """The basis, the weights and the step h, each within its limits."""
    basis = query["basis"] if query.get("basis") in BASES else "fourier"
    weights = weights_for(basis, "relu")
    for i, given in enumerate(query.get("w", "").split(",")[: len(weights)]):
        weights[i] = number(given, -LARGEST_WEIGHT, LARGEST_WEIGHT, weights[i])
    return basis, weights, number(query.get("h", ""), *STEP_LIMITS, 0.05)

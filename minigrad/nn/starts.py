"""Starting weights: the least-squares fit of a learned activation to another function."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from minigrad import backend
from minigrad.backend import Array
from minigrad.core.modes import no_grad
from minigrad.core.tensor import Tensor, tensor
from minigrad.nn.activations import FIXED
from minigrad.nn.module import Module
from minigrad.nn.sampling import is_per_unit, sample

Start: TypeAlias = str | Callable[[Any], Any]
STARTS = (*FIXED, "identity", "random")

_RIDGE = 1e-6  # without it, ReLU's Fourier coefficients have a norm of 1,400 at order 20
SPREAD = 0.3  # of a random start


def linear_fit(layer: Any, init: Start, scales: Array) -> Array:
    """With the basis at n points as A, and the wanted values as y, solve (AᵀA/n + ridge·I)·w = Aᵀy/n."""
    grid = np.linspace(-layer.boundary, layer.boundary, 1001)
    targets, which = _targets(layer, init, grid, scales)
    with no_grad():
        if layer.base is None and (fixed := layer.fixed_part(_points(layer, grid))) is not None:
            targets -= fixed.numpy()[:, None]
    a = basis_at(layer, grid)
    weights = np.linalg.solve(a.T @ a / len(a) + _RIDGE * np.eye(a.shape[1]), a.T @ targets / len(a))
    return weights.T[which.reshape(layer.units)]


@no_grad
def nonlinear_fit(layer: Any, init: Start, scales: Array) -> Array:
    """No formula gives these weights, so they are improved step by step from the first unit's."""
    present = (layer.effective_weights() if layer.base is None else layer.origin_weights).numpy()
    if init is layer.base:
        return present
    if isinstance(init, str) and init == "random":
        return present + backend.rng().normal(0, SPREAD, present.shape)
    from scipy.optimize import least_squares

    first = present.reshape(scales.size, -1)[0].astype(np.float64)
    grid = np.linspace(-layer.boundary, layer.boundary, 201)
    targets, which = _targets(layer, init, grid, scales)
    targets, same = np.unique(targets.round(6), axis=1, return_inverse=True)  # ReLU's are all one

    def values(weights: Array) -> Array:
        return layer.function(_points(layer, grid), _points(layer, weights[None])).numpy()

    def misses(weights: Array, target: Array) -> Array:
        return np.concatenate([values(weights) - target, np.sqrt(_RIDGE * len(grid)) * (weights - first)])

    targets += 0 if layer.base is None else values(first)[:, None]
    fits = [least_squares(misses, first, args=[target], max_nfev=50).x for target in targets.T]
    return np.array(fits)[same.ravel()[which].reshape(layer.units)]


def _targets(layer: Any, init: Start, grid: Array, scales: Array) -> tuple[Array, Array]:
    """What f must be on the grid, so that y is init(x): a column for each scale, and each unit's column."""
    distinct, which = np.unique(scales, return_inverse=True)
    if is_per_unit(init) or is_per_unit(layer.base):
        distinct, which = scales.ravel(), np.arange(scales.size)
    points = grid[:, None] / distinct
    targets = distinct * _evaluate(init, points)
    if layer.base is not None:  # f is what the base leaves over
        targets -= distinct * _evaluate(layer.base, points)
    return targets, which


@no_grad
def basis_at(layer: Any, points: Array) -> Array:
    return layer._stacked_basis(_points(layer, points)).numpy().astype(np.float64)


def _points(layer: Any, values: Array) -> Tensor:
    return tensor(values, device=layer.scale.device)


@no_grad
def _evaluate(init: Start, points: Array) -> Array:
    """A named function, a learned layer, or a callable written for arrays, tensors or single numbers."""
    if is_per_unit(init):
        return sample(init, points.T, slice(None)).T
    if isinstance(init, str) and init in STARTS:
        init = (lambda x: x) if init == "identity" else FIXED[init]()
    if not callable(init):
        raise ValueError(f"init must be a function or one of {', '.join(STARTS)}, not {init!r}")
    flat = points.ravel()
    try:
        values = init(Tensor(flat) if isinstance(init, Module) else flat)
    except AttributeError:
        values = init(Tensor(flat))
    except (TypeError, ValueError):
        values = [init(point) for point in flat.tolist()]
    values = np.asarray(values, np.float64)
    if values.shape not in ((), flat.shape) or not np.isfinite(values).all():
        raise ValueError(
            f"init must give one finite value for each x from {flat.min():.3g} to {flat.max():.3g}"
        )
    return np.broadcast_to(values, flat.shape).reshape(points.shape)

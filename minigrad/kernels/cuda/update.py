"""An optimiser's update as one launch for each parameter, and max-norm as one or two."""

import math
from typing import Any

from minigrad.backend import Array, xp
from minigrad.core.tensor import Tensor
from minigrad.kernels.cuda.launch import launch
from minigrad.kernels.graph import suits
from minigrad.optim import SGD, Adam, Muon, Optimizer

_LANES = 32  # threads that share a long row: as many as a GPU runs in step


def update(plain: Any, *parameters: Tensor, optimizer: Optimizer, group: dict[str, Any]) -> bool | None:
    method = getattr(optimizer.update, "__func__", None)
    if method not in (SGD.update, Adam.update, Muon.update):
        return None
    for parameter in parameters:
        step, data, grad, *slots = optimizer._arguments(group, parameter)
        orthogonal = method is Muon.update and data.ndim > 1 and group["orthogonal"]
        alike = all(a.dtype == data.dtype and a.shape == data.shape for a in (grad, *slots))
        if orthogonal or not alike or not _suits(parameter) or not all(s.flags.c_contiguous for s in slots):
            optimizer.update(group, step, data, grad, *slots)
        elif method is SGD.update:
            _sgd(group, data, xp(grad).ascontiguousarray(grad), *slots)
        else:
            _adam(group, step, optimizer.decoupled, data, xp(grad).ascontiguousarray(grad), *slots)
    return True


def _sgd(group: dict[str, Any], data: Array, grad: Array, velocity: Array | None = None) -> None:
    numbers = (
        float(group["weight_decay"]),
        float(group["momentum"]),
        int(group["nesterov"]),
        float(group["lr"]),
    )
    launch("update.cu", "sgd", data.size, data, grad, grad if velocity is None else velocity, *numbers)


def _adam(group: dict[str, Any], step: int, decoupled: bool, *arrays: Array) -> None:
    lr, decay, (beta1, beta2) = float(group["lr"]), float(group["weight_decay"]), map(float, group["betas"])
    decays = (0.0, 1 - lr * decay) if decoupled else (decay, 1.0)
    betas = beta1, 1 - beta1, beta2, 1 - beta2  # 1 - β in float32 would lose digits
    numbers = *decays, *betas, lr / (1 - beta1**step), 1 - beta2**step, float(group["eps"])
    launch("update.cu", "adam", arrays[0].size, *arrays, *numbers)


def max_norm(plain: Any, parameter: Tensor, radius: float) -> bool | None:
    if not _suits(parameter):
        return None
    data, length = parameter.data, math.prod(parameter.shape[getattr(parameter, "unit_axes", 1) :])
    lanes = _LANES if length > _LANES else 1
    sums = xp(data).empty(data.size // length * lanes, data.dtype)
    if lanes > 1:
        launch("update.cu", "row_squares", sums.size, data, length, lanes, sums)
    launch("update.cu", "limit_rows", sums.size, data, length, lanes, sums, radius)
    return True


def _suits(parameter: Tensor) -> bool:
    """One optimiser may hold parameters on both devices."""
    return parameter.device == "cuda" and suits(parameter) and parameter.data.flags.c_contiguous

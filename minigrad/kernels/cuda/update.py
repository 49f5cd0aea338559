"""SGD and Adam as one launch for each parameter, max-norm as one or two, and Muon as few."""

import math
from typing import Any

from minigrad.backend import Array, xp
from minigrad.core.tensor import Tensor
from minigrad.kernels.cuda.launch import launch
from minigrad.kernels.graph import suits
from minigrad.optim import SGD, Adam, Muon, Optimizer
from minigrad.optim.muon import NEWTON_SCHULZ

_LANES = 32  # threads that share a long row: as many as a GPU runs in step


def update(plain: Any, *parameters: Tensor, optimizer: Optimizer, group: dict[str, Any]) -> bool | None:
    method = getattr(optimizer.update, "__func__", None)
    if method not in (SGD.update, Adam.update, Muon.update):
        return None
    for parameter in parameters:
        step, data, grad, *slots = optimizer._arguments(group, parameter)
        alike = all(a.dtype == data.dtype and a.shape == data.shape for a in (grad, *slots))
        if not (alike and _suits(parameter) and all(slot.flags.c_contiguous for slot in slots)):
            optimizer.update(group, step, data, grad, *slots)
            continue
        grad = xp(grad).ascontiguousarray(grad)
        if method is SGD.update:
            _sgd(group, data, grad, *slots)
        elif method is Muon.update and data.ndim > 1 and group["orthogonal"]:
            _muon(group, data, grad, slots[0])
        else:
            _adam(group, step, optimizer.decoupled, data, grad, *slots)
    return True


def _sgd(group: dict[str, Any], data: Array, grad: Array, velocity: Array | None = None) -> None:
    lr, momentum, decay = float(group["lr"]), float(group["momentum"]), float(group["weight_decay"])
    numbers = decay, momentum, int(group["nesterov"]), lr
    launch("update.cu", "sgd", data.size, data, grad, grad if velocity is None else velocity, *numbers)


def _adam(group: dict[str, Any], step: int, decoupled: bool, *arrays: Array) -> None:
    lr, decay, (beta1, beta2) = float(group["lr"]), float(group["weight_decay"]), map(float, group["betas"])
    decays = (0.0, 1 - lr * decay) if decoupled else (decay, 1.0)
    betas = beta1, 1 - beta1, beta2, 1 - beta2  # 1 - β in float32 would lose digits
    numbers = *decays, *betas, lr / (1 - beta1**step), 1 - beta2**step, float(group["eps"])
    launch("update.cu", "adam", arrays[0].size, *arrays, *numbers)


def _muon(group: dict[str, Any], data: Array, grad: Array, velocity: Array) -> None:
    """A Newton-Schulz step is x ← (a·I + b·G + c·G²)·x, with G = x·xᵀ. A tall x takes it from the right."""
    cupy, lr, momentum, (a, b, c) = xp(data), float(group["lr"]), float(group["momentum"]), NEWTON_SCHULZ
    x = _mix(velocity, momentum, velocity, 1.0, grad)
    if group["nesterov"]:
        x = _mix(cupy.empty_like(x), momentum, velocity, 1.0, grad)
    x = x.reshape(len(data), -1) / (cupy.sqrt((x * x).sum()) + 1e-7)
    tall = len(x) > x.shape[1]
    for _ in range(group["ns_steps"]):
        gram = cupy.ascontiguousarray(x.T @ x if tall else x @ x.T)
        factor = _mix(gram, b, gram, c, cupy.ascontiguousarray(gram @ gram), diagonal=a)
        x = x @ factor if tall else factor @ x
    rate = lr * math.sqrt(max(1, len(x) / x.shape[1]))
    _mix(data, 1 - lr * float(group["weight_decay"]), data, -rate, cupy.ascontiguousarray(x))


def _mix(out: Array, a: float, x: Array, b: float, y: Array, diagonal: float = 0.0) -> Array:
    launch("update.cu", "mix", out.size, out, a, x, b, y, diagonal, out.shape[-1])
    return out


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

"""Limits on size: max-norm for each unit's parameters, and clipping for the gradient."""

from collections.abc import Iterable

import numpy as np

from minigrad.backend import xp
from minigrad.core.engine import note_edit
from minigrad.core.forms import fast_or_plain
from minigrad.core.modes import no_grad
from minigrad.core.tensor import Tensor
from minigrad.functional import norm, stack


def is_frozen(tensor: Tensor) -> bool:
    """Whether it is a layer's parameter that asks for no gradient. Nothing in `optim` changes one."""
    return not tensor.requires_grad and hasattr(tensor, "unit_axes")


def max_norm(params: Iterable[Tensor], radius: float) -> None:
    """Scale back to `radius`, in place, each unit whose Euclidean norm is larger.

    A unit is one row of a weight, one filter, one bias, or the coefficients of one learned function.
    Frozen parameters stay as they are.
    """
    if not radius > 0:
        raise ValueError(f"max_norm: the radius must be above 0, not {radius}")
    for parameter in [params] if isinstance(params, Tensor) else params:
        if not is_frozen(parameter):
            fast_or_plain("max_norm", _limit, parameter, radius=float(radius))
            note_edit(parameter.data)


def _limit(parameter: Tensor, radius: float) -> None:
    module, data = xp(parameter), parameter.data
    axes, wide = list(range(data.ndim)), data.astype(np.promote_types(data.dtype, "f4"), copy=False)
    norms = module.sqrt(module.einsum(wide, axes, wide, axes, axes[: getattr(parameter, "unit_axes", 1)]))
    factors = radius / module.maximum(norms, radius)
    if parameter.device != "cpu" or (factors != 1).any():  # asking a GPU would cost more than it saves
        data *= factors.reshape(factors.shape + (1,) * (data.ndim - factors.ndim))


@no_grad
def clip_grad_norm_(parameters: Iterable[Tensor], max_norm: float, norm_type: float = 2.0) -> Tensor:
    """Scale all gradients, in place, to at most this norm as one vector. Returns the norm that they had."""
    if not max_norm >= 0:
        raise ValueError(f"clip_grad_norm_: max_norm must be 0 or more, not {max_norm}")
    given = [parameters] if isinstance(parameters, Tensor) else parameters
    gradients = [p.grad for p in dict.fromkeys(given) if p.grad is not None]
    if not gradients:
        return Tensor(np.float32(0))
    total = norm(stack([norm(g.flatten(), float(norm_type)) for g in gradients]), float(norm_type))
    factor = (max_norm / (total + 1e-6)).clip(None, 1)
    for gradient in gradients:
        gradient[...] = gradient * factor
    return total

"""Max-norm: keep each unit's parameters inside a ball."""

from collections.abc import Iterable

from minigrad.backend import xp
from minigrad.core import edits
from minigrad.core.tensor import Tensor


def max_norm(params: Iterable[Tensor], radius: float) -> None:
    """Scale back to `radius`, in place, each unit whose Euclidean norm is larger.

    A unit is one row of a weight, one filter, one bias, or the coefficients of one learned function.
    """
    if not radius > 0:
        raise ValueError(f"max_norm: the radius must be above 0, not {radius}")
    for parameter in [params] if isinstance(params, Tensor) else params:
        module, data = xp(parameter), parameter.data
        axes = list(range(data.ndim))
        norms = module.sqrt(module.einsum(data, axes, data, axes, axes[: getattr(parameter, "unit_axes", 1)]))
        factors = float(radius) / module.maximum(norms, float(radius))
        if parameter.device != "cpu" or (factors != 1).any():  # asking a GPU would cost more than it saves
            data *= factors.reshape(factors.shape + (1,) * (data.ndim - factors.ndim))
        edits.note_edit(data)

"""What can go wrong in `swap_activations`. A sure mistake is an error, and a likely one a warning."""

import math
import warnings
from typing import Any

import numpy as np

from minigrad.guards.layers import check_is_module

_AS_MODULE = "write `self.act = nn.ReLU()` in __init__, and `self.act(x)` in place of `F.relu(x)` in forward"
_ONE_EACH = "Give each place its own module, as in `self.act1, self.act2 = nn.{0}(), nn.{0}()`"


def check_arguments(model: Any, activation: Any, hand_over: str, ways: Any, shape_step: float) -> None:
    check_is_module("swap_activations", model)
    if not 0 <= shape_step < math.inf:
        raise ValueError(f"swap_activations: shape_step must be 0 or more, not {shape_step}")
    if hand_over not in ways:
        raise ValueError(f"swap_activations: hand_over must be one of {ways}, not {hand_over!r}")
    if hasattr(type(activation), "_walk") or not callable(activation):
        raise TypeError("swap_activations: `activation` must be a class such as nn.KAF, not a layer or name")


def check_start_acts(new: Any, options: Any, hand_over: str, shape_step: float) -> None:
    """The hand-over decides how `new` starts. An `init` lasts only as the origin of an exact one."""
    if new.base is not None and (hand_over == "exact" or (hand_over == "fit" and shape_step)):
        raise ValueError(
            f"swap_activations: hand_over={hand_over!r} cannot use a base of yours. Leave `base` out, or "
            "pass hand_over='fit' and shape_step=0 to fit what the old function adds to it"
        )
    if options.get("init") is not None and not (hand_over == "exact" and new._origin_name):
        raise ValueError(
            f"swap_activations: hand_over={hand_over!r} decides how {type(new).__name__} starts, so `init` "
            "would change nothing. Leave it out, and call `start_as` on the new layers for another start"
        )


def check_names(model: Any, given: list[str], activations: list[str]) -> None:
    for name in given:
        if not any(f"{other}.".startswith(f"{name}.") for other, _ in model.named_modules()):
            raise ValueError(f"swap_activations: there is no layer {name!r}; it can swap {activations}")


def check_places(places: Any, last: set[str], others: Any, kinds: Any, fixed_ops: Any) -> None:
    """`places` has each chosen layer's calls, and `last` names those that give the model's output."""
    if not any(places.values()):
        raise ValueError(
            "swap_activations: found no activation to replace. It must be a module that the model calls, "
            f"and that `replace`, `only` and `skip` leave in: {_AS_MODULE}. To swap a learned one, "
            "name its class, as in replace=nn.Fourier"
        )
    for name, calls in places.items():
        if not calls:
            _warn(f"'{name}' is never called, so it stays as it is")
        elif calls[0].layer.parameters() and not hasattr(calls[0].layer, "weights_name"):
            raise ValueError(f"swap_activations: '{name}' has parameters, but is no nn.LearnedActivation")
        elif name in last and calls[-1].is_bounded():
            raise ValueError(
                f"swap_activations: the only activation to replace, '{name}', keeps the model's output "
                f"within bounds, and a learned one would not. To swap it anyway, pass only={name!r}"
            )
        if len(calls) > 1:
            advice = _ONE_EACH.format(type(calls[0].layer).__name__)
            _warn(f"'{name}' serves {len(calls)} places, which will share its functions. {advice}")
        if name in last:
            _warn(f"'{name}' is the model's last layer and its only activation. Its range may now change")
    calling = [call.layer for call in others if any(op in fixed_ops for op, _ in call.reached)]
    for name in {type(layer).__name__ for layer in calling if not isinstance(layer, kinds)}:
        _warn(f"{name} calls an activation as a function, which stays fixed. To swap it, {_AS_MODULE}")


def check_sharing(shape: tuple[int, ...], sharing: str, axis: int) -> None:
    if sharing not in ("filter", "unit", "layer"):
        raise ValueError(f"sharing must be 'filter', 'unit' or 'layer', not {sharing!r}")
    if axis != 1 and not -len(shape) <= axis < len(shape):
        raise ValueError(f"swap_activations: an input of shape {shape} has no axis {axis}")


def check_one_width(call: Any, found: list[tuple[int, ...]]) -> None:
    if len(found) > 1:
        kind, widths = type(call.layer).__name__, [str(u[0] if len(u) == 1 else u) for u in found]
        raise ValueError(
            f"swap_activations: one {kind}, '{call.name}', is shared between the widths "
            f"{' and '.join(widths)}. {_ONE_EACH.format(kind)}, or pass sharing='layer'"
        )


def check_inputs(name: str, values: Any) -> None:
    if not values.size or not np.isfinite(values).all():
        raise ValueError(f"swap_activations: the inputs of '{name}' are empty, NaN or infinite")


def check_exact(new: Any, call: Any) -> None:
    if not hasattr(call.layer, "weights_name") and any(hasattr(x, "grad") for _, x in call.layer._walk()):
        raise ValueError(f"swap_activations: '{call.name}' has buffers, and a base must have none")
    if not np.allclose(new(call.x).numpy(), call.y.numpy(), atol=1e-5):
        raise ValueError(
            f"swap_activations: {type(new).__name__} cannot start exactly as '{call.name}'. Its function "
            "must be finite on all inputs, and its own `forward` must add nothing to the base"
        )


def note_newcomers(former: list[Any], now: list[Any]) -> None:
    """An optimiser from before the swap finds these on its own parameters, and raises."""
    known = set(former) - {new for parameter in former for new in parameter._newcomers}  # earlier swaps' too
    newcomers = [parameter for parameter in now if parameter not in known]
    for parameter in now:
        parameter._newcomers = newcomers


def _warn(message: str) -> None:
    warnings.warn(f"swap_activations: {message}", stacklevel=5)

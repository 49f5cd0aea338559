"""Where a model's fixed activations can be swapped, and which axis holds the features there."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from minigrad.core.engine import owner
from minigrad.core.tensor import Tensor
from minigrad.nn.activations import FIXED, Activation
from minigrad.nn.layers import Dropout, Embedding, Identity, LayerNorm, Linear
from minigrad.nn.learned import LearnedActivation, is_learned
from minigrad.nn.module import Module
from minigrad.nn.probe import Call, trace
from minigrad.nn.running import infer

_AS_MODULE = "write `self.act = nn.ReLU()` in __init__, and `self.act(x)` in place of `F.relu(x)` in forward"
_ONE_EACH = "Give each place its own module, as in `self.act1, self.act2 = nn.{0}(), nn.{0}()`"


class Place(NamedTuple):
    name: str
    layer: Module
    calls: list[Call]
    units: tuple[int, ...]
    axis: int


def find_places(
    model: Module, inputs: Any, kind: Any, only: Any, skip: Any, sharing: str, axis: int | None
) -> list[Place]:
    """Run the model once. What is surely a mistake is an error, and what may be one is a warning."""
    chosen, places = _chosen(model, kind, only, skip), []
    calls, output = trace(model, inputs, kind)
    last = {call.name: call for call in calls if only is None and _is_output(call, calls, output)}
    if chosen.keys() - last.keys():  # a final Sigmoid must go on giving probabilities
        chosen = {name: layer for name, layer in chosen.items() if name not in last}
    elif bounded := [name for name in chosen if _is_bounded(last[name])]:
        raise ValueError(
            f"swap_activations: the only activation to replace, '{bounded[0]}', keeps the model's output "
            f"within bounds, and a learned one would not. To swap it anyway, pass only={bounded[0]!r}"
        )
    if not any(call.name in chosen for call in calls):
        raise ValueError(
            "swap_activations: found no activation to replace. It must be a module that the model calls, "
            f"and that `replace`, `only` and `skip` leave in: {_AS_MODULE}. To swap a learned one, "
            "name its class, as in replace=nn.Fourier"
        )
    for name, layer in chosen.items():
        if not (own := [call for call in calls if call.name == name]):
            _warn(f"'{name}' is never called, so it stays as it is")
            continue
        if isinstance(layer, LearnedActivation):  # each of its functions makes way for one new one
            places.append(Place(name, layer, own, layer.units, layer.axis))
        elif layer.parameters():
            raise ValueError(f"swap_activations: '{name}' has parameters, but is no nn.LearnedActivation")
        else:
            places.append(Place(name, layer, own, *_units_and_axis(own, calls, sharing, axis)))
        if len(own) > 1:
            advice = _ONE_EACH.format(type(layer).__name__)
            _warn(f"'{name}' serves {len(own)} places, which will share its functions. {advice}")
        if name in last:
            _warn(f"'{name}' is the model's last layer and its only activation. Its range may now change")
    if only is None:
        others = [call for call in calls if not isinstance(call.layer, (kind, Activation, LearnedActivation))]
        calling = [call.layer for call in others if any(op in FIXED for op, _ in call.reached)]
        for name in {type(layer).__name__ for layer in calling}:
            _warn(f"{name} calls an activation as a function, which stays fixed. To swap it, {_AS_MODULE}")
    return places


def units_for(shape: tuple[int, ...], sharing: str, axis: int = 1) -> tuple[int, ...]:
    """The `units` of an activation for a batch of this shape."""
    if sharing not in ("filter", "unit", "layer"):
        raise ValueError(f"sharing must be 'filter', 'unit' or 'layer', not {sharing!r}")
    if axis != 1 and not -len(shape) <= axis < len(shape):
        raise ValueError(f"swap_activations: an input of shape {shape} has no axis {axis}")
    return {"filter": shape[axis:][:1], "unit": shape[axis:], "layer": ()}[sharing] or (1,)


def _chosen(model: Module, kind: Any, only: Any, skip: Any) -> dict[str, Module]:
    modules = dict(model.named_modules())
    named = tuple(k for k in (kind if isinstance(kind, tuple) else [kind]) if k not in (Activation, Module))
    found = [name for name, m in modules.items() if isinstance(m, named if is_learned(m) else kind)]

    def within(names: Any) -> set[str]:
        inside = set()
        for name in [names] if isinstance(names, str) else names:
            if not (matches := [other for other in modules if f"{other}.".startswith(f"{name}.")]):
                raise ValueError(f"swap_activations: there is no layer {name!r}; the activations are {found}")
            inside.update(matches)
        return inside

    wanted = (set(found) if only is None else within(only)) - within(skip or ())
    return {name: modules[name] for name in found if name in wanted}


def _units_and_axis(
    own: Sequence[Call], calls: Sequence[Call], sharing: str, axis: int | None
) -> tuple[tuple[int, ...], int]:
    """One layer's, which must be the same at each of its calls."""
    if axis is None:  # on (N, C), both choices name the same axis
        axes = {_feature_axis(call, calls) for call in own if call.x.ndim > 2}
        axis = -1 if axes == {-1} else 1
    found = sorted({units_for(call.x.shape, sharing, axis) for call in own})
    if len(found) > 1:
        kind, widths = type(own[0].layer).__name__, [str(u[0] if len(u) == 1 else u) for u in found]
        raise ValueError(
            f"swap_activations: one {kind}, '{own[0].name}', is shared between the widths "
            f"{' and '.join(widths)}. {_ONE_EACH.format(kind)}, or pass sharing='layer'"
        )
    return found[0], axis


def _feature_axis(call: Call, calls: Sequence[Call]) -> int:
    """From the layer in front: the one whose result came in, or else the latest with that shape."""
    passing = (Activation, LearnedActivation, Dropout, Identity)
    earlier = [c for c in calls[: calls.index(call)] if not isinstance(c.layer, passing)]
    alike = [c for c in earlier if c.shape == call.x.shape and len(c.layer.modules()) == 1]
    front = [c for c in alike if c.result() is call.x] or alike
    return -1 if front and isinstance(front[-1].layer, (Linear, LayerNorm, Embedding)) else 1


def _is_output(call: Call, calls: Sequence[Call], output: Any) -> bool:
    """Whether the model returns this call's result. Bounds also last through a copy or a fixed rescaling."""
    if not call.name or call.y is None:
        return False
    results = list(_tensors_in(output))
    if any(owner(result.data) is owner(call.y.data) for result in results):
        return True
    later = [other.layer for other in calls[calls.index(call) + 1 :]]
    weighted = any(layer.parameters() for layer in later if len(layer.modules()) == 1)
    return not weighted and _is_bounded(call) and any(_repeats(result, call.y) for result in results)


def _tensors_in(value: Any) -> Iterator[Tensor]:
    if isinstance(value, Tensor):
        yield value
    elif isinstance(value, (tuple, list, Mapping)):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _tensors_in(item)


def _repeats(result: Tensor, y: Tensor) -> bool:
    """Whether one holds all values of the other, or the result is a·y + b."""
    ours, theirs = y.numpy().ravel(), result.numpy().ravel()
    if not (ours.size and theirs.size and np.ptp(ours) and np.ptp(theirs.astype(float))):
        return False
    if ours.size == theirs.size and abs(np.corrcoef(ours, theirs)[0, 1]) > 1 - 1e-9:
        return True
    return bool(np.isin(ours, theirs).all() or np.isin(theirs, ours).all())


def _is_bounded(call: Call) -> bool:
    """Whether a fixed function has stopped growing by ±1,000. Trying it also covers a user's own."""
    if is_learned(call.layer):
        return False
    x = np.multiply.outer(np.linspace(-1, 1, 21), np.ones(call.x.shape[1:]))
    with np.errstate(all="ignore"):
        near, far = (np.nanmax(abs(infer(call.layer, reach * x).numpy())) for reach in (1e3, 1e6))
    return bool(far < 1.5 * near)


def _warn(message: str) -> None:
    warnings.warn(f"swap_activations: {message}", stacklevel=4)

"""The hand-over between the two stages: fixed activations make way for learned ones."""

import copy
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from minigrad import backend
from minigrad.backend import Array
from minigrad.core.engine import grad
from minigrad.core.modes import enable_grad, no_grad
from minigrad.core.tensor import Tensor
from minigrad.guards import swaps as guards
from minigrad.nn.activations import FIXED, Activation, Elementwise
from minigrad.nn.learned import LearnedActivation, is_learned
from minigrad.nn.module import Buffer, Module, Parameter
from minigrad.nn.probe import Call, by_function, feature_axis, is_output, trace
from minigrad.nn.running import first_parameter, in_mode

SHAPE_STEP = 0.25
_IN_RANGE = 0.999  # the share of a function's inputs that its scale brings within the boundary


def swap_activations(
    model: Module,
    activation: Callable[..., LearnedActivation],
    inputs: Any,
    *,
    hand_over: str = "exact",
    shape_step: float = SHAPE_STEP,
    sharing: str = "filter",
    replace: type | tuple[type, ...] = Activation,
    only: str | Iterable[str] | None = None,
    skip: str | Iterable[str] | None = None,
    axis: int | None = None,
    **options: Any,
) -> Module:
    """Replace a model's fixed activations with `activation(units, **options)`, in place, and return it.

    Weights stay as they are. The model has new parameters, so make a new optimiser.

    - `inputs` is a batch of a few hundred training examples, or a tuple of `forward`'s arguments. It shows
      each layer's width and range.
    - `hand_over="exact"` keeps each old function as the `base`, so no value or derivative changes. "fit"
      fits the new function to the old one, on the range of `inputs` alone. "tanh" is the paper's: all start
      as tanh. So the hand-over decides the start, and an `init` or a `base` that it would drop is refused.
    - `shape_step`: a step of a function's weights moves it by at most this share of what the same step of a
      bias would. 0 leaves the weights unscaled, as "tanh" always does.
    - `sharing` is "filter" (per unit in a dense layer), "unit" or "layer".
    - `replace` names the classes to swap. A learned layer is swapped only if its class is named here.
    - `only` and `skip` take names from `named_modules()`, each with all that is inside it. Without `only`,
      an activation that gives the model's output stays as it is, if there are others to swap. If there are
      none, a bounded one such as Sigmoid is refused.
    - `axis` holds the features. It is the last behind a Linear, LayerNorm or Embedding, and otherwise 1.
    """
    guards.check_arguments(model, activation, hand_over, HAND_OVERS, shape_step)
    calls, output = trace(model, inputs, replace)
    like, swaps = first_parameter(model), {}
    for own in _places(model, calls, output, replace, only, skip):
        old = own[0].layer
        units, along = _units_and_axis(own, calls, sharing, axis)
        new = activation(units, **options)._convert(like.dtype, like.device).train(old.training)
        guards.check_start_acts(new, options, hand_over, shape_step)
        new.axis, swaps[id(old)] = along, new
        _WAYS[hand_over](new, own, shape_step)
    return replace_modules(model, swaps)


# The three ways. Each starts `new` in the place of the layer that had these `calls`.


def _exactly(new: LearnedActivation, calls: Sequence[Call], shape_step: float) -> None:
    old = calls[0].layer
    new._build_on(frozen(old) if isinstance(old, LearnedActivation) else old)
    new.start_as(new.base, _scales(new, calls))
    with no_grad(), in_mode(new, training=False):
        guards.check_exact(new, calls[0])
    if shape_step:
        new.gain[...] = new.scale * (shape_step / _sensitivity(new))


def _by_a_fit(new: LearnedActivation, calls: Sequence[Call], shape_step: float) -> None:
    new.start_as(calls[0].layer, _scales(new, calls))
    if shape_step:
        new._learn_a_change("fitted_weights")
        new.gain[...] = new.scale * (shape_step / _sensitivity(new))


def _from_tanh(new: LearnedActivation, calls: Sequence[Call], shape_step: float) -> None:
    new.start_as("tanh")


_WAYS = {"fit": _by_a_fit, "tanh": _from_tanh, "exact": _exactly}
HAND_OVERS = tuple(_WAYS)


def frozen(layer: LearnedActivation) -> Module:
    """A learned function goes on as a copy whose weights are buffers, so that no optimiser gets them."""
    base = copy.deepcopy(layer)
    for _, weights in base._each_once(Parameter):
        weights.requires_grad, weights.grad, weights.__class__ = False, None, Buffer
    return base


@enable_grad
def _sensitivity(layer: LearnedActivation) -> float:
    """How far f can move if each weight moves by 1: the largest Σⱼ |∂f/∂wⱼ| within the boundary.

    Adam moves each weight by about the rate, so y moves by up to rate·gain·sensitivity/scale. The gain is
    chosen to cancel the other two. So neither wide inputs nor many weights make y leap.
    """
    scales = layer.scale.numpy().ravel()
    units = [scales.argmin(), scales.argmax()] if layer.base is None else [0]  # a fit depends on the scale
    rows = layer.effective_weights().numpy().reshape(len(scales), -1)[units]
    grid = np.linspace(-layer.boundary, layer.boundary, 201)
    x = Tensor(backend.like(np.tile(grid, len(rows)), layer.weights))
    weights = Tensor(backend.like(rows.repeat(len(grid), 0), x), requires_grad=True)  # a copy for each x
    formula = layer._formula()
    (slopes,) = grad(formula.function(x, weights, *formula.settings).sum(), weights)
    return float(abs(slopes.numpy()).sum(-1).max()) or 1.0


def _scales(new: LearnedActivation, calls: Sequence[Call]) -> Array:
    """For each function, the scale that stretches or shrinks its inputs to fill ±boundary."""
    values = by_function([call.values for call in calls], new.units, new.axis)
    guards.check_inputs(calls[0].name, values)
    reach = np.quantile(abs(values), _IN_RANGE, axis=1)
    # A unit that is quiet on this batch may not stay so: it gets a share of the layer's usual range.
    reach = np.maximum(reach, np.median(reach) / 4)
    return new.boundary / np.where(reach > 0, reach, new.boundary).reshape(new.units)


# Where the new layers go


def _places(model: Module, calls: list[Call], output: Any, kind: Any, only: Any, skip: Any) -> list[Any]:
    """For each layer to swap, its calls."""
    named = tuple(k for k in (kind if isinstance(kind, tuple) else [kind]) if k not in (Activation, Module))
    names = [name for name, m in model.named_modules() if isinstance(m, named if is_learned(m) else kind)]
    if only is not None or skip:
        names = _selected(model, names, only, skip)
    last = {call.name for call in calls if only is None and is_output(call, calls, output)}
    names = [name for name in names if name not in last] or names  # a final Sigmoid keeps giving chances
    places = {name: [call for call in calls if call.name == name] for name in names}
    guards.check_places(places, last, calls if only is None else [], (kind, Elementwise), FIXED)
    return [own for own in places.values() if own]


def _selected(model: Module, names: list[str], only: Any, skip: Any) -> list[str]:
    def within(given: Any) -> set[str]:
        given = [given] if isinstance(given, str) else list(given)
        guards.check_names(model, given, names)
        return {name for name in names for outer in given if f"{name}.".startswith(f"{outer}.")}

    wanted = (set(names) if only is None else within(only)) - within(skip or ())
    return [name for name in names if name in wanted]


def _units_and_axis(own: list[Call], calls: list[Call], sharing: str, axis: int | None) -> tuple[Any, int]:
    if isinstance(old := own[0].layer, LearnedActivation):  # each of its functions makes way for one new one
        return old.units, old.axis
    if axis is None:  # on (N, C), both choices name the same axis
        axis = -1 if {feature_axis(call, calls) for call in own if call.x.ndim > 2} == {-1} else 1
    found = sorted({units_for(call.x.shape, sharing, axis) for call in own})
    guards.check_one_width(own[0], found)
    return found[0], axis


def units_for(shape: tuple[int, ...], sharing: str, axis: int = 1) -> tuple[int, ...]:
    """The `units` of an activation for a batch of this shape."""
    guards.check_sharing(shape, sharing, axis)
    return {"filter": shape[axis:][:1], "unit": shape[axis:], "layer": ()}[sharing] or (1,)


def replace_modules(model: Module, swaps: Mapping[int, Module]) -> Module:
    """Put `swaps[id(old)]` wherever the model holds `old`: in attributes, lists, tuples or dicts."""

    def swapped(value: Any) -> Any:
        if isinstance(value, (list, dict)):
            for key in list(value) if isinstance(value, dict) else range(len(value)):
                value[key] = swapped(value[key])
        elif isinstance(value, tuple):
            items = [swapped(item) for item in value]
            if any(new is not old for new, old in zip(items, value, strict=True)):
                return getattr(value, "_make", tuple)(items)  # a named tuple stays one
        return swaps.get(id(value), value)

    former = model.parameters()
    for module in model.modules():
        swapped(vars(module))
    guards.note_newcomers(former, model.parameters())
    return swaps.get(id(model), model)

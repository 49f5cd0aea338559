"""The hand-over between the two stages: fixed activations make way for learned ones."""

import copy
import math
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from minigrad import backend
from minigrad.backend import Array
from minigrad.core.engine import grad
from minigrad.core.modes import enable_grad, no_grad
from minigrad.core.tensor import Tensor
from minigrad.guards.layers import check_is_module
from minigrad.nn.activations import Activation, as_fixed
from minigrad.nn.learned import LearnedActivation
from minigrad.nn.module import Buffer, Module, Parameter
from minigrad.nn.places import find_places
from minigrad.nn.probe import Call, by_function
from minigrad.nn.running import first_parameter, in_mode

HAND_OVERS = ("fit", "tanh", "exact")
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
      as tanh.
    - `shape_step`: a step of a function's weights moves it by at most this share of what the same step of a
      bias would. 0 leaves the weights unscaled, as "tanh" always does.
    - `sharing` is "filter" (per unit in a dense layer), "unit" or "layer".
    - `replace` names the classes to swap. A learned layer is swapped only if its class is named here.
    - `only` and `skip` take names from `named_modules()`, each with all that is inside it. Without `only`,
      an activation that gives the model's output stays as it is, if there are others to swap. If there are
      none, a bounded one such as Sigmoid is refused.
    - `axis` holds the features. It is the last behind a Linear, LayerNorm or Embedding, and otherwise 1.
    """
    check_is_module("swap_activations", model)
    if not 0 <= shape_step < math.inf:
        raise ValueError(f"swap_activations: shape_step must be 0 or more, not {shape_step}")
    if hand_over not in HAND_OVERS:
        raise ValueError(f"swap_activations: hand_over must be one of {HAND_OVERS}, not {hand_over!r}")
    if isinstance(activation, Module) or not callable(activation):
        raise TypeError(
            "swap_activations: `activation` must be a class such as nn.KAF, not a layer or a name"
        )
    like, swaps = first_parameter(model), {}
    for place in find_places(model, inputs, replace, only, skip, sharing, axis):
        old = place.layer
        new = activation(place.units, **options).astype(like.dtype).to(like.device).train(old.training)
        new.axis = place.axis
        if hand_over == "exact":
            new._build_on(old := as_base(place.name, old))
        if hand_over == "tanh":
            new.start_as("tanh")
        else:
            values = by_function([call.values for call in place.calls], new.units, place.axis)
            new.start_as(old, _scales(place.name, values, new.boundary).reshape(new.units))
        if hand_over == "exact":
            _check_exact(new, place.calls[0])
        fitted = hand_over == "fit" and new.base is None
        if shape_step and fitted:
            new._learn_a_change("fitted_weights")
        if shape_step and (fitted or hand_over == "exact"):
            new.gain[...] = new.scale * (shape_step / _sensitivity(new))
        swaps[id(place.layer)] = new
    return replace_modules(model, swaps)


def as_base(name: str, old: Module) -> Module:
    """A learned function goes on as a copy whose weights are buffers, so that no optimiser gets them."""
    if not isinstance(old, LearnedActivation):
        return as_fixed(f"swap_activations, at '{name}'", old)
    base = copy.deepcopy(old)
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
    ends = [scales.argmin(), scales.argmax()]  # a fit's weights depend on the scale
    units = ends if layer.base is None else [0]
    rows = layer.effective_weights().numpy().reshape(len(scales), -1)[units]
    grid = np.linspace(-layer.boundary, layer.boundary, 201)
    x = Tensor(backend.like(np.tile(grid, len(rows)), layer.weights))
    weights = Tensor(backend.like(rows.repeat(len(grid), 0), x), requires_grad=True)  # a copy for each x
    (slopes,) = grad(layer.function(x, weights).sum(), weights)
    return abs(slopes).sum(-1).max().item() or 1.0


def _check_exact(new: LearnedActivation, call: Call) -> None:
    with no_grad(), in_mode(new, training=False):
        if not np.allclose(new(call.x).numpy(), call.y.numpy(), atol=1e-5):
            raise ValueError(
                f"swap_activations: {type(new).__name__} cannot start exactly as '{call.name}'. Its function "
                "must be finite on all inputs, and its own `forward` must add nothing to the base"
            )


def _scales(name: str, values: Array, boundary: float) -> Array:
    """For each function, the scale that stretches or shrinks its inputs to fill ±boundary."""
    if not values.size or not np.isfinite(values).all():
        raise ValueError(f"swap_activations: the inputs of '{name}' are empty, NaN or infinite")
    reach = np.quantile(abs(values), _IN_RANGE, axis=1)
    # A unit that is quiet on this batch may not stay so: it gets a share of the layer's usual range.
    reach = np.maximum(reach, np.median(reach) / 4)
    return boundary / np.where(reach > 0, reach, boundary)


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

    known = set(model.parameters())
    known -= {new for parameter in known for new in parameter._newcomers}  # those of an earlier swap stay new
    for module in model.modules():
        swapped(vars(module))
    newcomers = [parameter for parameter in model.parameters() if parameter not in known]
    for parameter in model.parameters():  # an optimiser from before the swap finds these, and says so
        parameter._newcomers = newcomers
    return swaps.get(id(model), model)

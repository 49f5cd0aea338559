"""Sampled activation functions and histograms of their inputs: all that a picture of them needs."""

import copy
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from minigrad import nn
from minigrad.backend import Array
from minigrad.guards.arguments import UsageError
from minigrad.nn.learned import is_learned
from minigrad.nn.probe import by_function
from minigrad.nn.running import infer
from minigrad.nn.sampling import sample
from minigrad.storage import upgrades
from minigrad.storage.tensor_files import grouped
from minigrad.train.history import History

_POINTS, _BINS = 161, 40


@dataclass(frozen=True, eq=False)
class LayerShapes:
    """Some of one layer's functions, each on its own range of inputs. F counts them."""

    title: str
    count: Array  # (): how many functions the layer has
    functions: Array  # (F,): which of them these are
    xs: Array  # (F, points)
    start: Array  # (F, points): NaN where loaded weights came without their start
    learned: Array  # (F, points)
    histogram: Array  # (F, bins): the share of the inputs in even bins over xs; the rest lie outside
    epochs: Array  # (E,): counted on through the stages
    curves: Array  # (E, F, points): the functions at the end of those epochs


def capture(model: nn.Module, inputs: Any, most: int = 16) -> list[LayerShapes]:
    """The shapes of a model's learned activations or, if it has none, of its fixed ones."""
    kinds = nn.LearnedActivation, nn.Activation
    seen = nn.layer_inputs(model, inputs, kinds)
    layers = {name: m for name, m in model.named_modules() if seen.get(name) and isinstance(m, kinds)}
    shown = [name for name in layers if is_learned(layers[name])] or layers
    return [_capture_layer(name, layers[name], seen[name], most) for name in shown]


def evenly_spaced(count: int, most: int) -> Array:
    """Up to `most` of the positions 0 … count - 1, from the first to the last."""
    return np.linspace(0, count - 1, min(most, count)).round().astype(np.int64)


def reach_of(layer: nn.LearnedActivation, which: Array) -> Array:
    """How far from 0 to draw each of these functions: a little into its tails."""
    return 4 / 3 * layer.boundary / layer.scale.numpy().ravel()[which]


def _capture_layer(name: str, layer: nn.Module, calls: list[Array], most: int) -> LayerShapes:
    title = f"Layer {name}: " * bool(name) + type(layer).__name__
    if isinstance(layer, nn.LearnedActivation):
        values = by_function(calls, layer.units, layer.axis)
        count, which = len(values), evenly_spaced(len(values), most)
        values, reach = values[which], reach_of(layer, which)
        xs = np.outer(reach, np.linspace(-1, 1, _POINTS)).astype(np.float32)
        start, learned = sample(layer, xs, which, start=True), sample(layer, xs, which)
        has_filters = layer.axis > 0 and calls[0].ndim > layer.axis + len(layer.units)
        title += "" if layer.base is None else f" added to {type(layer.base).__name__}"
        title += (
            f", learned for {'the layer' if count == 1 else 'each filter' if has_filters else 'each unit'}"
        )
    else:
        values = by_function(calls, (1,))
        finite = np.nan_to_num(abs(values), posinf=0)  # a run that is blowing up still gets its checkpoint
        reach = np.quantile(finite, 0.999, axis=1).clip(1, 1e30)
        points = (reach * np.linspace(-1, 1, _POINTS)).astype(np.float32)
        starts, curves = _distinct_functions(layer, points, calls[0].shape[1:])
        count, which = len(curves), evenly_spaced(len(curves), most)
        start, learned = starts[which], curves[which]
        xs, values, reach = (
            np.broadcast_to(a, (len(which), *a.shape[1:])) for a in (points[None], values, reach)
        )
        title += ", learned" if is_learned(layer) else ", fixed"
    counts = [np.histogram(row, _BINS, (-edge, edge))[0] for row, edge in zip(values, reach, strict=True)]
    histogram = (np.array(counts) / values.shape[1]).astype(np.float32)
    no_epochs = np.zeros(0, np.int64), np.zeros((0, *xs.shape), np.float32)
    return LayerShapes(title, np.array(count), which, xs.copy(), start, learned, histogram, *no_epochs)


def _distinct_functions(layer: Any, points: Array, shape: tuple[int, ...]) -> tuple[Array, Array]:
    """An `Activation`'s functions at the start and now. With parameters, each element may have its own."""
    if not is_learned(layer):
        return (infer(layer, points[None]).numpy(),) * 2
    x = np.multiply.outer(points, np.ones(shape, np.float32))
    now = infer(layer, x).numpy().reshape(len(points), -1).T
    first = np.sort(np.unique(now, axis=0, return_index=True)[1])
    if layer._starting_shape is None:
        return np.full_like(now[first], np.nan), now[first]
    then = copy.deepcopy(layer)
    for parameter, values in zip(then.parameters(), layer._starting_shape, strict=True):
        parameter.detach()[...] = values
    return infer(then, x).numpy().reshape(len(points), -1).T[first], now[first]


def with_history(
    now: Sequence[LayerShapes], former: Sequence[LayerShapes], epoch: int | None
) -> list[LayerShapes]:
    """`now`, carrying on the per-epoch curves of `former`. They are added as those of `epoch`, if given."""
    if epoch is not None:
        now = [replace(layer, epochs=np.array([epoch]), curves=layer.learned[None]) for layer in now]
    return joined(former, now)


def joined(former: Sequence[LayerShapes], later: Sequence[LayerShapes]) -> list[LayerShapes]:
    """`later`, with the per-epoch curves of `former` in front, for the layers that have stayed the same."""
    result = []
    for layer in later:
        for past in former:
            unbroken = not len(layer.epochs) or layer.epochs[0] <= past.epochs.max(initial=0) + 1
            if past.title == layer.title and np.array_equal(past.xs, layer.xs) and unbroken:
                new = ~np.isin(layer.epochs, past.epochs)
                epochs = np.concatenate([past.epochs, layer.epochs[new]])
                layer = replace(layer, epochs=epochs, curves=np.concatenate([past.curves, layer.curves[new]]))
        result.append(layer)
    return result


class ShapeLog:
    """Pass one to `fit` as `on_epoch`, to keep the shapes after every epoch for `viz.animate`."""

    def __init__(self, model: nn.Module, inputs: Any) -> None:
        self.model, self.inputs = model, inputs
        self.layers: list[LayerShapes] = []
        self._epoch = 0

    def __call__(self, history: History) -> None:
        self._epoch += bool(history.epochs)  # a stage's start is the end of the one before
        self.layers = with_history(capture(self.model, self.inputs), self.layers, self._epoch)


def to_tensors(layers: Sequence[LayerShapes]) -> dict[str, Array]:
    return {
        f"{position}/{name}": np.frombuffer(value.encode(), np.uint8) if name == "title" else value
        for position, layer in enumerate(layers)
        for name, value in vars(layer).items()
    }


def from_tensors(tensors: Mapping[str, Array], source: Any) -> list[LayerShapes]:
    groups = grouped(tensors)
    try:
        layers = [{f.name: groups[str(i)][f.name] for f in fields(LayerShapes)} for i in range(len(groups))]
        layers = upgrades.shapes(layers)
        return [LayerShapes(**{**layer, "title": layer["title"].tobytes().decode()}) for layer in layers]
    except (KeyError, UnicodeDecodeError) as error:
        raise UsageError(f"{source}: does not hold a run's activation shapes; it lacks {error}") from error

"""The one mapping from minigrad's layers to PyTorch's."""

import inspect
from collections.abc import Callable
from typing import Any

import torch

from minigrad import nn
from minigrad.export import activations, columns
from minigrad.guards.arguments import UsageError
from minigrad.nn.activations import FIXED, Elementwise
from minigrad.nn.module import overridden
from minigrad.train.recipes import committee, parts


class Mirrored(torch.nn.Sequential):
    """After `eval()`, its logits are the mean of those for the image and for its mirror image."""

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        if self.training:
            return super().forward(x)
        both, count = super().forward(torch.cat([x, x.flip(-1)])), x.shape[0]
        return (both[:count] + both[count:]) / 2


def _namesake(layer: Any) -> torch.nn.Module:
    """PyTorch's layer of the same name. It takes the arguments that ours keeps. `_layer` sets the bias."""
    kind = next(kind for kind in type(layer).__mro__ if kind in _LAYERS)
    kept = [name for name in inspect.signature(kind).parameters if name != "bias" and hasattr(layer, name)]
    return getattr(torch.nn, kind.__name__)(**{name: getattr(layer, name) for name in kept})


_LAYERS: dict[type, Callable[[Any], torch.nn.Module]] = {
    **dict.fromkeys(
        [nn.Linear, nn.Conv1d, nn.Conv2d, nn.Embedding, nn.Flatten, nn.Identity, nn.Dropout], _namesake
    ),
    **dict.fromkeys([nn.MaxPool2d, nn.AvgPool2d, nn.AdaptiveAvgPool2d], _namesake),
    **dict.fromkeys([nn.BatchNorm1d, nn.BatchNorm2d, nn.LayerNorm], _namesake),
    **{kind: _namesake for kind in FIXED.values() if hasattr(torch.nn, kind.__name__)},
    nn.Sequential: lambda layer: torch.nn.Sequential(),
    parts.Mirrored: lambda layer: Mirrored(),
    nn.Softplus: lambda layer: torch.nn.Softplus(threshold=40),  # from there on it is x, even in float64
    nn.Softmax: lambda layer: torch.nn.Softmax(layer.axis),
    nn.ColumnCurves: columns.ColumnCurves,
    nn.columns.RankCurves: columns.RankCurves,
    committee.Committee: columns.Committee,
    committee.OwnCurves: columns.OwnCurves,
    committee.Linears: columns.Linears,
}


def converted(module: nn.Module) -> torch.nn.Module:
    with torch.random.fork_rng(devices=[]):  # new layers draw weights; the user's random numbers stay
        result = _layer(module, "", {})
    if lost := module.state_dict().keys() - result.state_dict().keys():
        raise UsageError(f"to_torch: no built-in layer has a place for {', '.join(sorted(lost))}")
    return result


def _layer(layer: Any, name: str, done: dict[int, Any]) -> torch.nn.Module:
    """`done` has the layers and tensors so far, by id, so that what is shared stays shared."""
    if id(layer) in done:
        return done[id(layer)]
    new = done[id(layer)] = _translated(f"to_torch, at '{name}'" if name else "to_torch", layer)
    ours = dict(layer._walk())
    for key, _ in [*new.train(layer.training).named_parameters(), *new.named_buffers()]:
        path, _, last = key.rpartition(".")
        setattr(new.get_submodule(path), last, _tensor(ours.get(key), done))
    prefix = f"{name}." if name else ""
    if isinstance(layer, nn.Sequential):
        for key in filter(str.isdigit, vars(layer)):
            new.add_module(key, _layer(getattr(layer, key), prefix + key, done))
    if isinstance(layer, (nn.columns.RankCurves, committee.OwnCurves)) and layer.shapes:
        new.shapes = _layer(layer.shapes, f"{prefix}shapes", done)
    return new


def _translated(caller: str, layer: Any) -> Any:
    """A subclass counts as its built-in class, unless it overrides what decides. An activation is traced."""
    name, kind = type(layer).__name__, next((kind for kind in type(layer).__mro__ if kind in _LAYERS), None)
    if kind and not overridden(layer, kind, ["forward", "__call__", "train"]):
        return _LAYERS[kind](layer)
    if isinstance(layer, Elementwise):
        return activations.Traced(caller, layer)
    raise UsageError(
        f"{caller}: cannot translate {name}; it takes activations, and built-in layers as they are"
    )


def _tensor(value: Any, done: dict[int, Any]) -> torch.Tensor | None:
    if value is None:  # as for bias=False
        return None
    if id(value) not in done:
        copy = torch.from_numpy(value.numpy())
        learned = isinstance(value, nn.Parameter)
        done[id(value)] = torch.nn.Parameter(copy, value.requires_grad) if learned else copy
    return done[id(value)]

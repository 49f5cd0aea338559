"""The one mapping from minigrad's layers to PyTorch's."""

import inspect
from collections.abc import Callable
from typing import Any

import torch

from minigrad import nn
from minigrad.export import activations
from minigrad.guards.arguments import UsageError
from minigrad.nn.activations import FIXED
from minigrad.nn.module import built_in_class
from minigrad.nn.named import LEARNED
from minigrad.train.recipes import parts


class Abs(torch.nn.Module):
    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return x.abs()


class Sine(torch.nn.Module):
    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return x.sin()


class Mirrored(torch.nn.Sequential):
    """After `eval()`, its logits are the mean of those for the image and for its mirror image."""

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        if self.training:
            return super().forward(x)
        both, count = super().forward(torch.cat([x, x.flip(-1)])), x.shape[0]
        return (both[:count] + both[count:]) / 2


def _namesake(layer: Any) -> torch.nn.Module:
    """PyTorch's layer of the same name. It takes the arguments that ours keeps. `_layer` sets the bias."""
    kind = built_in_class("to_torch", layer, _LAYERS)
    kept = [name for name in inspect.signature(kind).parameters if name != "bias" and hasattr(layer, name)]
    return getattr(torch.nn, kind.__name__)(**{name: getattr(layer, name) for name in kept})


_LAYERS: dict[type, Callable[[Any], torch.nn.Module]] = {
    **dict.fromkeys([nn.Linear, nn.Conv2d, nn.Embedding, nn.Flatten, nn.Identity, nn.Dropout], _namesake),
    **dict.fromkeys([nn.MaxPool2d, nn.AvgPool2d, nn.AdaptiveAvgPool2d], _namesake),
    **dict.fromkeys([nn.BatchNorm1d, nn.BatchNorm2d, nn.LayerNorm, *FIXED.values()], _namesake),
    nn.Sequential: lambda layer: torch.nn.Sequential(),
    parts.Mirrored: lambda layer: Mirrored(),
    nn.Softplus: lambda layer: torch.nn.Softplus(threshold=40),  # from there on it is x, even in float64
    nn.Softmax: lambda layer: torch.nn.Softmax(layer.axis),
    nn.Sine: lambda layer: Sine(),
    nn.Abs: lambda layer: Abs(),
    nn.ColumnCurves: activations.ColumnCurves,
    nn.columns.RankCurves: activations.RankCurves,
    **{kind: getattr(activations, kind.__name__) for kind in (*LEARNED.values(), nn.columns.Polyline)},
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
    kind = built_in_class(f"to_torch, at '{name}'" if name else "to_torch", layer, _LAYERS)
    new = done[id(layer)] = _LAYERS[kind](layer).train(layer.training)
    for key, _ in [*new.named_parameters(), *new.named_buffers()]:
        setattr(new, key, _tensor(getattr(layer, key), done))
    prefix = f"{name}." if name else ""
    if isinstance(layer, nn.Sequential):
        for key in filter(str.isdigit, vars(layer)):
            new.add_module(key, _layer(getattr(layer, key), prefix + key, done))
    if isinstance(layer, nn.columns.RankCurves) and layer.shapes:
        new.shapes = _layer(layer.shapes, f"{prefix}shapes", done)
    if isinstance(layer, nn.LearnedActivation) and layer.base is not None:
        new.base = _layer(layer.base, f"{prefix}base", {}).train(layer.training)
    return new


def _tensor(value: Any, done: dict[int, Any]) -> torch.Tensor | None:
    if value is None:  # as for bias=False
        return None
    if id(value) not in done:
        copy = torch.from_numpy(value.numpy())
        learned = isinstance(value, nn.Parameter)
        done[id(value)] = torch.nn.Parameter(copy, value.requires_grad) if learned else copy
    return done[id(value)]

"""Layers in a row."""

from collections.abc import Iterator
from typing import Any, Self

from minigrad.core.tensor import Tensor
from minigrad.nn.activations import ReLU
from minigrad.nn.basis import BasisActivation
from minigrad.nn.layers import MaxPool2d
from minigrad.nn.module import Module
from minigrad.ops.pool import activate_and_pool


class Sequential(Module):
    """Calls its layers in turn. They are named "0", "1", … as in PyTorch."""

    def __init__(self, *layers: Module) -> None:
        for layer in layers:
            self.append(layer)

    def append(self, layer: Module) -> Self:
        if not isinstance(layer, Module):
            raise TypeError(f"Sequential: takes modules, as in Sequential(*layers, nn.ReLU()), not {layer!r}")
        setattr(self, str(len(self)), layer)
        return self

    def __iter__(self) -> Iterator[Module]:
        return iter([layer for name, layer in vars(self).items() if name.isdigit()])

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __getitem__(self, index: int | slice) -> Any:
        return Sequential(*list(self)[index]) if isinstance(index, slice) else list(self)[index]

    def __setitem__(self, index: int, layer: Module) -> None:
        setattr(self, str(range(len(self))[index]), layer)

    def forward(self, x: Any) -> Any:
        waiting = list(self)[::-1]
        while waiting:
            layer = waiting.pop()
            y = _with_pool(layer, waiting[-1], x) if waiting else None
            if y is None:
                x = layer(x)
            else:
                x = y
                waiting.pop()
        return x


def _with_pool(layer: Module, pool: Module, x: Any) -> Tensor | None:
    """An activation and the max-pooling behind it in one cheaper step, where that gives the same."""
    if type(pool) is not MaxPool2d or not isinstance(x, Tensor) or layer._watcher or pool._watcher:
        return None
    if type(layer) is ReLU:
        return layer(pool(x))  # ReLU keeps the order of values, so it can wait until there are fewer
    if (
        isinstance(layer, BasisActivation)
        and len(layer.units) == 1
        and type(layer).forward is BasisActivation.forward
    ):
        return activate_and_pool(
            layer._activate, x, pool.kernel_size, pool.stride, pool.padding, pool.ceil_mode
        )
    return None

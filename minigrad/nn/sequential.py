"""Layers in a row."""

from collections.abc import Iterator
from typing import Any, Self

from minigrad.core.forms import fast_or_plain
from minigrad.nn.module import Module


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
        # A fast form may merge neighbours, such as an activation and its pool, into one step.
        for layer in fast_or_plain("Sequential", lambda x, layers: layers, x, list(self)):
            x = layer(x)
        return x

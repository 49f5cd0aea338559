"""Layers in a row."""

from collections.abc import Iterable, Iterator
from typing import Any, Self

from minigrad.core.forms import fast_or_plain
from minigrad.guards.layers import check_in_a_row, check_place
from minigrad.nn.module import Module


class Sequential(Module):
    """Calls its layers in turn. They are named "0", "1", … as in PyTorch."""

    def __init__(self, *layers: Module) -> None:
        self._hold(layers)

    def _hold(self, layers: Iterable[Module]) -> Self:
        """Let these be the layers, and number them anew."""
        named = {str(position): layer for position, layer in enumerate(layers)}
        check_in_a_row(*named.values())
        for name in [name for name in vars(self) if name.isdigit()]:
            delattr(self, name)
        vars(self).update(named)
        return self

    def __setattr__(self, name: str, value: Any) -> None:
        check_place(name, value, only_numbered_run=type(self).forward is Sequential.forward)
        super().__setattr__(name, value)

    def append(self, layer: Module) -> Self:
        return self._hold([*self, layer])

    def extend(self, layers: Iterable[Module]) -> Self:
        return self._hold([*self, *layers])

    __iadd__ = extend

    def insert(self, index: int, layer: Module) -> Self:
        layers = list(self)
        return self._hold([*layers[:index], layer, *layers[index:]])

    def pop(self, index: int = -1) -> Module:
        layer = self[index]
        del self[index]
        return layer

    def __iter__(self) -> Iterator[Module]:
        return iter([layer for name, layer in vars(self).items() if name.isdigit()])

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __getitem__(self, index: int | slice) -> Any:
        return Sequential(*list(self)[index]) if isinstance(index, slice) else list(self)[index]

    def __setitem__(self, index: Any, new: Any) -> None:
        layers = list(self)
        layers[index] = new
        self._hold(layers)

    def __delitem__(self, index: int | slice) -> None:
        layers = list(self)
        del layers[index]
        self._hold(layers)

    def forward(self, x: Any) -> Any:
        # A fast form may merge neighbours, such as an activation and its pool, into one step.
        for layer in fast_or_plain("Sequential", lambda x, layers: layers, x, list(iter(self))):
            x = layer(x)
        return x

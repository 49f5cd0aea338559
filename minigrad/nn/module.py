"""Module: a function with parameters, which it finds by walking its own attributes."""

from __future__ import annotations

import inspect
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextvars import ContextVar
from typing import Any, Self

import numpy as np

from minigrad import backend
from minigrad.core.engine import note_edit
from minigrad.core.modes import Switch, modes
from minigrad.core.tensor import Tensor, as_tensor, record, tensor
from minigrad.guards import habits
from minigrad.guards import layers as guards
from minigrad.nn.state import Settings, StateDict, conflicts, differences

_COMPUTING = ("forward", "function", "basis", "fixed_part")  # the methods that say what a layer computes
_switching: ContextVar[tuple[Module, ...]] = ContextVar("switching", default=())  # whose `train` is running


class Parameter(Tensor):
    """A tensor that a module learns. It starts as a copy of `data`."""

    unit_axes = 1  # the leading axes that tell units apart; max-norm measures along the others
    _newcomers: Sequence[Parameter] = ()  # what a swap added to its model, until an optimiser knows

    def __init__(self, data: Any, requires_grad: bool = True) -> None:
        super().__init__(tensor(data).data, requires_grad)


class Buffer(Tensor):
    """A tensor that is saved and moved with its module, but not learned."""

    _is_buffer = True

    def __init__(self, data: Any) -> None:
        super().__init__(tensor(data).data)


def _as_buffer(value: Any) -> Tensor:
    """A buffer with a copy of this value. It keeps the value's graph, as a recurrent state needs."""
    value = as_tensor(value)
    buffer = record(value.data.copy(), [value], [lambda grad, y: grad], "copy")
    buffer.__class__ = Buffer
    return buffer


@habits.refusing(habits.MODULE_METHODS, "a module")
class Module:
    """Subclass it, keep layers and parameters in attributes, and write `forward`.

    They are found inside lists, tuples and dicts too.
    """

    training = True
    _watcher: Callable[..., Any] | None = None  # runs `forward` for whoever looks inside; see `probe.py`
    _built_for: tuple[str, ...] = ()  # the settings that the weights were made for, which cannot change
    _printed = ""  # how it prints its settings, with their names in braces
    _usual: Sequence[tuple[str, Any]] = ()  # more settings, which it prints if they differ from these

    def __init_subclass__(cls, **options: Any) -> None:
        """`+=` follows one rule in the methods of a user's class, also where they are called directly."""
        super().__init_subclass__(**options)
        for name in () if cls.__module__.startswith("minigrad.") else _COMPUTING:
            if inspect.isfunction(method := vars(cls).get(name)):
                setattr(cls, name, Switch(in_forward=True)(method))

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        raise NotImplementedError(f"{type(self).__name__} needs a forward method")

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        former, modes.in_forward = modes.in_forward, True
        try:
            return (self._watcher or self.forward)(*args, **kwargs)
        finally:
            modes.in_forward = former

    def __setattr__(self, name: str, value: Any) -> None:
        is_plain = value is not None and not isinstance(value, (Module, Parameter, Buffer))
        guards.check_assignment(self, name, value, is_plain)
        if is_plain and isinstance(vars(self).get(name), Buffer):
            value = _as_buffer(value)
        super().__setattr__(name, value)

    # Finding what a module holds

    def _members(self) -> Iterator[tuple[str, Any]]:
        """This module's own layers, parameters and buffers."""
        stack = list(vars(self).items())[::-1]
        while stack:
            name, value = stack.pop()
            if isinstance(value, (Module, Parameter, Buffer)):
                yield name, value
            elif isinstance(value, (list, tuple, dict)):
                items = value.items() if isinstance(value, dict) else enumerate(value)
                stack += [(f"{name}.{key}", item) for key, item in items][::-1]

    def _walk(self, prefix: str = "", above: tuple[Module, ...] = ()) -> Iterator[tuple[str, Any]]:
        """Everything below, by its dotted name. What is held twice comes twice."""
        for name, value in self._members():
            if not any(value is module for module in (*above, self)):  # a child may point back up
                yield prefix + name, value
                if isinstance(value, Module):
                    yield from value._walk(f"{prefix}{name}.", (*above, self))

    def _each_once(self, kind: Any) -> list[tuple[str, Any]]:
        found: dict[int, tuple[str, Any]] = {}
        for name, value in self._walk():
            if isinstance(value, kind):
                found.setdefault(id(value), (name, value))
        return list(found.values())

    def named_parameters(self) -> list[tuple[str, Parameter]]:
        return self._each_once(Parameter)

    def parameters(self) -> list[Parameter]:
        return [parameter for _, parameter in self._each_once(Parameter)]

    def named_modules(self) -> list[tuple[str, Module]]:
        return [("", self), *self._each_once(Module)]

    def modules(self) -> list[Module]:
        return [module for _, module in self.named_modules()]

    # Acting on all of it

    def train(self, mode: bool = True) -> Self:
        """Each layer's own `train` is called, so a subclass may keep a mode."""
        self.training, above = mode, _switching.get()
        token = _switching.set((*above, self))
        try:
            for _, value in self._members():
                if isinstance(value, Module) and not any(value is module for module in (*above, self)):
                    value.train(mode)
        finally:
            _switching.reset(token)
        return self

    def eval(self) -> Self:
        return self.train(False)

    def zero_grad(self) -> None:
        for parameter in self.parameters():
            parameter.grad = None

    def to(self, device: str) -> Self:
        """Move all parameters and buffers to "cpu" or "cuda", in place."""
        backend.module_for(device)
        return self._convert(None, device)

    def astype(self, dtype: Any) -> Self:
        """Convert all floats in parameters and buffers, in place."""
        return self._convert(np.dtype(dtype), None)

    def _convert(self, dtype: Any, device: str | None) -> Self:
        for _, x in self._each_once(Tensor):
            array = x.data if dtype is None or x.dtype.kind != "f" else x.data.astype(dtype, copy=False)
            if (array := backend.to_device(array, device or x.device)) is not x.data:
                x.data = array
            if x.grad is not None:
                x.grad = tensor(x.grad, dtype=x.dtype, device=x.device)
        return self

    # Saving and loading

    def state_dict(self) -> dict[str, Tensor]:
        """A copy of every parameter and buffer, under the name that PyTorch would give it."""
        return _described(self, {name: tensor(x) for name, x in self._walk() if isinstance(x, Tensor)})

    def load_state_dict(self, state: Mapping[str, Any], strict: bool = True) -> None:
        """Copy values in, from tensors or arrays. If anything does not match, nothing is changed.

        Without `strict`, names may be missing on either side, and other settings are only a warning.
        """
        about = state if isinstance(state, StateDict) else StateDict()
        own, state = {name: value for name, value in self._walk() if isinstance(value, Tensor)}, dict(state)
        layers = {"": self} | {name: value for name, value in self._walk() if isinstance(value, Module)}
        for name, module in layers.items():  # a shared layer is in `state` under each of its names
            module._rename_keys(state, f"{name}." if name else "")
        given = {name: tensor(state[name]) for name in own if name in state}
        problems = [
            f"{name} has shape {value.shape} but the model needs {own[name].shape}"
            for name, value in given.items()
            if value.shape != own[name].shape
        ]
        problems = problems or conflicts(own, given)
        settings = {name: layer._saved_settings() for name, layer in layers.items() if name in about.settings}
        other = differences(about.settings, {name: found for name, found in settings.items() if found})
        if strict:
            problems = other + problems + [f"{name} is missing" for name in own if name not in state]
            problems += [f"{name} is not in the model" for name in state if name not in own]
        if problems:
            more = f"; and {len(problems) - 8} more" if len(problems) > 8 else ""
            raise ValueError(f"load_state_dict: {'; '.join(problems[:8])}{more}")
        if other:
            warnings.warn(f"load_state_dict: {'; '.join(other)}", stacklevel=2)
        for name, value in given.items():
            own[name].data[...] = value.to(own[name].device).data
            note_edit(own[name].data)
        loaded = {own[name] for name in given}
        for name, module in self.named_modules():
            module._after_loading(about, name, loaded)

    def _saved_settings(self) -> Settings | None:
        """What decides this layer's function, beside its tensors. None if we cannot know."""
        return None

    def _rename_keys(self, state: dict[str, Any], prefix: str) -> None:
        """Rename this layer's entries in `state`, where PyTorch names them otherwise."""

    def _describe(self, state: StateDict, name: str) -> None:
        """Note in `state` what should travel with this layer's tensors."""

    def _after_loading(self, state: StateDict, name: str, loaded: set[Tensor]) -> None:
        """Take back what `_describe` noted."""

    # Printing

    def extra_repr(self) -> str:
        """The settings to print between the brackets."""
        unusual = [name for name, usual in self._usual if getattr(self, name) != usual]
        return self._printed.format_map(vars(self)) + "".join(f", {n}={getattr(self, n)}" for n in unusual)

    def __repr__(self) -> str:
        rows = [(f"{type(self).__name__}({self.extra_repr()})", self)]
        shown = [("", 0)]  # the modules above the current one, with their depths
        for name, module in self._walk():
            if isinstance(module, Module):
                while not name.startswith(shown[-1][0]):
                    shown.pop()
                prefix, depth = shown[-1]
                label = f"({name[len(prefix) :]}) {type(module).__name__}({module.extra_repr()})"
                rows.append(("  " * (depth + 1) + label, module))
                shown.append((f"{name}.", depth + 1))
        width = max(len(text) for text, _ in rows)
        counts = [sum(p.size for p in module.parameters()) for _, module in rows]
        return "\n".join(
            f"{text:{width}}  {count:{len(f'{counts[0]:,}')},} parameters" if count else text
            for (text, _), count in zip(rows, counts, strict=True)
        )


def overridden(layer: Any, kind: type, methods: Iterable[str] = _COMPUTING) -> str | None:
    """The first of these methods of `kind` that a subclass, or the layer itself, has replaced."""
    for name in methods:
        if getattr(getattr(layer, name, None), "__func__", None) is not getattr(kind, name, None):
            return name
    return None


def layer_settings(model: Module) -> dict[str, Settings]:
    found = {name: layer._saved_settings() for name, layer in model.named_modules()}
    return {name: settings for name, settings in found.items() if settings is not None}


def load_own(model: Module, state: Mapping[str, Any], strict: bool = True) -> None:
    """Load values that come from this very model, so that all else it knows about them still holds."""
    model.load_state_dict(_described(model, state), strict)


def _described(model: Module, tensors: Mapping[str, Any]) -> StateDict:
    state = StateDict(tensors)
    for name, layer in model.named_modules():
        layer._describe(state, name)
    return state

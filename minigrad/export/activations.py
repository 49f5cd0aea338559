"""A trace's reader for PyTorch."""

import contextlib
import functools
import itertools
from typing import Any

import torch
from torch import Tensor

from minigrad import nn
from minigrad.core.modes import enable_grad
from minigrad.core.stand_ins import Step
from minigrad.core.trace import Trace
from minigrad.guards.arguments import UsageError
from minigrad.nn.running import in_mode
from minigrad.nn.tracing import layer_trace, tensors_of
from minigrad.ops.learned import _shape_against

_THEIR_NAMES = {"power": "pow", "equal": "eq", "invert": "bitwise_not", "rint": "round", "absolute": "abs"}


class Traced(torch.nn.Module):
    """Any activation. It holds the layer's tensors under their names, and replays its steps on them."""

    @enable_grad
    def __init__(self, caller: str, layer: Any) -> None:
        super().__init__()
        self.name, self.traces = type(layer).__name__, {layer.training: layer_trace(caller, layer)}
        self.units, self.axis = getattr(layer, "units", ()), getattr(layer, "axis", 0)
        self.per_unit, self.shared = map(list, tensors_of(layer))
        for name in {step.name for step in self.traces[layer.training].steps if step.args} - {"astype"}:
            if not hasattr(torch, _THEIR_NAMES.get(name, name)):
                raise UsageError(f"{caller}: {self.name} calls {name}, which PyTorch does not have")
        with in_mode(layer, not layer.training), contextlib.suppress(UsageError):
            self.traces[layer.training] = layer_trace(caller, layer)
        for name, value in layer._walk():
            *path, key = name.split(".")
            holder = functools.reduce(_child, path, self)
            if isinstance(value, nn.Parameter):
                holder.register_parameter(key, torch.nn.Parameter(torch.empty(0)))
            elif isinstance(value, nn.Buffer):
                holder.register_buffer(key, torch.empty(0))

    def forward(self, x: Tensor) -> Tensor:
        if self.training not in self.traces:
            raise UsageError(f"{self.name} cannot be traced in this mode; call train({not self.training})")
        # Without its cache, since an export leaves the size of the batch open.
        shape = _shape_against.__wrapped__(self.name, tuple(x.shape), self.units, self.axis)
        trace, inputs = self.traces[self.training], [x]
        for name in (*self.per_unit, *self.shared):
            values: Any = functools.reduce(getattr, name.split("."), self)
            inputs += (
                values.reshape(*shape if name in self.per_unit else (), -1)
                .movedim(-1, 0)
                .contiguous()
                .unbind()
            )
        if torch.jit.is_tracing() or torch.compiler.is_exporting():
            return _replay(trace, inputs, [trace.value])[0]
        return _Function.apply(trace, *inputs)

    def extra_repr(self) -> str:
        return f"{self.name}, {self.units}, axis={self.axis}" if self.units else self.name


def _child(module: Any, name: str) -> Any:
    if not hasattr(module, name):
        module.add_module(name, torch.nn.Module())
    return getattr(module, name)


def _replay(trace: Trace, inputs: Any, outputs: list[int]) -> list[Tensor]:
    def take(step: Step, *args: Tensor) -> Tensor:
        dtype = torch.bool if step.dtype.kind == "b" else inputs[0].dtype
        if step.name in ("number", "astype"):
            return args[0].to(dtype) if args else inputs[0].new_full((), step.value, dtype=dtype)
        return getattr(torch, _THEIR_NAMES.get(step.name, step.name))(*args)

    return [value.expand_as(inputs[0]) for value in trace.replay(inputs, outputs, take)]


class _Function(torch.autograd.Function):
    """The gradients are replayed too. PyTorch's own would differ at kinks, and know no rule of a user's."""

    generate_vmap_rule = True

    @staticmethod
    def forward(trace: Trace, *inputs: Tensor) -> Tensor:
        return _replay(trace, inputs, [trace.value])[0].clone()

    @staticmethod
    def setup_context(context: Any, inputs: Any, output: Any) -> None:
        context.trace, *tensors = inputs
        context.save_for_backward(*tensors)
        context.save_for_forward(*tensors)

    @staticmethod
    def backward(context: Any, grad: Tensor) -> Any:
        inputs, wanted = context.saved_tensors, context.needs_input_grad[1:]
        parts = iter(
            _replay(context.trace, [*inputs, grad], [*itertools.compress(context.trace.gradients, wanted)])
        )
        return None, *(
            next(parts).sum_to_size(x.shape) if want else None for x, want in zip(inputs, wanted, strict=True)
        )

    @staticmethod
    def jvp(context: Any, _: None, *changes: Tensor) -> Any:
        inputs = context.saved_tensors
        slopes = _replay(context.trace, [*inputs, torch.ones_like(inputs[0])], context.trace.gradients)
        return sum(
            slope * change for slope, change in zip(slopes, changes, strict=True) if change is not None
        )

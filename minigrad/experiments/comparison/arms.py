"""The arms of a comparison: one activation each, in a network whose size is matched to the others'."""

import difflib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeAlias

from minigrad import backend, nn
from minigrad.experiments.comparison.task import MakeActivation, Task
from minigrad.nn.activations import FIXED
from minigrad.nn.named import LEARNED
from minigrad.nn.running import first_parameter

Activations: TypeAlias = str | Sequence[Any] | Mapping[str, Any]

DEFAULT_ARMS = ("relu", "silu", "tanh", "sine", "abs", "prelu", "fourier", "kaf")
_OTHER_NAMES = {"|x|": "abs", "sin": "sine"}
_WIDEST = 100  # times the task's width


@dataclass(frozen=True, eq=False)
class Arm:
    name: str
    activation: MakeActivation
    kind: str  # "fixed", "learned", or "control" for a learned one that keeps its starting shape
    built_in: str | None = None  # which of ours it is; None for the user's code
    width: int = 0

    def build(self, task: Task, seed: int = 0, gain: float = 1) -> tuple[nn.Module, list[nn.Parameter]]:
        """The untrained network, and those of its parameters that shape its activations."""
        shapes: list[nn.Parameter] = []
        calls = []

        def activation(units: Any = 1) -> nn.Module:
            calls.append(layer := self.activation(units))
            shapes.extend(layer.parameters())
            return layer

        with backend.seeded(seed):
            model = task.model(activation, self.width)
        if not isinstance(model, nn.Module) or not calls:
            raise ValueError("compare: model(activation, width) must call activation(), and return a Module")
        if self.kind == "control":
            for parameter in shapes:
                parameter.requires_grad = False
        first_parameter(model).data[...] *= gain
        return model, shapes

    def parameters(self, task: Task) -> int:
        """How many numbers training may change."""
        return sum(p.size for p in self.build(task)[0].parameters() if p.requires_grad)

    def frozen(self) -> "Arm":
        return replace(self, name=f"{self.name}-frozen", kind="control")


def arms_from(activations: Activations) -> list[Arm]:
    """From names, classes, or a mapping from your own names to either or to `make(units)`."""
    given = (
        [name for name in activations.split(",") if name.strip()]
        if isinstance(activations, str)
        else activations
    )
    pairs = given.items() if isinstance(given, Mapping) else [(None, each) for each in given]
    arms = [_arm(name, each) for name, each in pairs]
    names = [arm.name for arm in arms] + [arm.frozen().name for arm in arms if arm.kind == "learned"]
    if twice := [name for name in names if names.count(name) > 1]:
        raise ValueError(f"compare: two arms are named {twice[0]!r}")
    if {arm.kind for arm in arms} != {"fixed", "learned"}:
        raise ValueError(
            f"compare: needs a fixed activation ({', '.join(FIXED)}) and a learned one ({', '.join(LEARNED)})"
        )
    return arms


def matched(arms: Sequence[Arm], task: Task) -> tuple[list[Arm], int]:
    """The arms at their widths, and the budget: the largest learned arm's parameters at the task's width."""
    budget = max(replace(arm, width=task.width).parameters(task) for arm in arms if arm.kind == "learned")
    return [sized(arm, task, budget) for arm in arms], budget


def sized(arm: Arm, task: Task, budget: int) -> Arm:
    """A learned arm gets as wide as the budget allows. Any other gets wide enough to reach the budget."""
    for width in range(task.width, _WIDEST * task.width):
        count = replace(arm, width=width).parameters(task)
        if count >= budget:
            return replace(arm, width=width - 1 if arm.kind == "learned" and count > budget else width)
    raise ValueError(
        "compare: model(activation, width) must grow with the width, so that sizes can be matched"
    )


def _arm(name: str | None, given: Any) -> Arm:
    known: dict[str, Any] = {**FIXED, **LEARNED}
    built_in = next((f"nn.{kind.__name__}" for kind in known.values() if kind is given), None)
    if isinstance(given, str):
        key = given.strip().lower()
        built_in = key = _OTHER_NAMES.get(key, key)
        if key not in known:
            close = difflib.get_close_matches(key, known, 1)
            hint = f"did you mean {close[0]}?" if close else f"there are {', '.join(known)}"
            raise ValueError(f"compare: there is no activation {given!r}; {hint}")
        name, given = name or key, partial(known[key], init="relu") if key in LEARNED else known[key]
    name = name or getattr(given, "__name__", type(given).__name__).lower()
    is_fixed = isinstance(given, type) and issubclass(given, nn.Activation)
    make = (lambda units: given()) if is_fixed else given
    if isinstance(given, nn.Module) or not callable(given) or not isinstance(layer := make(1), nn.Module):
        raise ValueError(
            f"compare: {name!r} must be an activation's name or class, or make a new Module from `units`"
        )
    kind = "learned" if any(p.requires_grad for p in layer.parameters()) else "fixed"
    return Arm(name, make, kind, built_in)

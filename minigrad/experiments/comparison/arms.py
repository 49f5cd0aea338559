"""The arms of a comparison: one activation each, in a network whose size is matched to the others'."""

import bisect
import difflib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeAlias

from minigrad import backend, nn
from minigrad.experiments.comparison.task import MakeActivation, Task
from minigrad.guards.arguments import UsageError
from minigrad.nn.activations import FIXED
from minigrad.nn.named import LEARNED
from minigrad.nn.running import first_parameter

Activations: TypeAlias = str | Sequence[Any] | Mapping[str, Any]

DEFAULT_ARMS = ("relu", "silu", "tanh", "sine", "abs", "prelu", "fourier", "kaf")
TABLE_ARMS = (*DEFAULT_ARMS, "columns")
NAMED: dict[str, Any] = {**FIXED, **LEARNED, "columns": nn.ReLU}
_CURVES = 4  # for each column
_OTHER_NAMES = {"|x|": "abs", "sin": "sine"}
_WIDEST = 128  # times the task's width


@dataclass(frozen=True, eq=False)
class Arm:
    name: str
    activation: MakeActivation
    kind: str  # "fixed", "learned", or "control" for a learned one that keeps its starting shape
    built_in: str | None = None  # which of ours it is; None for the user's code
    width: int = 0

    @property
    def curves(self) -> int:
        return _CURVES if self.built_in == "columns" else 0

    def build(self, task: Task, seed: int = 0, gain: float = 1) -> tuple[nn.Module, list[nn.Parameter]]:
        """The untrained network, and those of its parameters that shape its activations."""
        shapes: list[nn.Parameter] = []
        calls = []

        def activation(units: Any = 1) -> nn.Module:
            calls.append(layer := self.activation(units))
            shapes.extend(layer.parameters())
            return layer

        with backend.seeded(seed):
            model = task.network(activation, self.width, self.curves, seed)
        if not isinstance(model, nn.Module) or not calls:
            raise UsageError("compare: model(activation, width) must call activation(), and return a Module")
        if self.kind == "control":
            for parameter in nn.activation_parameters(model) if self.curves else shapes:
                parameter.requires_grad = False
        first_parameter(model).data[...] *= gain
        return model, shapes

    def parameters(self, task: Task) -> int:
        """How many numbers training may change."""
        return sum(p.size for p in self.build(task)[0].parameters() if p.requires_grad)

    def frozen(self) -> "Arm":
        """Our learned functions are added to ReLU and start at 0. So frozen, they are ReLU itself."""
        start = _arm(None, "relu") if self.built_in in LEARNED else self
        return replace(start, name=f"{self.name}-frozen", kind="control")


def arms_from(activations: Activations, judge: Sequence[str] = ()) -> list[Arm]:
    """From names, classes, or a mapping from your own names to either or to `make(units)`.

    A control is among them only if `judge` names it.
    """
    given = names_in(activations) if isinstance(activations, str) else activations
    pairs = given.items() if isinstance(given, Mapping) else [(None, each) for each in given]
    arms = [_arm(name, each) for name, each in pairs]
    controls = [arm.frozen() for arm in arms if arm.kind == "learned"]
    names = [arm.name for arm in (*arms, *controls)]
    if twice := [name for name in names if names.count(name) > 1]:
        raise UsageError(f"compare: two arms are named {twice[0]!r}")
    if judge and (len(judge) != 2 or len(set(judge) & set(names)) != 2):
        raise UsageError(
            f"compare: judge must name two of the arms {', '.join(names)}, not {','.join(judge)!r}. "
            "They must differ, and --activations must list them"
        )
    if not judge and {arm.kind for arm in arms} != {"fixed", "learned"}:
        raise UsageError(
            f"compare: needs a fixed activation ({', '.join(FIXED)}) and a learned one "
            f"({', '.join(LEARNED)}, columns), or --judge with any two arms"
        )
    return arms + [arm for arm in controls if arm.name in judge]


def names_in(text: str) -> list[str]:
    """Names between commas, each in our spelling."""
    names = filter(None, map(str.strip, text.lower().split(",")))
    return [_OTHER_NAMES.get(name, name) for name in names]


def matched(arms: Sequence[Arm], task: Task) -> tuple[list[Arm], int]:
    """The arms at their widths, and the budget: the largest arm's parameters at the task's width."""
    if any(arm.curves for arm in arms) and not task.takes_curves:
        raise UsageError("compare: the arm columns needs our network, and a table with a numeric column")
    budget = max(replace(arm, width=task.width).parameters(task) for arm in arms)
    return [sized(arm, task, budget) for arm in arms], budget


def sized(arm: Arm, task: Task, budget: int) -> Arm:
    """A learned arm gets as wide as the budget allows. Any other gets wide enough to reach the budget."""

    def count(width: int) -> int:
        return replace(arm, width=width).parameters(task)

    enough = task.width
    while count(enough) < budget:
        if (enough := 2 * enough) > _WIDEST * task.width:
            raise UsageError("compare: model(activation, width) must grow with the width, to match the sizes")
    width = bisect.bisect_left(range(enough), budget, max(task.width, enough // 2), key=count)
    return replace(arm, width=width - 1 if arm.kind == "learned" and count(width) > budget else width)


def _arm(name: str | None, given: Any) -> Arm:
    classes = {**FIXED, **{f"nn.{kind.__name__}": kind for kind in LEARNED.values()}}
    built_in = next((key for key, kind in classes.items() if kind is given), None)
    if isinstance(given, str):
        built_in = key = ",".join(names_in(given))
        if key not in NAMED:
            close = difflib.get_close_matches(key, NAMED, 1)
            hint = f"did you mean {close[0]}?" if close else f"there are {', '.join(NAMED)}"
            raise UsageError(f"compare: there is no activation {given!r}; {hint}")
        name, given = name or key, partial(NAMED[key], base="relu") if key in LEARNED else NAMED[key]
    name = name or getattr(given, "__name__", type(given).__name__).lower()
    is_fixed = isinstance(given, type) and issubclass(given, nn.Activation)
    make = (lambda units: given()) if is_fixed else given
    if isinstance(given, nn.Module) or not callable(given) or not isinstance(layer := make(1), nn.Module):
        raise UsageError(
            f"compare: {name!r} must be an activation's name or class, or make a new Module from `units`"
        )
    learns = built_in == "columns" or any(p.requires_grad for p in layer.parameters())
    return Arm(name, make, "learned" if learns else "fixed", built_in)

"""What can go wrong with an optimiser: its parameters and its settings."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from minigrad.guards.arguments import check_counts


def check_listed(name: str, params: Any) -> None:
    if hasattr(params, "requires_grad"):
        raise TypeError(f"{name}: takes a list of parameters, not one tensor")
    if isinstance(params, (set, frozenset)):
        raise TypeError(
            f"{name}: got a set of parameters. A set has no order, so a saved state would "
            "go to other parameters. Pass a list, such as [p for p in model.parameters() if p in chosen]"
        )


def check_group(optimizer: Any, group: Mapping[str, Any], params: list[Any], extra: Sequence[str]) -> None:
    """`extra` names the keys that a group may hold beside the optimiser's settings."""
    name, defaults, known = type(optimizer).__name__, optimizer.defaults, optimizer.parameters()
    if "params" not in group or set(group) - {"params", "name", *defaults, *extra}:
        raise ValueError(f"{name}: a group holds 'params' and any of {sorted(defaults)}, not {sorted(group)}")
    check_listed(name, params if hasattr(group["params"], "requires_grad") else group["params"])
    if not all(hasattr(parameter, "op") and parameter.op is None for parameter in params):
        raise TypeError(f"{name}: can only optimise leaf tensors, such as those of model.parameters()")
    if len({*params, *known}) < len(params) + len(known):
        raise ValueError(f"{name}: a parameter is listed twice, so it would be updated twice")
    settings = {**defaults, **group}
    for key in ("lr", "momentum", "weight_decay", "eps"):
        if not 0 <= settings.get(key, 0) < math.inf:
            raise ValueError(f"{name}: {key} must be 0 or more, not {settings[key]}")
    if not all(0 <= beta < 1 for beta in settings.get("betas", ())):
        raise ValueError(f"{name}: betas must be at least 0 and below 1, not {settings['betas']}")
    if settings.get("nesterov") and not settings["momentum"]:
        raise ValueError(f"{name}: nesterov needs a momentum above 0")
    if settings["max_norm"] is not None and not settings["max_norm"] > 0:
        raise ValueError(f"{name}: max_norm must be above 0, or None, not {settings['max_norm']}")


def check_lbfgs(max_iter: int, history_size: int, line_search_fn: Any) -> None:
    check_counts("LBFGS", max_iter=max_iter, history_size=history_size)
    if line_search_fn not in ("strong_wolfe", None):
        raise ValueError(f"LBFGS: line_search_fn is 'strong_wolfe' or None, not {line_search_fn!r}")


def check_closure(optimizer: Any, closure: Any) -> None:
    if not callable(closure):
        raise TypeError(
            "LBFGS measures the loss several times in a step, so it needs step(closure) in a loop of your own"
        )
    if len(optimizer.param_groups) > 1 or optimizer.param_groups[0]["max_norm"] is not None:
        raise ValueError("LBFGS: moves all parameters as one vector, so it takes one group, and no max_norm")


def forget_newcomers(params: list[Any]) -> None:
    """Whoever chooses parameters after a swap has seen those that it added."""
    for parameter in params:
        if newcomers := getattr(parameter, "_newcomers", None):
            newcomers.clear()


def check_newcomers(optimizer: Any, should_learn: Callable[[Any], bool]) -> None:
    if any(should_learn(new) for p in optimizer.parameters() for new in getattr(p, "_newcomers", ())):
        raise RuntimeError(
            f"{type(optimizer).__name__}: was made before swap_activations or load_weights gave the model "
            "learned activations, so they would not learn. Make a new optimiser, or call "
            'optimizer.add_param_group({"params": nn.activation_parameters(model)})'
        )

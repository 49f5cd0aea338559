"""What can go wrong with a graph: in recording an op, in starting backward, and in a rule."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from minigrad.backend import xp


def check_requires_grad(value: Any, dtype: Any) -> None:
    if value and isinstance(value, (type, np.dtype, str)):  # where NumPy has its dtype
        raise TypeError(f"requires_grad is True or False, not {value!r}: pass a dtype as dtype=")
    if value and dtype.kind != "f":
        raise TypeError(f"only floats have gradients, not {dtype}: write 3.0 for 3, or pass a dtype")


def check_new_data(x: Any, dtype: Any) -> None:
    if dtype.kind not in ("f" if x.requires_grad else "biuf"):
        raise TypeError(f"data: needs {'floats' if x.requires_grad else 'real numbers'}, not {dtype}")


def check_rules(inputs: Sequence[Any], rules: Any) -> None:
    if not callable(rules) and len(rules) != len(inputs):
        raise ValueError(f"record: {len(inputs)} inputs need as many rules, not {len(rules)}")


def check_for_nan(result: Any, inputs: Sequence[Any], op: str | None, what: str) -> None:
    def has_nan(t: Any) -> bool:
        return t.dtype.kind == "f" and bool(xp(t).isnan(t.data).any())

    if has_nan(result):
        cause = "an input held one already" if any(map(has_nan, inputs)) else "none of its inputs did"
        name = str(op).strip("_")
        raise FloatingPointError(f"{name}: its {what} of shape {result.shape} holds a NaN, and {cause}")


def check_targets(targets: Sequence[Any]) -> None:
    for position, x in enumerate(targets):
        if not getattr(x, "_requires_grad", False):
            raise ValueError(f"grad: input {position} must be a tensor made with requires_grad=True")


def check_start(output: Any, given: Any) -> None:
    if not output.requires_grad:
        raise RuntimeError(
            "backward: this tensor has no graph. Make its inputs with requires_grad=True, compute it "
            "outside no_grad(), and pass create_graph=True to differentiate a gradient"
        )
    if given is None and output.data.size != 1:
        raise RuntimeError(
            f"backward: the output has shape {output.shape}; reduce it to a scalar, as with .sum(), "
            "or pass its gradient"
        )
    if given is not None and given.shape != output.shape:
        raise ValueError(f"backward: the gradient has shape {given.shape} but the output {output.shape}")
    if given is not None and given.device != output.device:
        raise ValueError(f"backward: the gradient is on {given.device} but the output on {output.device}")


def check_usable(node: Any, stale: Sequence[Any]) -> None:
    """An op can be differentiated while it has its rules, and the values that they read."""
    if node._rules is None:
        raise RuntimeError(
            f"backward: the graph behind {node.op} was freed by an earlier backward pass. "
            "Pass retain_graph=True to that one, or run the forward pass again"
        )
    if stale:
        raise RuntimeError(
            f"backward: a tensor of shape {stale[0].shape} was changed (modified in place) after "
            f"{node.op} used it. Call backward() before optimizer.step(), or run forward again"
        )


def check_bare_gradient(result: Any, node: Any, recording: bool) -> None:
    """A rule may return a bare array, as long as nobody wants a second derivative."""
    if recording or not hasattr(result, "shape"):
        raise TypeError(
            f"{node.op}: its rule returned {type(result).__name__}. Write it with tensors, "
            "as in `lambda grad, y: grad * 2 * x`; a bare array has no second derivative"
        )


def check_broadcast(have: tuple[int, ...], want: tuple[int, ...], node: Any) -> None:
    extra = len(have) - len(want)
    if extra < 0 or any(w not in (1, h) for h, w in zip(have[extra:], want, strict=True)):
        raise ValueError(f"{node.op}: its rule gave a gradient of shape {have} for an input of {want}")

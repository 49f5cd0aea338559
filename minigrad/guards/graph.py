"""What can go wrong with a graph: in recording an op, in starting backward, and in a rule."""

from collections.abc import Sequence
from typing import Any

from minigrad.backend import xp
from minigrad.core.modes import modes
from minigrad.guards import edits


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


def first_gradient(output: Any, given: Any) -> Any:
    """Where backward starts: at 1 for a scalar, and otherwise at the gradient that the caller gave."""
    if not output.requires_grad:
        raise RuntimeError(
            "backward: this tensor has no graph. Make its inputs with requires_grad=True, compute it "
            "outside no_grad(), and pass create_graph=True to differentiate a gradient"
        )
    shape, dtype = output.shape, output.dtype
    if given is None:
        if output.data.size != 1:
            raise RuntimeError(
                f"backward: the output has shape {shape}; reduce it to a scalar, as with .sum(), "
                "or pass its gradient"
            )
        return output._leaf(xp(output).ones(shape, dtype))
    if not hasattr(given, "_leaf"):
        given = output._leaf(xp(output).asarray(given, dtype=dtype))
    if given.shape != shape:
        raise ValueError(f"backward: the gradient has shape {given.shape} but the output {shape}")
    if given.device != output.device:
        raise ValueError(f"backward: the gradient is on {given.device} but the output on {output.device}")
    return given.astype(dtype)


def check_usable(node: Any) -> None:
    """An op can be differentiated while it has its rules, and the values that they read."""
    if node._rules is None:
        raise RuntimeError(
            f"backward: the graph behind {node.op} was freed by an earlier backward pass. "
            "Pass retain_graph=True to that one, or run the forward pass again"
        )
    if edits.latest > node._tick:
        for used in (node, *node.parents):
            if used._replaced_at > node._tick or edits.edited_since(used.data, node._tick):
                raise RuntimeError(
                    f"backward: a tensor of shape {used.shape} was changed (modified in place) after "
                    f"{node.op} used it. Call backward() before optimizer.step(), or run forward again"
                )


def wrapped(result: Any, node: Any) -> Any:
    """A rule may return a bare array, as long as nobody wants a second derivative."""
    if modes.recording or not hasattr(result, "shape"):
        raise TypeError(
            f"{node.op}: its rule returned {type(result).__name__}. Write it with tensors, "
            "as in `lambda grad, y: grad * 2 * x`; a bare array has no second derivative"
        )
    return node._leaf(result)


def check_broadcast(have: tuple[int, ...], want: tuple[int, ...], node: Any) -> None:
    extra = len(have) - len(want)
    if extra < 0 or any(w not in (1, h) for h, w in zip(have[extra:], want, strict=True)):
        raise ValueError(f"{node.op}: its rule gave a gradient of shape {have} for an input of {want}")


def unshared(found: dict[Any, Any], first: Any) -> dict[Any, Any]:
    """Rules such as addition's pass one array to several inputs. Give each its own memory."""
    taken = {id(edits.owner(first.data))}
    for node, gradient in found.items():
        array = gradient.data
        owner = edits.owner(array)
        shared = id(owner) in taken or owner.size != array.size or 0 in array.strides
        taken.add(id(owner))
        found[node] = node._leaf(array.copy() if shared else array)
    return found

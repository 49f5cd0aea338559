"""Reverse-mode autodiff: record each op as it runs, then apply the chain rule from last to first.

An op is a value and one *rule* per input. A rule takes the gradient of the op's output and the
output itself, and returns the gradient of its input. Rules are written with tensors, so running
them while still recording gives a graph of the gradient, and so derivatives of any order.
"""

import sys
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeAlias

import numpy as np

from minigrad.backend import xp
from minigrad.core import edits
from minigrad.core.modes import modes, switched
from minigrad.core.tensor import Tensor

Rule: TypeAlias = Callable[[Tensor, Tensor], Any]
# A kernel makes all its gradients in one pass: (grad, which inputs need one) -> one per input.
JointRule: TypeAlias = Callable[[Tensor, list[bool]], Sequence[Any]]


def record(
    value: Any, inputs: Sequence[Tensor], rules: Sequence[Rule] | JointRule, name: str | None = None
) -> Tensor:
    """Make the tensor that holds an op's `value`, and remember how to differentiate it.

    >>> def cube(x):
    ...     return record(x.data**3, [x], [lambda grad, y: grad * 3 * x * x])

    A rule may return the broadcast shape: the engine sums it down to its input's. The op is named
    after the calling function, unless `name` is given.
    """
    out = Tensor(value)
    if modes.anomaly:
        _check_for_nan(out, inputs, f"{(name or sys._getframe(1).f_code.co_name).strip('_')}: its value")
    if modes.recording:
        for parent in inputs:
            if parent._requires_grad:
                if not callable(rules) and len(rules) != len(inputs):
                    raise ValueError(f"record: {len(inputs)} inputs need as many rules, not {len(rules)}")
                out._requires_grad = out.data.dtype.kind == "f"
                if out._requires_grad:
                    out._op = name or sys._getframe(1).f_code.co_name
                    out.parents, out._rules, out._tick = tuple(inputs), rules, edits.tick()
                break
    return out


def backward(output: Tensor, seed: Any, retain_graph: bool | None, create_graph: bool) -> None:
    """Add d output / d leaf to the `.grad` of every leaf that requires one."""
    seed = _seed(output, seed)
    found = _propagate(output, seed, None, retain_graph, create_graph)
    with switched("recording", create_graph):
        for node, gradient in found.items():
            node.grad = gradient if node.grad is None else node.grad + gradient


def grad(
    output: Tensor,
    inputs: Tensor | Iterable[Tensor],
    grad_output: Any = None,
    *,
    create_graph: bool = False,
    retain_graph: bool | None = None,
) -> tuple[Tensor, ...]:
    """d output / d input for each input, leaving every `.grad` alone.

    With `create_graph` the results can be differentiated in turn. An input that the output does
    not depend on gets zeros.
    """
    inputs = [inputs] if isinstance(inputs, Tensor) else list(inputs)
    for position, x in enumerate(inputs):
        if not (isinstance(x, Tensor) and x.requires_grad):
            raise ValueError(f"grad: input {position} must be a tensor made with requires_grad=True")
    found = _propagate(output, _seed(output, grad_output), set(inputs), retain_graph, create_graph)
    results = [found[x] if x in found else Tensor(xp(x).zeros_like(x.data)) for x in inputs]
    if create_graph:  # a constant gradient has a derivative too, which is zero
        results = [r if r.requires_grad else Tensor(r.data, requires_grad=True) for r in results]
    return tuple(results)


def _propagate(
    output: Tensor, seed: Tensor, targets: set[Tensor] | None, retain_graph: bool | None, create_graph: bool
) -> dict[Tensor, Tensor]:
    """The chain rule. Returns the gradients of `targets`, or of all leaves if there are none."""
    order, needed = _plan(output, targets)
    keep = create_graph if retain_graph is None else retain_graph
    watch = modes.anomaly
    gradients, found = {output: seed}, {}
    with switched("recording", create_graph), switched("anomaly", False):
        while order:
            node = order.pop()  # every op that used it has run, so its gradient is complete
            gradient = gradients.pop(node)
            if (node._op is None or node._retains_grad) if targets is None else (node in targets):
                found[node] = gradient
            parts = _apply_rules(node, gradient, needed)
            for parent, part in parts:
                part = _fit_to(parent, part, node)
                if watch:
                    _check_for_nan(part, [gradient], f"{node.op}: its gradient")
                gradients[parent] = gradients[parent] + part if parent in gradients else part
            if parts and not keep:
                node.parents, node._rules = (), None
            needed.discard(node)
    return found if create_graph else _unshared(found, seed)


def _plan(output: Tensor, targets: set[Tensor] | None) -> tuple[list[Tensor], set[Tensor]]:
    """The tensors that need a gradient, oldest first. An op is always younger than its inputs."""
    oldest = min((t._tick for t in targets), default=0) if targets else 0
    seen, stack, order = {output}, [output], []
    while stack:
        node = stack.pop()
        order.append(node)
        if node._tick <= oldest:  # a leaf, or too old to depend on any target
            continue
        _check_usable(node)
        for parent in node.parents:
            if parent._requires_grad and parent not in seen:
                seen.add(parent)
                stack.append(parent)
    order.sort(key=lambda node: node._tick)
    if targets is None:
        return order, seen
    needed: set[Tensor] = set()
    for node in order:
        if node in targets or not needed.isdisjoint(node.parents):
            needed.add(node)
    return [node for node in order if node in needed], needed


def _apply_rules(node: Tensor, gradient: Tensor, needed: set[Tensor]) -> list[tuple[Tensor, Any]]:
    """Each parent that needs a gradient, with its part of it from this op."""
    rules, parents = node._rules, node.parents
    if not callable(rules):
        return [(parent, rules[i](gradient, node)) for i, parent in enumerate(parents) if parent in needed]
    wanted = [parent in needed for parent in parents]
    parts = rules(gradient, wanted) if any(wanted) else ()
    return [(parent, parts[i]) for i, parent in enumerate(parents) if wanted[i]]


def _fit_to(parent: Tensor, gradient: Any, node: Tensor) -> Tensor:
    """Give a rule's result its input's shape and dtype. This undoes broadcasting for all ops."""
    if not isinstance(gradient, Tensor):
        if modes.recording or not hasattr(gradient, "shape"):
            raise TypeError(
                f"{node.op}: its rule returned {type(gradient).__name__}. Write it with tensors, "
                "as in `lambda grad, y: grad * 2 * x`; a bare array has no second derivative"
            )
        gradient = Tensor(gradient)
    have, want = gradient.data.shape, parent.data.shape
    if have != want:
        extra = len(have) - len(want)
        if extra < 0 or any(w not in (1, h) for h, w in zip(have[extra:], want, strict=True)):
            raise ValueError(f"{node.op}: its rule gave a gradient of shape {have} for an input of {want}")
        stretched = [extra + axis for axis, size in enumerate(want) if size != have[extra + axis]]
        gradient = gradient.sum((*range(extra), *stretched)).reshape(want)
    return gradient if gradient.data.dtype == parent.data.dtype else gradient.astype(parent.dtype)


def _unshared(found: dict[Tensor, Tensor], seed: Tensor) -> dict[Tensor, Tensor]:
    """Rules such as addition's pass one array to several inputs. Give each its own memory."""
    taken = {id(edits.owner(seed.data))}
    for node, gradient in found.items():
        owner = edits.owner(gradient.data)
        shared = id(owner) in taken or owner.size != gradient.size or 0 in gradient.data.strides
        taken.add(id(owner))
        found[node] = Tensor(gradient.data.copy() if shared else gradient.data)
    return found


def _seed(output: Tensor, seed: Any) -> Tensor:
    if not output.requires_grad:
        raise RuntimeError(
            "backward: this tensor has no graph. Make its inputs with requires_grad=True, compute it "
            "outside no_grad(), and pass create_graph=True to differentiate a gradient"
        )
    if seed is None:
        if output.size != 1:
            raise RuntimeError(
                f"backward: the output has shape {output.shape}; reduce it to a scalar, as with .sum(), "
                "or pass its gradient"
            )
        return Tensor(xp(output).ones_like(output.data))
    if not isinstance(seed, Tensor):
        seed = Tensor(xp(output).asarray(seed, dtype=output.dtype))
    if seed.shape != output.shape:
        raise ValueError(f"backward: the gradient has shape {seed.shape} but the output {output.shape}")
    return seed.astype(output.dtype)


def _check_usable(node: Tensor) -> None:
    if node._rules is None:
        raise RuntimeError(
            f"backward: the graph behind {node.op} was freed by an earlier backward pass. "
            "Pass retain_graph=True to that one, or run the forward pass again"
        )
    if edits.latest > node._tick:
        for used in (node, *node.parents):
            if edits.edited_since(used.data, node._tick):
                raise RuntimeError(
                    f"backward: a tensor of shape {used.shape} was changed (modified in place) after "
                    f"{node.op} used it. Call backward() before optimizer.step(), or run forward again"
                )


def _check_for_nan(result: Tensor, inputs: Sequence[Tensor], what: str) -> None:
    def has_nan(t: Tensor) -> bool:
        return np.issubdtype(t.dtype, np.floating) and bool(xp(t).isnan(t.data).any())

    if has_nan(result):
        cause = "an input held one already" if any(map(has_nan, inputs)) else "none of its inputs did"
        raise FloatingPointError(f"{what} of shape {result.shape} holds a NaN, and {cause}")

"""Reverse-mode autodiff: record each op as it runs, then apply the chain rule from last to first.

An op is a value and one *rule* per input. A rule takes the gradient of the op's output and the
output itself, and returns the gradient of its input. Rules are written with tensors, so running
them while still recording gives a graph of the gradient, and so derivatives of any order.
`record`, in `tensor.py`, notes an op. This file is the walk back.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any, TypeAlias, TypeVar

from minigrad.backend import Array, xp
from minigrad.core import edits
from minigrad.core.modes import Switch, modes

Gradient: TypeAlias = Any  # a tensor: the walk back adds, sums, reshapes and casts it
T = TypeVar("T", bound="Node")


class Node:
    """A tensor's place in the graph, which is all that the engine knows of it. `Tensor` adds the ops."""

    data: Array
    grad: Gradient = None
    parents: tuple[Any, ...] = ()
    _op: str | None = None
    _rules: Any = None
    _tick = 0
    _requires_grad = _retains_grad = False

    @staticmethod
    def _leaf(array: Array, requires_grad: bool = False) -> Gradient:
        """A new tensor around this array."""
        raise NotImplementedError

    @property
    def op(self) -> str | None:
        return self._op and self._op.strip("_")

    @property
    def requires_grad(self) -> bool:
        return self._requires_grad

    @requires_grad.setter
    def requires_grad(self, value: bool) -> None:
        if value and (dtype := self.data.dtype).kind != "f":
            raise TypeError(f"only floats have gradients, not {dtype}: write 3.0 for 3, or pass a dtype")
        self._requires_grad = bool(value)

    def retain_grad(self: T) -> T:
        """Have `backward` fill in `.grad` here too, although this is no leaf."""
        self._retains_grad = True
        return self

    def backward(
        self, grad: Any = None, retain_graph: bool | None = None, create_graph: bool = False
    ) -> None:
        """Add this tensor's gradient to each leaf's `.grad`, and free the graph unless told not to."""
        found = _propagate(self, _seed(self, grad), None, retain_graph, create_graph)
        with Switch(recording=create_graph):
            for node, gradient in found.items():
                total = gradient if node.grad is None else node.grad + gradient
                node.grad = total if create_graph else total.detach()


def grad(
    output: T,
    inputs: T | Iterable[T],
    grad_output: Any = None,
    *,
    create_graph: bool = False,
    retain_graph: bool | None = None,
) -> tuple[T, ...]:
    """d output / d input for each input, leaving every `.grad` alone.

    With `create_graph` the results can be differentiated in turn. An input that the output does
    not depend on gets zeros.
    """
    targets = [inputs] if isinstance(inputs, Node) else list(inputs)
    for position, x in enumerate(targets):
        if not (isinstance(x, Node) and x.requires_grad):
            raise ValueError(f"grad: input {position} must be a tensor made with requires_grad=True")
    found = _propagate(output, _seed(output, grad_output), set(targets), retain_graph, create_graph)
    results = [found[x] if x in found else x._leaf(xp(x).zeros_like(x.data)) for x in targets]
    if create_graph:  # a constant gradient has a derivative too, which is zero
        results = [r if r.requires_grad else r._leaf(r.data, requires_grad=True) for r in results]
    return tuple(results)


def _propagate(
    output: Node, seed: Gradient, targets: set[Node] | None, retain_graph: bool | None, create_graph: bool
) -> dict[Node, Gradient]:
    """The chain rule. Returns the gradients of `targets`, or of all leaves if there are none."""
    order, needed = _plan(output, targets)
    keep = create_graph if retain_graph is None else retain_graph
    watch = modes.anomaly
    gradients, found = {output: seed}, {}
    with Switch(recording=create_graph, anomaly=False):
        while order:
            node = order.pop()  # every op that used it has run, so its gradient is complete
            gradient = gradients.pop(node)
            if (node._op is None or node._retains_grad) if targets is None else (node in targets):
                found[node] = gradient
            parts = _apply_rules(node, gradient, needed)
            for parent, part in parts:
                part = _fit_to(parent, part, node)
                if watch:
                    check_for_nan(part, [gradient], f"{node.op}: its gradient")
                gradients[parent] = gradients[parent] + part if parent in gradients else part
            if parts and not keep:
                node.parents, node._rules = (), None
            needed.discard(node)
    return found if create_graph else _unshared(found, seed)


def _plan(output: Node, targets: set[Node] | None) -> tuple[list[Node], set[Node]]:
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
    needed: set[Node] = set()
    for node in order:
        if node in targets or not needed.isdisjoint(node.parents):
            needed.add(node)
    return [node for node in order if node in needed], needed


def _apply_rules(node: Node, gradient: Gradient, needed: set[Node]) -> list[tuple[Node, Any]]:
    """Each parent that needs a gradient, with its part of it from this op."""
    rules, parents = node._rules, node.parents
    if not callable(rules):
        return [(parent, rules[i](gradient, node)) for i, parent in enumerate(parents) if parent in needed]
    wanted = [parent in needed for parent in parents]
    parts = rules(gradient, wanted) if any(wanted) else ()
    return [(parent, parts[i]) for i, parent in enumerate(parents) if wanted[i]]


def _fit_to(parent: Node, gradient: Gradient, node: Node) -> Gradient:
    """Give a rule's result its input's shape and dtype. This undoes broadcasting for all ops."""
    if not isinstance(gradient, Node):
        if modes.recording or not hasattr(gradient, "shape"):
            raise TypeError(
                f"{node.op}: its rule returned {type(gradient).__name__}. Write it with tensors, "
                "as in `lambda grad, y: grad * 2 * x`; a bare array has no second derivative"
            )
        gradient = node._leaf(gradient)
    have, want = gradient.data.shape, parent.data.shape
    if have != want:
        extra = len(have) - len(want)
        if extra < 0 or any(w not in (1, h) for h, w in zip(have[extra:], want, strict=True)):
            raise ValueError(f"{node.op}: its rule gave a gradient of shape {have} for an input of {want}")
        stretched = [extra + axis for axis, size in enumerate(want) if size != have[extra + axis]]
        gradient = gradient.sum((*range(extra), *stretched)).reshape(want)
    return gradient if gradient.data.dtype == parent.data.dtype else gradient.astype(parent.data.dtype)


def _unshared(found: dict[Node, Gradient], seed: Gradient) -> dict[Node, Gradient]:
    """Rules such as addition's pass one array to several inputs. Give each its own memory."""
    taken = {id(edits.owner(seed.data))}
    for node, gradient in found.items():
        owner = edits.owner(gradient.data)
        shared = id(owner) in taken or owner.size != gradient.size or 0 in gradient.data.strides
        taken.add(id(owner))
        found[node] = node._leaf(gradient.data.copy() if shared else gradient.data)
    return found


def _seed(output: Node, seed: Any) -> Gradient:
    if not output.requires_grad:
        raise RuntimeError(
            "backward: this tensor has no graph. Make its inputs with requires_grad=True, compute it "
            "outside no_grad(), and pass create_graph=True to differentiate a gradient"
        )
    shape, dtype = output.data.shape, output.data.dtype
    if seed is None:
        if output.data.size != 1:
            raise RuntimeError(
                f"backward: the output has shape {shape}; reduce it to a scalar, as with .sum(), "
                "or pass its gradient"
            )
        return output._leaf(xp(output).ones_like(output.data))
    if not isinstance(seed, Node):
        seed = output._leaf(xp(output).asarray(seed, dtype=dtype))
    if seed.shape != shape:
        raise ValueError(f"backward: the gradient has shape {seed.shape} but the output {shape}")
    return seed.astype(dtype)


def _check_usable(node: Node) -> None:
    if node._rules is None:
        raise RuntimeError(
            f"backward: the graph behind {node.op} was freed by an earlier backward pass. "
            "Pass retain_graph=True to that one, or run the forward pass again"
        )
    if edits.latest > node._tick:
        for used in (node, *node.parents):
            if edits.edited_since(used.data, node._tick):
                raise RuntimeError(
                    f"backward: a tensor of shape {used.data.shape} was changed (modified in place) after "
                    f"{node.op} used it. Call backward() before optimizer.step(), or run forward again"
                )


def check_for_nan(result: Node, inputs: Sequence[Node], what: str) -> None:
    def has_nan(t: Node) -> bool:
        return t.data.dtype.kind == "f" and bool(xp(t).isnan(t.data).any())

    if has_nan(result):
        cause = "an input held one already" if any(map(has_nan, inputs)) else "none of its inputs did"
        raise FloatingPointError(f"{what} of shape {result.data.shape} holds a NaN, and {cause}")

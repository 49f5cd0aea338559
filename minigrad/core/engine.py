"""Reverse-mode autodiff: record each op as it runs, then apply the chain rule from last to first.

An op is a value and one *rule* per input. A rule takes the gradient of the op's output and the
output itself, and returns the gradient of its input. Rules are written with tensors, so running
them while still recording gives a graph of the gradient, and so derivatives of any order.
`record`, in `tensor.py`, notes an op. This file is the walk back.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, TypeAlias, TypeVar

import numpy as np

from minigrad.backend import Array, xp
from minigrad.core.modes import Switch, modes
from minigrad.guards import graph as guards

Gradient: TypeAlias = Any  # a tensor: the walk back adds, sums, reshapes and casts it
T = TypeVar("T", bound="Node")


class Node:
    """A tensor's place in the graph, which is all that the engine knows of it. `Tensor` adds the ops."""

    data: Array
    _data: Array  # the same without its guard against edits, which costs time
    grad: Gradient = None
    parents: tuple[Any, ...] = ()
    _op: str | None = None
    _rules: Any = None
    _tick = _replaced_at = 0  # when its op ran, and when its array was last replaced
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
        if value and isinstance(value, (type, np.dtype, str)):  # where NumPy has its dtype
            raise TypeError(f"requires_grad is True or False, not {value!r}: pass a dtype as dtype=")
        if value and (dtype := self._data.dtype).kind != "f":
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
        found = _propagate(self, grad, None, retain_graph, create_graph)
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
    guards.check_targets(targets)
    found = _propagate(output, grad_output, set(targets), retain_graph, create_graph)
    results = [found[x] if x in found else x._leaf(xp(x).zeros_like(x.data)) for x in targets]
    if create_graph:  # a constant gradient has a derivative too, which is zero
        results = [r if r.requires_grad else r._leaf(r.data, requires_grad=True) for r in results]
    return tuple(results)


def _propagate(
    output: Node, given: Any, targets: set[Node] | None, retain_graph: bool | None, create_graph: bool
) -> dict[Node, Gradient]:
    """The chain rule. Returns the gradients of `targets`, or of all leaves if there are none."""
    seed = guards.first_gradient(output, given)
    order, needed = _plan(output, targets)
    keep = create_graph if retain_graph is None else retain_graph
    watch = modes.anomaly
    gradients, found = {output: seed}, {}
    with Switch(recording=create_graph, anomaly=False), np.errstate(invalid="ignore"):  # 0/0 behind a mask
        while order:
            node = order.pop()  # every op that used it has run, so its gradient is complete
            gradient = gradients.pop(node)
            if (node._op is None or node._retains_grad) if targets is None else (node in targets):
                found[node] = gradient
            parts = _apply_rules(node, gradient, needed) if node.parents else []
            for parent, part in parts:
                part = _fit_to(parent, part, node)
                if watch:
                    guards.check_for_nan(part, [gradient], node.op, "gradient")
                gradients[parent] = gradients[parent] + part if parent in gradients else part
            if parts and not keep:
                node.parents, node._rules = (), None
            needed.discard(node)
    return found if create_graph else guards.unshared(found, seed)


def _plan(output: Node, targets: set[Node] | None) -> tuple[list[Node], set[Node]]:
    """The tensors that need a gradient, oldest first. An op is always younger than its inputs."""
    oldest = min((t._tick for t in targets), default=0) if targets else 0
    seen, stack, order = {output}, [output], []
    while stack:
        node = stack.pop()
        order.append(node)
        if node._tick <= oldest:  # a leaf, or too old to depend on any target
            continue
        guards.check_usable(node)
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
    """Each parent that needs a gradient, with its part of it from this op.

    A fast form has one function in place of the list of rules, which makes all wanted parts in one pass.
    """
    rules, parents = node._rules, node.parents
    if not callable(rules):
        return [(parent, rules[i](gradient, node)) for i, parent in enumerate(parents) if parent in needed]
    wanted = [parent in needed for parent in parents]
    parts = rules(gradient, wanted) if any(wanted) else ()
    return [(parent, parts[i]) for i, parent in enumerate(parents) if wanted[i]]


def _fit_to(parent: Node, gradient: Gradient, node: Node) -> Gradient:
    """Give a rule's result its input's shape and dtype. This undoes broadcasting for all ops."""
    if not isinstance(gradient, Node):
        gradient = guards.wrapped(gradient, node)
    have, want = gradient._data, parent._data
    if have.shape != want.shape:
        guards.check_broadcast(have.shape, want.shape, node)
        extra = have.ndim - want.ndim
        stretched = [extra + axis for axis, size in enumerate(want.shape) if size != have.shape[extra + axis]]
        gradient = gradient.sum((*range(extra), *stretched)).reshape(want.shape)
    return gradient if have.dtype == want.dtype else gradient.astype(want.dtype)

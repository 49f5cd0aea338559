"""Reverse-mode autodiff: record each op as it runs, then apply the chain rule from last to first.

An op is a value and one *rule* per input. A rule takes the gradient of the op's output and the
output itself, and returns the gradient of its input. Rules are written with tensors, so running
them while still recording gives a graph of the gradient, and so derivatives of any order.
`record`, in `tensor.py`, notes an op. This file is the walk back.

One clock ticks for each recorded op and each edit in place. It gives the order of the walk. It also shows
that an op is stale: memory that it used was edited after its tick.
"""

from __future__ import annotations

import itertools
import operator
import weakref
from collections.abc import Iterable
from typing import Any, ClassVar, TypeAlias, TypeVar

import numpy as np

from minigrad.backend import Array, xp
from minigrad.core.modes import Switch, modes
from minigrad.guards import graph as guards

Gradient: TypeAlias = Any  # a tensor: the walk back adds, sums, reshapes and casts it
T = TypeVar("T", bound="Node")

tick = itertools.count(1).__next__
_edited_at: dict[int, int] = {}  # id of an owning array -> tick
_latest_edit = 0  # ops recorded after it need no look-up at all


class Node:
    """A tensor's place in the graph, which is all that the engine knows of it. `Tensor` adds the ops."""

    _leaf: ClassVar[Any]  # the class `Tensor`, which makes a new leaf around an array
    _data: Array  # `data` without its watch on edits, which costs time
    grad: Gradient = None
    op: str | None = None
    parents: tuple[Any, ...] = ()
    _rules: Any = None
    _tick = _replaced_at = 0  # when its op ran, and when its array was last replaced
    _requires_grad = _retains_grad = False

    def _replace_data(self, value: Any) -> None:
        """`x.data = value` takes an array or a tensor. A graph that used the former values is then stale."""
        global _latest_edit
        array = value._data if isinstance(value, Node) else self._leaf(value)._data
        guards.check_new_data(self, array.dtype)
        if array is self._data:  # as after `x.data -= step`
            note_edit(array)
        else:
            self._data = array
            self._replaced_at = _latest_edit = tick()

    data: Any = property(operator.attrgetter("_data"), _replace_data, doc="The bare array.")

    @property
    def requires_grad(self) -> bool:
        return self._requires_grad

    @requires_grad.setter
    def requires_grad(self, value: bool) -> None:
        guards.check_requires_grad(value, self._data.dtype)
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
    seed = _first_gradient(output, given)
    order, needed = _plan(output, targets)
    keep = create_graph if retain_graph is None else retain_graph
    watch = modes.anomaly
    gradients, found = {output: seed}, {}
    with Switch(recording=create_graph, anomaly=False), np.errstate(invalid="ignore"):  # 0/0 behind a mask
        while order:
            node = order.pop()  # every op that used it has run, so its gradient is complete
            gradient = gradients.pop(node)
            if (node.op is None or node._retains_grad) if targets is None else (node in targets):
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
    return found if create_graph else _unshared(found, seed)


def _first_gradient(output: Node, given: Any) -> Gradient:
    """Where the walk starts: at the gradient that the caller gave, or at 1 for a scalar."""
    module, data = xp(output), output._data
    seed: Gradient = module.ones(data.shape, data.dtype) if given is None else given
    seed = seed if isinstance(seed, Node) else output._leaf(module.asarray(seed, dtype=data.dtype))
    guards.check_start(output, None if given is None else seed)
    return seed.astype(data.dtype)


def _plan(output: Node, targets: set[Node] | None) -> tuple[list[Node], set[Node]]:
    """The tensors that need a gradient, oldest first. An op is always younger than its inputs."""
    oldest = min((t._tick for t in targets), default=0) if targets else 0
    seen, stack, order = {output}, [output], []
    while stack:
        node = stack.pop()
        order.append(node)
        if node._tick <= oldest:  # a leaf, or too old to depend on any target
            continue
        guards.check_usable(node, _stale(node) if _latest_edit > node._tick else ())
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
        guards.check_bare_gradient(gradient, node, modes.recording)
        gradient = node._leaf(gradient)
    have, want = gradient.shape, parent._data.shape
    if have != want:
        guards.check_broadcast(have, want, node)
        extra = len(have) - len(want)
        stretched = [extra + axis for axis, size in enumerate(want) if size != have[extra + axis]]
        gradient = gradient.sum((*range(extra), *stretched)).reshape(want)
    return gradient if gradient.dtype == parent._data.dtype else gradient.astype(parent._data.dtype)


def _unshared(found: dict[Node, Gradient], seed: Gradient) -> dict[Node, Gradient]:
    """Rules such as addition's pass one array to several inputs. Give each its own memory."""
    taken = {id(owner(seed.data))}
    for node, gradient in found.items():
        array, memory = gradient.data, owner(gradient.data)
        shared = id(memory) in taken or memory.size != array.size or 0 in array.strides
        taken.add(id(memory))
        found[node] = node._leaf(array.copy() if shared else array)
    return found


def owner(array: Any) -> Any:
    """The array whose memory this one views, or the array itself."""
    while isinstance(array.base, type(array)):
        array = array.base
    return array


def note_edit(array: Any) -> None:
    """Call this on changing an array in place, as optimisers do. All views of its memory share the note."""
    global _latest_edit
    array = owner(array)
    if id(array) not in _edited_at:
        weakref.finalize(array, _edited_at.pop, id(array))  # ids are reused once an array is gone
    _edited_at[id(array)] = _latest_edit = tick()


def _stale(node: Node) -> list[Node]:
    """The tensors of this op that have changed since it ran."""
    used = node, *node.parents
    return [x for x in used if max(x._replaced_at, _edited_at.get(id(owner(x._data)), 0)) > node._tick]

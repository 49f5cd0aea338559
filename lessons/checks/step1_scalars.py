"""Checks for step 1 of the workshop. trials.py says how they work."""

import numpy as np
from trials import KEPT, along_every_path, parts_of

from minigrad.course.checks import Fault, Named

MISTAKES = {
    "The slope of a·b for a is the other factor, b.": (
        "(self, other.data), (other, self.data)",
        "(self, self.data), (other, other.data)",
    ),
    "A product has two inputs, so it needs two links.": (", (other, self.data)]", "]"),
    "In 1 − y², y is the result of tanh, and not its input.": ("1 - y * y", "1 - self.data**2"),
    "The slope of tanh has a square: 1 − y².": ("1 - y * y", "1 - y"),
    "A node may have several users, and their shares add up: use +=.": ("source.grad +=", "source.grad ="),
    "Gradients are left from the call before. First set every node's to 0.": ("node.grad = 0.0", "pass"),
    "The output's own gradient is 1.": ("self.grad = 1.0", "pass"),
    "Begin at the output: go through the nodes in reverse.": ("reversed(nodes)", "nodes"),
    "The chain rule multiplies each slope by the node's own gradient.": ("node.grad * slope", "slope"),
}
part = parts_of("step1_scalars", MISTAKES)


class Node:
    """`in_order` must also serve step 2, whose nodes hold arrays, and have functions in their links."""

    def __init__(self, *inputs):
        self.data, self.links = np.ones(2), [(source, lambda grad: grad) for source in inputs]


@part
def in_order(engine, case):
    nodes, steps = [Node(), Node()], []
    for i in range(2, case.count(5, 7)):
        inputs = case.rng.permutation([i - 1, i - 2, case.count(0, i - 1)][: case.count(1 + (i == 2), 3)])
        nodes.append(Node(*(nodes[j] for j in inputs)))
        steps.append(f"v{i} = op({', '.join(f'v{j}' for j in inputs)})")
    case.note("the graph", ", ".join(steps))

    def fault_in(order):
        if not isinstance(order, list):
            return f"returns {type(order).__name__}, and should return a list"
        listed = f"returns [{', '.join(f'v{nodes.index(v)}' if v in nodes else '?' for v in order[:20])}]"
        if len(order) != len(nodes) or any(node not in order for node in nodes):
            return f"{listed}, and should list each of the {len(nodes)} nodes once"
        if any(order.index(source) > order.index(node) for node in nodes for source, _ in node.links):
            return f"{listed}, where a node comes before one of its inputs"
        return None

    if fault := fault_in(engine.in_order(nodes[-1])):
        strangers = fault.count("?")
        raise Fault(f"in_order {fault}" + (". A ? is no node of this graph" if strangers else ""))
    if fault := fault_in(engine.in_order(nodes[-1])):
        raise Fault(f"in_order is right once, but a second call {fault}. {KEPT}")
    y = Node()
    for _ in range(30):
        y = Node(y, y)
    with along_every_path("in_order"):
        return Named({"the length of in_order for `y = y + y`, thirty times over": len(engine.in_order(y))})


@part
def ops(engine, case):
    numbers = {name: case.note(name, float(case.array())) for name in "ab"}
    a, b = map(engine.Value, numbers.values())
    results = Named()
    for name, y in {"a * b": a * b, "a * a": a * a, "a.tanh()": a.tanh()}.items():
        if not isinstance(y, engine.Value) or y is a or y is b:
            raise Fault(f"{name} should return a new Value")
        results[f"the value of {name}"] = y.data
        results[f"the slopes of {name} for a and b"] = [sum(s for v, s in y.links if v is x) for x in (a, b)]
    if [a.data, b.data] != list(numbers.values()):
        raise Fault("an op changes the `data` of its input, which others still need")
    return results


@part
def backward(engine, case):
    def times(a, b):  # so that this part does not rest on the one before
        return engine.Value(a.data * b.data, [(a, b.data), (b, a.data)])

    a, b = (engine.Value(case.note(name, float(case.array()))) for name in "ab")
    case.note("the formula", "h = a·b + a, y = h·h + h·b")
    h = times(a, b) + a
    y, results = times(h, h) + times(h, b), Named()
    for when, output in {"y.backward()": y, "a second y.backward()": y, "h.backward() too": h}.items():
        output.backward()
        results[f"the gradients of a, b and h after {when}"] = [a.grad, b.grad, h.grad]
    y = a
    for _ in range(30):
        y = y + y
    with along_every_path("backward"):
        y.backward()
    return results

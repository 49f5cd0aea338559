"""Checks for step 1 of the workshop. `engine` holds the names of this step and of those before it."""

from minigrad.course.checks import Named, check


@check("Append a node after you have visited its inputs. Skip a node that you have seen. Return the list.")
def order(engine, case):
    nodes = [engine.Value(1.0)]
    pairs = [case.rng.permutation([i - 1, case.count(0, i - 1)]) for i in range(1, case.count(4, 7))]
    for first, second in pairs:
        nodes.append(nodes[first] + nodes[second])
    case.note("the graph", ", ".join(f"v{i} = v{a} + v{b}" for i, (a, b) in enumerate(pairs, 1)))
    return Named(
        {"the numbers of the nodes from in_order": [nodes.index(v) for v in engine.in_order(nodes[-1])]}
    )


@check("A link is a pair (input, slope). The slope of a·b for a is b.data, and that of tanh is 1 − y².")
def ops(engine, case):
    a, b = (engine.Value(case.note(name, float(case.array()))) for name in "ab")
    results = Named()
    for name, y in {"a * b": a * b, "a.tanh()": a.tanh()}.items():
        results[f"the value of {name}"] = y.data
        results[f"the slopes of {name} for a and b"] = [sum(s for v, s in y.links if v is x) for x in (a, b)]
    return results


@check("Set every grad to 0, and the output's to 1. Go through the nodes in reverse, and add with +=.")
def backward(engine, case):
    a, b = (engine.Value(case.note(name, float(case.array()))) for name in "ab")
    case.note("the formula", "h = tanh(a·b + a), y = h·h + h·b")
    h = (a * b + a).tanh()
    y, results = h * h + h * b, Named()
    for when in ("after one backward", "after a second backward"):
        y.backward()
        results[f"a.grad and b.grad {when}"] = [a.grad, b.grad]
    return results

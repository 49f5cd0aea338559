# %% [markdown]
# # Step 1. Scalars
#
# *Follows lesson 1.* You write an engine that differentiates single numbers.
#
# A `Value` holds a number in `data`. In `links` it holds a pair for each of its inputs: that input, and the
# local slope $\partial(\text{this value})/\partial(\text{that input})$.
#
# | op | slope for $a$ | slope for $b$ |
# |---|---|---|
# | $a + b$ | $1$ | $1$ |
# | $a \cdot b$ | $b$ | $a$ |
# | $y = \tanh a$ | $1 - y^2$ | |
#
# The chain rule says that a value's gradient is a sum over the values $u$ that use it:
#
# $$
# \frac{\partial \mathcal{L}}{\partial a}
# = \sum_u \frac{\partial \mathcal{L}}{\partial u} \, \frac{\partial u}{\partial a}
# $$
#
# So all users of $a$ must be finished before $a$ passes its gradient on. Lesson 1 ensured that with a
# clock. Here you sort the graph: visit a node's inputs first, and then append the node. Keep a set of the
# nodes that you have seen, since a node may be reached along many paths. `backward` goes through that list
# in reverse.
#
# For example, take $a = 3$ and $y = a \cdot a + a$. The order is $a$, $a \cdot a$, $y$. The sum hands 1 to
# $a$, and the product hands it 3 twice. So `a.grad` is 7.

# %%
import math


def in_order(output):
    """A list of `output` and of all nodes behind it, each once. Every node comes after all of its inputs.

    Use only the first item of each pair in `links`. Step 2 then reuses this function for tensors.
    """
    # Our solution:
    order, seen = [], set()

    def visit(node):
        if node not in seen:
            seen.add(node)
            for source, _ in node.links:
                visit(source)
            order.append(node)

    visit(output)
    return order


class Value:
    def __init__(self, data, links=()):
        self.data, self.links, self.grad = data, links, 0.0

    def __add__(self, other):
        """This op is done for you, as a model."""
        return Value(self.data + other.data, [(self, 1.0), (other, 1.0)])

    def __mul__(self, other):
        """The product of two Values."""
        # Our solution:
        return Value(self.data * other.data, [(self, other.data), (other, self.data)])

    def tanh(self):
        """Use `math.tanh`."""
        # Our solution:
        y = math.tanh(self.data)
        return Value(y, [(self, 1 - y * y)])

    def backward(self):
        """Set every node's `grad` to ∂self/∂node. Start them all from 0, so that a second call agrees."""
        # Our solution:
        nodes = in_order(self)
        for node in nodes:
            node.grad = 0.0
        self.grad = 1.0
        for node in reversed(nodes):
            for source, slope in node.links:
                source.grad += node.grad * slope


if __name__ == "__main__":
    a = Value(3.0)
    (a * a + a).backward()
    print(a.grad, "should be 7.0")

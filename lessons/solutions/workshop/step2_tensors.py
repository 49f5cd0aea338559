# %% [markdown]
# # Step 2. Tensors and broadcasting
#
# *Follows lesson 1, and uses your `in_order`.* A network has too many numbers for one object each. So a
# `Tensor` holds a whole NumPy array.
#
# A slope no longer fits in a link. In its place goes a *rule*: a function that turns the gradient of the
# output into the gradient of that input. For $y = a \cdot b$, the rule for $a$ is
# `lambda grad: grad * b.data`.
#
# NumPy *broadcasts*: it adds axes at the front of the smaller array, and repeats every axis of length 1. So
# a bias of shape (3,) can be added to a batch of shape (5, 3). Each of its numbers is then used five times,
# and its gradient is the sum over those five uses. `unbroadcast` undoes both kinds of repetition:
#
# | gradient | input | what to do |
# |---|---|---|
# | (5, 3) | (3,) | Sum over the axis that was added, and drop it |
# | (5, 3) | (5, 1) | Sum over the axis that was repeated, with `keepdims=True` |
# | (2, 5, 3) | (1, 3) | Both |
#
# Call it once, in `backward`, on what each rule returns. Start every gradient there as its own array of
# zeros: a rule may return the very array that it was given. Then no op needs to think about broadcasting.

# %%
import numpy as np
from step1_scalars import in_order


def unbroadcast(grad, shape):
    """Sum the array `grad` down to the `shape` that it was broadcast from."""
    # Our solution:
    while grad.ndim > len(shape):
        grad = grad.sum(0)
    repeated = tuple(axis for axis, length in enumerate(shape) if length == 1)
    return grad.sum(repeated, keepdims=True)


class Tensor:
    def __init__(self, data, links=()):
        self.data, self.links, self.grad = np.asarray(data, dtype=float), links, None
        self.shape = self.data.shape

    def __add__(self, other):
        """This op is done for you, as a model. `other` is a Tensor too."""
        return Tensor(self.data + other.data, [(self, lambda grad: grad), (other, lambda grad: grad)])

    def __mul__(self, other):
        """The product of two Tensors, element by element."""
        # Our solution:
        links = [(self, lambda grad: grad * other.data), (other, lambda grad: grad * self.data)]
        return Tensor(self.data * other.data, links)

    def sum(self):
        """The sum of all elements. Each of them gets the whole gradient, so the rule returns a full array."""
        # Our solution:
        return Tensor(self.data.sum(), [(self, lambda grad: grad * np.ones(self.shape))])

    def reshape(self, *shape):
        """The same numbers in another shape. The rule gives the gradient the former shape."""
        # Our solution:
        return Tensor(self.data.reshape(shape), [(self, lambda grad: grad.reshape(self.shape))])

    def backward(self):
        """As in step 1, but with rules. Each `grad` has its node's shape, and `self.grad` is all ones."""
        # Our solution:
        nodes = in_order(self)
        for node in nodes:
            node.grad = np.zeros(node.shape)
        self.grad = np.ones(self.shape)
        for node in reversed(nodes):
            for source, rule in node.links:
                source.grad += unbroadcast(rule(node.grad), source.shape)


if __name__ == "__main__":
    batch, bias = Tensor(np.ones((5, 3))), Tensor([1, 2, 3])
    ((batch + bias) * bias).sum().backward()
    print(bias.grad, "should be [15. 25. 35.]")

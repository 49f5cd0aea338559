# %% [markdown]
# # Step 3. Matrix products and layers
#
# *Follows lessons 1 and 3, and uses your `Tensor`.* From here on, each op is a plain function that returns
# a `Tensor` with its links.
#
# Lesson 1 derived the rules for $Y = XW$. With $G = \partial \mathcal{L}/\partial Y$, they are
#
# $$
# \frac{\partial \mathcal{L}}{\partial X} = G W^\top, \qquad
# \frac{\partial \mathcal{L}}{\partial W} = X^\top G
# $$
#
# Shapes help you to remember them. If $X$ is (5, 3) and $W$ is (3, 2), then $G$ is (5, 2). Only $G W^\top$
# has the shape of $X$.
#
# ReLU is $\max(x, 0)$. It passes the gradient where $x > 0$, and blocks it elsewhere.
#
# A *layer* is an object that you call on a batch, with one example in each row. Its list `parameters` holds
# the tensors that training may change.

# %%
import numpy as np
from step2_tensors import Tensor


def matmul(x, w):
    """The product of two Tensors that are matrices."""
    # Our solution:
    return Tensor(x.data @ w.data, [(x, lambda grad: grad @ w.data.T), (w, lambda grad: x.data.T @ grad)])


def relu(x):
    """max(x, 0) for each element."""
    # Our solution:
    return Tensor(np.maximum(x.data, 0), [(x, lambda grad: grad * (x.data > 0))])


def transpose(x, axes):
    """`x.data.transpose(axes)`. The rule applies the inverse order of axes, which is `np.argsort(axes)`."""
    # Our solution:
    return Tensor(x.data.transpose(axes), [(x, lambda grad: grad.transpose(np.argsort(axes)))])


class Linear:
    """A sum of n random terms is √n times as large as one. So the weights start with a spread of √(2/n)."""

    def __init__(self, inputs, outputs, rng):
        self.weight = Tensor(rng.normal(0, np.sqrt(2 / inputs), (inputs, outputs)))
        self.bias = Tensor(np.zeros(outputs))
        self.parameters = [self.weight, self.bias]

    def __call__(self, x):
        """x·weight + bias, from your ops. It needs no rule of its own."""
        # Our solution:
        return matmul(x, self.weight) + self.bias


class Sequential:
    """Layers in a row. A plain function such as `relu` counts as a layer without parameters."""

    def __init__(self, *layers):
        self.layers = layers
        self.parameters = [p for layer in layers for p in getattr(layer, "parameters", [])]

    def __call__(self, x):
        """Pass x through each of the layers in turn."""
        # Our solution:
        for layer in self.layers:
            x = layer(x)
        return x


if __name__ == "__main__":
    x, w = Tensor([[1, 2]]), Tensor([[3], [-1]])
    relu(matmul(x, w)).backward()
    print(x.grad, w.grad.T, "should be [[ 3. -1.]] [[1. 2.]]")

"""Bug hunt: a small engine. README.md says what to do.

An op takes Tensors, and returns a Tensor with a link for each of them: that input, and the rule that turns
the output's gradient into its gradient. Inputs are matrices with one example in each row, unless the op
says otherwise.
"""

import itertools

import numpy as np

CLOCK = itertools.count()


class Tensor:
    """This class has no bugs, so a gradient checker may rely on it. Nothing is broadcast."""

    def __init__(self, data, links=()):
        self.data, self.links, self.grad = np.asarray(data, dtype=float), links, None
        self.shape, self.time = self.data.shape, next(CLOCK)

    def __mul__(self, other):
        links = [(self, lambda grad: grad * other.data), (other, lambda grad: grad * self.data)]
        return Tensor(self.data * other.data, links)

    def sum(self):
        return Tensor(self.data.sum(), [(self, lambda grad: np.full(self.shape, grad))])

    def backward(self):
        """Sets each node's `grad`. As in lesson 1, the newest node goes first: all its users are done."""
        waiting = {self: np.ones(self.shape)}
        while waiting:
            node = max(waiting, key=lambda node: node.time)
            node.grad = waiting.pop(node)
            for source, rule in node.links:
                waiting[source] = waiting.get(source, 0) + rule(node.grad)


def matmul(x, w):
    """The matrix product of x (N, inputs) and w (inputs, outputs)."""

    def for_x(grad):
        return grad @ w.data.T

    def for_w(grad):
        return x.data.T @ grad

    return Tensor(x.data @ w.data, [(x, for_x), (w, for_w)])


def add_bias(x, bias):
    """Adds the vector `bias` to each row."""

    def for_x(grad):
        return grad

    def for_bias(grad):
        return grad.sum(0)

    return Tensor(x.data + bias.data, [(x, for_x), (bias, for_bias)])


def gate(x, z):
    """x·σ(z), for two Tensors of one shape. σ is the sigmoid."""
    s = 1 / (1 + np.exp(-z.data))

    def for_x(grad):
        return grad * s

    def for_z(grad):
        return grad * x.data * s * (1 - s)

    return Tensor(x.data * s, [(x, for_x), (z, for_z)])


def damp(x, z):
    """x / (1 + z²), for two Tensors of one shape."""
    below = 1 + z.data**2

    def for_x(grad):
        return grad / below

    def for_z(grad):
        return -grad * x.data * 2 * z.data / below**2

    return Tensor(x.data / below, [(x, for_x), (z, for_z)])


def tanh(x):
    """The hyperbolic tangent."""
    y = np.tanh(x.data)

    def rule(grad):
        return grad * (1 - y**2)

    return Tensor(y, [(x, rule)])


def leaky_relu(x):
    """x where it is above 0, and 0.3·x elsewhere."""

    def rule(grad):
        return np.where(x.data > 0, grad, 0.3 * grad)

    return Tensor(np.maximum(x.data, 0.3 * x.data), [(x, rule)])


def silu(x):
    """x·σ(x), where σ is the sigmoid."""
    s = 1 / (1 + np.exp(-x.data))

    def rule(grad):
        return grad * (s + x.data * s * (1 - s))

    return Tensor(x.data * s, [(x, rule)])


def softplus(x):
    """log(1 + exp(x))"""
    y = np.logaddexp(0, x.data)

    def rule(grad):
        return grad / (1 + np.exp(-x.data))

    return Tensor(y, [(x, rule)])


def wave(x):
    """sin(2·x)"""
    angle = 2 * x.data

    def rule(grad):
        return 2 * grad * np.cos(angle)

    return Tensor(np.sin(angle), [(x, rule)])


def bump(x):
    """exp(−x²)"""
    y = np.exp(-(x.data**2))

    def rule(grad):
        return -2 * grad * x.data * y

    return Tensor(y, [(x, rule)])


def clip(x):
    """x, but at least −1 and at most 1."""
    y = np.clip(x.data, -1, 1)

    def rule(grad):
        return grad * (abs(x.data) < 1)

    return Tensor(y, [(x, rule)])


def max_of_pairs(x):
    """The larger of the columns 0 and 1, of the columns 2 and 3, and so on. Assume that there is no tie."""
    pairs = x.data.reshape(len(x.data), -1, 2)
    y = pairs.max(2)

    def rule(grad):
        return np.repeat(grad, 2, axis=1) * (x.data == np.repeat(y, 2, axis=1))

    return Tensor(y, [(x, rule)])


def add_neighbour(x):
    """Adds to each column the one on its left. The first column gets the last."""

    def rule(grad):
        return grad + np.roll(grad, -1, axis=1)

    return Tensor(x.data + np.roll(x.data, 1, axis=1), [(x, rule)])


def twice(x):
    """Each column twice in a row: 0, 0, 1, 1 and so on."""

    def rule(grad):
        return grad[:, 0::2] + grad[:, 1::2]

    return Tensor(np.repeat(x.data, 2, axis=1), [(x, rule)])


def join(a, b):
    """The columns of a, and then those of b."""
    left, right = a.shape[1], b.shape[1]

    def for_a(grad):
        return grad[:, :left]

    def for_b(grad):
        return grad[:, -right:]

    return Tensor(np.hstack([a.data, b.data]), [(a, for_a), (b, for_b)])


def cross_entropy(logits, labels):
    """The mean of −log softmax at each row's true class. `labels` is an array of N whole numbers."""
    z = logits.data - logits.data.max(1, keepdims=True)
    log_p = z - np.log(np.exp(z).sum(1, keepdims=True))
    one_hot = np.eye(z.shape[1])[labels]

    def rule(grad):
        return grad * (np.exp(log_p) - one_hot) / len(z)

    return Tensor(-(log_p * one_hot).sum() / len(z), [(logits, rule)])

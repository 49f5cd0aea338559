"""Train a small network on digits with engine.py. This file has no bugs, and minigrad supplies only images.

The network is odd on purpose: it uses every op of the engine.
"""

import functools

import engine as ops
import numpy as np

from minigrad.data import load

RATE, MOMENTUM, STEPS = 0.03, 0.9, 150
WITHOUT_BUGS = "loss 0.251, error 2.8%"


class Linear:
    def __init__(self, inputs, outputs, rng):
        self.weight = ops.Tensor(rng.normal(0, inputs**-0.5, (inputs, outputs)))
        self.bias = ops.Tensor(np.zeros(outputs))

    def __call__(self, x):
        return ops.add_bias(ops.matmul(x, self.weight), self.bias)


class Network:
    """Six narrow branches side by side, and then one layer that gives the logits."""

    def __init__(self, rng):
        self.layers = [Linear(49, width, rng) for width in (2, 2, 2, 2, 4, 2, 2, 2)] + [Linear(14, 10, rng)]
        self.parameters = [tensor for layer in self.layers for tensor in (layer.weight, layer.bias)]

    def __call__(self, x):
        a, b, c, d, e, f, g, h = (layer(x) for layer in self.layers[:-1])
        branches = [
            ops.gate(ops.tanh(a), b),
            ops.damp(ops.clip(c), d),
            ops.add_neighbour(ops.twice(ops.max_of_pairs(ops.silu(e)))),
            ops.leaky_relu(ops.wave(f)),
            ops.bump(g),
            ops.softplus(h),
        ]
        return self.layers[-1](functools.reduce(ops.join, branches))


def digits():
    """400 images, shrunk to 7 × 7 pixels."""
    part = load("sample").train[::10]
    pixels = part.images.reshape(-1, 7, 4, 7, 4).mean((2, 4)).reshape(-1, 49)
    return (pixels - pixels.mean(0)) / pixels.std(), part.labels


def train(inputs, labels):
    """Gradient descent on all images at once. Yields the loss and the error in percent before each step."""
    network = Network(np.random.default_rng(0))
    velocities = [np.zeros(tensor.shape) for tensor in network.parameters]
    for _ in range(STEPS + 1):
        logits = network(ops.Tensor(inputs))
        loss = ops.cross_entropy(logits, labels)
        yield float(loss.data), 100 * np.mean(logits.data.argmax(1) != labels)
        loss.backward()
        for tensor, velocity in zip(network.parameters, velocities, strict=True):
            velocity[:] = MOMENTUM * velocity + tensor.grad
            tensor.data -= RATE * velocity


if __name__ == "__main__":
    for step, (loss, error) in enumerate(train(*digits())):
        if step % 25 == 0:
            print(f"step {step:3}: loss {loss:.3f}, error {error:.1f}%")
    print(f"Without bugs, it ends at {WITHOUT_BUGS}.")

"""Train the packaged digits in two stages with your engine, and draw the shapes that it learns.

minigrad supplies the images and nothing else. Every gradient comes from your eight steps.
"""

import argparse
import copy
import sys

import numpy as np
from matplotlib.figure import Figure
from step2_tensors import Tensor
from step3_matmul import Linear, Sequential, relu
from step5_training import SGD, train_epoch
from step6_convolution import Conv2d, max_pool
from step7_activations import EDGE, fourier_basis, kaf_basis
from step8_hand_over import Learned, hand_over

from minigrad.data import load


def flatten(x):
    return x.reshape(x.shape[0], -1)


def error(model, part):
    chunks = np.array_split(part.images / 255, max(1, len(part) // 100))
    answers = np.concatenate([model(Tensor(chunk)).data.argmax(1) for chunk in chunks])
    return 100 * np.mean(answers != part.labels)


def train(title, model, data, rates, seed):
    """One epoch at each of these learning rates."""
    optimizer, rng = SGD(model.parameters, rates[0]), np.random.default_rng(seed)
    for epoch, rate in enumerate(rates, 1):
        optimizer.rate, batches = rate, rng.permutation(len(data.train)).reshape(-1, 25)
        loss = train_epoch(model, optimizer, data.train.images / 255, data.train.labels, batches)
        print(
            f"{title}, epoch {epoch}: loss {loss:.3f}, test error {error(model, data.test):.1f}%", flush=True
        )


def draw(model, file):
    """Each channel's function on the scaled inputs, which fill the range between the edges."""
    layers = [layer for layer in model.layers if isinstance(layer, Learned)]
    figure, points = Figure((9, 3.6), dpi=130, layout="constrained"), np.linspace(-EDGE, EDGE, 201)
    for number, (ax, layer) in enumerate(zip(figure.subplots(1, len(layers)), layers, strict=True), 1):
        ax.plot(points, layer.basis(points)[0] @ layer.weights.data.T, linewidth=1)
        ax.plot(points, np.maximum(points, 0), "k--", label="ReLU, where all began")
        ax.set(title=f"Layer {number}: a function for each filter", xlabel="scaled input", ylabel="output")
        ax.legend(frameon=False)
    figure.savefig(file)
    print(f"Picture: {file}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--basis", choices=["fourier", "kaf"], default="fourier")
    parser.add_argument("--quick", action="store_true", help="use a quarter of the images")
    args, data, rng = parser.parse_args(), load("sample"), np.random.default_rng(0)
    if args.quick:
        data = type(data)(data.train[::4], data.test[::4])

    model = Sequential(
        *(Conv2d(1, 8, 5, rng), max_pool, relu),  # 28 × 28 -> 24 × 24 -> 12 × 12
        *(Conv2d(8, 16, 5, rng), max_pool, relu),  # -> 8 × 8 -> 4 × 4
        *(flatten, Linear(16 * 4 * 4, 10, rng)),
    )
    train("stage 1", model, data, [0.02, 0.01], seed=1)
    control = copy.deepcopy(model)
    probe = data.train.images[:: len(data.train) // 200] / 255
    model = hand_over(model, probe, fourier_basis if args.basis == "fourier" else kaf_basis)
    print(f"after the hand-over: test error {error(model, data.test):.1f}%")
    train("stage 2", model, data, [0.01, 0.005, 0.002], seed=2)
    train("control, with ReLU kept", control, data, [0.01, 0.005, 0.002], seed=2)
    draw(model, f"shapes-{args.basis}.png")


if __name__ == "__main__":
    try:
        main()
    except NotImplementedError:
        sys.exit("A step is not done yet. `minigrad grade . --only workshop` says which.")

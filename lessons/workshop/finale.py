"""The finale: your engine learns an activation, and races it against ReLU. README.md explains the results.

It needs your steps 1 to 5, and step 7. Every gradient is yours: minigrad supplies only the digits.
"""

import argparse
import sys
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure
from step2_tensors import Tensor
from step3_matmul import Linear, Sequential, relu
from step5_training import SGD, cross_entropy
from step7_activations import EDGE, kaf_basis, learned

from minigrad.data import load

HOURS, WIDTH, STEPS = 23, 64, 400
COLOURS = {"ReLU": "#666666", "frozen": "#0072b2", "learned": "#d55e00"}

# Each network's learning rate and weight decay. Each is the best of the same search, on other seeds.
SETTINGS = {
    "clock": {"ReLU": (4, 0.06), "frozen": (6, 0.06), "learned": (6, 0.03)},
    "digits": {"ReLU": (0.2, 0.004), "frozen": (0.4, 0.016), "learned": (0.4, 0.016)},
}


class Task(NamedTuple):
    inputs: np.ndarray
    labels: np.ndarray
    test_inputs: np.ndarray
    test_labels: np.ndarray
    batch_size: int


def clock(seed):
    """All 529 sums a + b on a clock with 23 hours. The seed chooses the 400 that are for training."""
    a, b = np.divmod(np.random.default_rng(seed).permutation(HOURS**2), HOURS)
    inputs, labels = np.hstack([np.eye(HOURS)[a], np.eye(HOURS)[b]]), (a + b) % HOURS
    return Task(inputs[:400], labels[:400], inputs[400:], labels[400:], batch_size=400)


def digits(seed):
    """The packaged digits, each as a row of 784 pixels. They are the same for every seed."""
    data = load("sample")
    inputs, test_inputs = (part.images.reshape(len(part), -1) / 255 for part in (data.train, data.test))
    return Task(inputs, data.train.labels, test_inputs, data.test.labels, batch_size=100)


def bumps(x):
    return kaf_basis(x, 7, 0.5)


class Curve:
    """One learned function, which all units share. Least squares makes it start as ReLU."""

    def __init__(self):
        points = np.linspace(-EDGE, EDGE, 201)
        self.weights = Tensor([np.linalg.lstsq(bumps(points)[0], np.maximum(points, 0), rcond=None)[0]])

    def __call__(self, x):
        """`learned` takes images, so the whole batch goes in as one image with one channel."""
        return learned(x.reshape(1, 1, *x.shape), self.weights, bumps).reshape(*x.shape)


def train(name, task, seed, rate, decay):
    """Returns the network, and its test error in percent after every 20 steps."""
    rng, activation = np.random.default_rng([seed, 1]), relu if name == "ReLU" else Curve()
    first, last = Linear(task.inputs.shape[1], WIDTH, rng), Linear(WIDTH, task.labels.max() + 1, rng)
    model, errors = Sequential(first, activation, last), []
    for_layers = SGD(first.parameters + last.parameters, rate)
    for_curve = SGD([activation.weights] if name == "learned" else [], rate)
    for step in range(STEPS):
        for_layers.rate = rate * min(1, 4 * (1 - step / STEPS))  # it falls to 0 in the last quarter
        for_curve.rate = for_layers.rate / 300  # its gradient is a sum over all units, and so is large
        batch = rng.choice(len(task.inputs), task.batch_size, replace=False)
        cross_entropy(model(Tensor(task.inputs[batch])), task.labels[batch]).backward()
        for_layers.step()
        for_curve.step()
        for layer in (first, last):
            layer.weight.data *= 1 - decay * for_layers.rate / rate
        if (step + 1) % 20 == 0:
            answers = model(Tensor(task.test_inputs)).data.argmax(1)
            errors.append(100 * np.mean(answers != task.test_labels))
    return model, errors


def verdict(errors):
    """`errors` holds each network's last error for each seed."""
    leads = np.minimum(errors["ReLU"], errors["frozen"]) - errors["learned"]
    return (
        f"The learned function beats both others on {np.sum(leads > 0)} of {len(leads)} seeds. "
        f"Its lead over the better of them is {leads.min():.1f} to {leads.max():.1f} points."
    )


def draw(runs, task, file):
    figure = Figure((9, 3.6), dpi=130, layout="constrained")
    left, right = figure.subplots(1, 2)
    for name, colour in COLOURS.items():
        curves = np.transpose([errors for _, errors in runs[name]])
        left.plot(20 * np.arange(1, len(curves) + 1), curves, color=colour, linewidth=1)[0].set_label(name)
    left.set(title="A line for each seed", xlabel="step", ylabel="test error, %", ylim=(0, None))
    for model, _ in runs["learned"]:
        first, curve, _ = model.layers
        x = np.linspace(*np.quantile(first(Tensor(task.inputs)).data, [0.005, 0.995]), 201)
        (line,) = right.plot(x, curve(Tensor([x])).data[0], color=COLOURS["learned"], linewidth=1)
    line.set_label("learned")
    x = np.linspace(*right.dataLim.intervalx, 201)
    right.plot(x, Curve()(Tensor([x])).data[0], color=COLOURS["frozen"], label="frozen: the start")
    right.plot(x, np.maximum(x, 0), "--", color=COLOURS["ReLU"], label="ReLU")
    right.set(title="The function", xlabel="input, over the range that occurs", ylabel="output")
    for ax in (left, right):
        ax.legend(frameon=False)
    figure.savefig(file)
    print(f"Picture: {file}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task", nargs="?", choices=SETTINGS, default="clock")
    parser.add_argument("--seeds", type=int, default=5, help="how many times to run the race")
    args, runs = parser.parse_args(), {name: [] for name in COLOURS}
    if args.seeds < 1:
        parser.error(f"--seeds must be 1 or more, not {args.seeds}")

    print("test error" + "".join(f"{name:>10}" for name in runs))
    for seed in range(args.seeds):
        task = clock(seed) if args.task == "clock" else digits(seed)
        for name in runs:
            runs[name].append(train(name, task, seed, *SETTINGS[args.task][name]))
        print(f"seed {seed:<5}" + "".join(f"{runs[name][-1][1][-1]:9.1f}%" for name in runs), flush=True)
    last = {name: [errors[-1] for _, errors in runs[name]] for name in runs}
    print("mean      " + "".join(f"{np.mean(errors):9.1f}%" for errors in last.values()))
    print(verdict(last))
    draw(runs, task, f"finale-{args.task}.png")


if __name__ == "__main__":
    try:
        main()
    except NotImplementedError:
        sys.exit("A step is not done yet. `minigrad grade . --only workshop` says which.")

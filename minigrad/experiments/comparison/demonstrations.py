"""Four small tasks on which ReLU does badly. They were chosen to show an effect, and are not typical."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from minigrad import nn
from minigrad.backend import Array
from minigrad.core.tensor import Tensor
from minigrad.data.dataset import Dataset, from_arrays
from minigrad.experiments.comparison.task import MakeActivation, Task, View

_SIDE = 96  # of a picture, in pixels


class Damped(nn.Module):
    """Divides a network's output by 30. So it starts near 0, and the last layer's steps are small.

    SIREN (Sitzmann et al., 2020) gets the same ratio from sin(30x), which speeds up all the other layers.
    In this form it suits any activation, so every arm gets it.
    """

    def forward(self, x: Tensor) -> Tensor:
        return x / 30


def modular() -> Task:
    """a + b mod 29, from a and b as one-hot vectors. Three fifths of the sums must reveal the rest."""
    modulus = 29
    a, b = np.divmod(np.arange(modulus**2), modulus)
    inputs, sums = np.hstack([np.eye(modulus)[a], np.eye(modulus)[b]]), (a + b) % modulus
    data = _split("modular", inputs, sums, train=0.6, validation=0.15)
    caption = "The answer for each a (down) and b (across). A wrong one breaks the stripes."
    view = View(caption, inputs, sums.reshape(modulus, modulus), lambda logits: logits.argmax(1), "twilight")
    task = Task(
        data, mlp(2 * modulus, 1, modulus), width=96, steps=400, batch_size=len(data.train), view=view
    )
    return replace(task, rates=(0.1, 0.3), gains=(1, 3), weight_decay=1.0)


def spirals() -> Task:
    """Two spirals that wind round each other three times."""
    rng = np.random.default_rng(0)
    radius, labels = np.sqrt(rng.uniform(0.01, 1, 3000)), rng.integers(2, size=3000)
    points = radius * np.exp(1j * np.pi * (6 * radius + labels))
    inputs = np.stack([points.real, points.imag], 1) + rng.normal(0, 0.015, (3000, 2))
    x, y = _square(1).T
    truth = (np.cos(np.arctan2(y, x) - 6 * np.pi * np.hypot(x, y)) < 0).reshape(_SIDE, _SIDE)

    def paint(logits: Array) -> Array:
        return (1 + np.tanh((logits[:, 1] - logits[:, 0]) / 2)) / 2

    caption = "The probability of the second class in the plane. The examples lie within the largest circle."
    view = View(caption, _square(1), truth.astype(float), paint, "coolwarm")
    task = Task(
        _split("spirals", inputs, labels), mlp(2, 2, 2), width=8, steps=1500, batch_size=128, view=view
    )
    return replace(task, rates=(0.03, 0.1), gains=(1, 4), weight_decay=0)


def hidden_link() -> Task:
    """Σ |z|·cos 2z over three hidden mixtures z of eight inputs, plus noise of 0.05."""
    rng = np.random.default_rng(0)
    inputs, mixing = rng.normal(size=(3000, 8)), rng.normal(size=(8, 3)) / 8**0.5

    def link(x: Array) -> Array:
        return (abs(x @ mixing) * np.cos(2 * x @ mixing)).sum(1)

    data = _split("hidden-link", inputs, link(inputs) + rng.normal(0, 0.05, 3000))
    plane = _square(2.5) @ np.linalg.qr(mixing)[0].T[:2]
    caption = "The answer on a plane through the inputs, along two of the hidden mixtures."
    view = View(caption, plane, link(plane).reshape(_SIDE, _SIDE), np.ravel, "viridis")
    task = Task(data, mlp(8, 1, 1), width=16, steps=3000, batch_size=128, view=view)
    return replace(task, rates=(0.03, 0.1), gains=(1, 3), weight_decay=0)


def picture() -> Task:
    """A photograph's brightness, from -0.5 to 0.5, as a function of the position.

    It is the US Navy's portrait of Grace Hopper, which is in the public domain and comes with matplotlib.
    """
    from matplotlib import cbook
    from PIL import Image, ImageOps

    with Image.open(str(cbook.get_sample_data("grace_hopper.jpg", asfileobj=False))) as photograph:
        square = ImageOps.fit(photograph.convert("L"), (_SIDE, _SIDE), centering=(0.5, 0))
    truth = np.asarray(square) / 255 - 0.5
    data = _split("picture", _square(1), truth.ravel(), train=0.75, validation=0.1)
    view = View(
        "The brightness at every pixel. Training saw three in four.", _square(1), truth, np.ravel, "gray"
    )

    def model(activation: MakeActivation, width: int) -> nn.Module:
        return mlp(2, 2, 1)(activation, width).append(Damped())

    task = Task(data, model, width=48, steps=1200, batch_size=128, view=view)
    return replace(task, rates=(0.03, 0.1), gains=(5, 20, 40), weight_decay=0)


DEMONSTRATIONS: dict[str, Callable[[], Task]] = {
    "modular": modular,
    "spirals": spirals,
    "hidden-link": hidden_link,
    "picture": picture,
}


def mlp(inputs: int, depth: int, outputs: int) -> Callable[[MakeActivation, int], nn.Sequential]:
    def model(activation: MakeActivation, width: int) -> nn.Sequential:
        layers = nn.Sequential()
        for size in [inputs, *[width] * (depth - 1)]:
            layers.append(nn.Linear(size, width)).append(activation(1))
        return layers.append(nn.Linear(width, outputs))

    return model


def _square(reach: float) -> Array:
    """(side², 2): the points of a grid, row by row from the top."""
    line = np.linspace(-reach, reach, _SIDE)
    return np.stack(np.meshgrid(line, line[::-1]), -1).reshape(-1, 2)


def _split(name: str, x: Array, y: Array, train: float = 0.5, validation: float = 0.15) -> Dataset:
    y = y.astype(np.float32) if y.dtype.kind == "f" else y
    data = from_arrays(x.astype(np.float32), y, test=1 - train - validation, name=name)
    return data.with_validation(validation / (train + validation))

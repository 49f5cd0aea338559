"""The wide benchmark's programs, as tutorials write them. One source serves minigrad and PyTorch.

A program takes the library and its sizes. It returns its model, and a function that computes one loss.
"""

import math
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from benchmarks.libraries import Library


def classifying(lib: Library, model: Any, x: Any, classes: int = 10) -> Any:
    labels = lib.whole(classes, len(x))
    return model, lambda: lib.F.cross_entropy(model(x), labels)


def regressing(lib: Library, model: Any, x: Any, outputs: int = 1) -> Any:
    y = lib.normal(len(x), outputs)
    return model, lambda: lib.F.mse_loss(model(x), y)


def holding(lib: Library, **parts: Any) -> Any:
    model = lib.nn.Module()
    for name, part in parts.items():
        setattr(model, name, part)
    return model


def dense(lib: Library, activation: str, *widths: int) -> Any:
    layers = []
    for inputs, outputs in pairwise(widths):
        layers += [lib.nn.Linear(inputs, outputs), lib.activation(activation, outputs)]
    return lib.nn.Sequential(*layers[:-1])


def mlp(activation: str, lib: Library, batch: int, width: int) -> Any:
    return regressing(lib, dense(lib, activation, 2, width, width, width, 1), lib.normal(batch, 2))


def table(lib: Library, batch: int, width: int) -> Any:
    nn, layers = lib.nn, []
    for inputs in (40, width, width):
        layers += [nn.Linear(inputs, width), nn.BatchNorm1d(width), nn.ReLU(), nn.Dropout(0.1)]
    return classifying(lib, nn.Sequential(*layers, nn.Linear(width, 10)), lib.normal(batch, 40))


def physics(activation: str, lib: Library, points: int, width: int) -> Any:
    """Burgers' equation."""
    model = dense(lib, activation, 2, width, width, width, 1)
    x, t = (lib.normal(points, 1, requires_grad=True) for _ in range(2))

    def loss() -> Any:
        u = model(lib.concatenate([x, t], 1))
        u_x, u_t = lib.grad(u.sum(), [x, t], create_graph=True)
        (u_xx,) = lib.grad(u_x.sum(), [x], create_graph=True)
        return ((u_t + u * u_x - 0.01 * u_xx) ** 2).mean()

    return model, loss


def lenet(lib: Library, batch: int, colours: int) -> Any:
    nn = lib.nn
    first = nn.Conv2d(colours, 6, 5), nn.Tanh(), nn.AvgPool2d(2)
    second = nn.Conv2d(6, 16, 5), nn.Tanh(), nn.AvgPool2d(2)
    model = nn.Sequential(*first, *second, nn.Flatten(), dense(lib, "tanh", 400, 120, 84, 10))
    return classifying(lib, model, lib.normal(batch, colours, 32, 32))


def depthwise(lib: Library, batch: int, width: int) -> Any:
    nn = lib.nn
    layers = [nn.Conv2d(3, width, 3, padding=1), nn.ReLU()]
    for size in (width, 2 * width, 4 * width):
        layers += [nn.Conv2d(size, size, 3, padding=1, groups=size), nn.BatchNorm2d(size), nn.ReLU()]
        layers += [nn.Conv2d(size, 2 * size, 1), nn.ReLU(), nn.AvgPool2d(2)]
    model = nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(8 * width, 10))
    return classifying(lib, model, lib.normal(batch, 3, 32, 32))


def signal(lib: Library, batch: int, width: int) -> Any:
    nn, layers = lib.nn, []
    for inputs, dilation in [(4, 1), (width, 2), (width, 4)]:
        layers += [nn.Conv1d(inputs, width, 5, padding=2 * dilation, dilation=dilation), nn.LeakyReLU()]
    model = holding(lib, layers=nn.Sequential(*layers), head=nn.Linear(width, 10))
    x, labels = lib.normal(batch, 4, 256), lib.whole(10, batch)
    return model, lambda: lib.F.cross_entropy(model.head(model.layers(x).mean(2)), labels)


def unet(lib: Library, batch: int, width: int) -> Any:
    nn = lib.nn

    def block(inputs: int, outputs: int) -> Any:
        return nn.Sequential(nn.Conv2d(inputs, outputs, 3, padding=1), nn.SiLU())

    parts = {"down": block(1, width), "low": block(width, 2 * width), "up": block(3 * width, width)}
    model, x = holding(lib, **parts, head=nn.Conv2d(width, 1, 1)), lib.normal(batch, 1, 48, 48)

    def loss() -> Any:
        fine = model.down(x)
        coarse = lib.repeat(lib.repeat(model.low(lib.F.max_pool2d(fine, 2)), 2, 2), 2, 3)
        return lib.F.mse_loss(model.head(model.up(lib.concatenate([fine, coarse], 1))), x)

    return model, loss


def bag_of_words(lib: Library, batch: int, width: int) -> Any:
    model = holding(lib, words=lib.nn.Embedding(20_000, width), head=lib.nn.Linear(width, 10))
    tokens, labels = lib.whole(20_000, batch, 100), lib.whole(10, batch)
    return model, lambda: lib.F.cross_entropy(model.head(model.words(tokens).mean(1)), labels)


def ratings(lib: Library, batch: int, width: int) -> Any:
    model = holding(lib, users=lib.nn.Embedding(6000, width), films=lib.nn.Embedding(4000, width))
    users, films, stars = lib.whole(6000, batch), lib.whole(4000, batch), lib.normal(batch)
    return model, lambda: lib.F.mse_loss((model.users(users) * model.films(films)).sum(1), stars)


def lstm(lib: Library, batch: int, width: int) -> Any:
    nn = lib.nn
    model = holding(
        lib, enter=nn.Linear(16, 4 * width), again=nn.Linear(width, 4 * width), head=nn.Linear(width, 10)
    )
    x, labels, start = lib.normal(batch, 32, 16), lib.whole(10, batch), lib.normal(batch, width)

    def loss() -> Any:
        inputs, h, c = model.enter(x), start, start
        for t in range(x.shape[1]):
            gates = inputs[:, t] + model.again(h)
            i, f, g, o = (gates[:, k * width : (k + 1) * width] for k in range(4))
            c = f.sigmoid() * c + i.sigmoid() * g.tanh()
            h = o.sigmoid() * c.tanh()
        return lib.F.cross_entropy(model.head(h), labels)

    return model, loss


def gru(lib: Library, batch: int, width: int) -> Any:
    nn = lib.nn
    gates = {name: nn.Linear(2 * width, width) for name in ("reset", "update", "new")}
    model = holding(lib, letters=nn.Embedding(65, width), **gates, head=nn.Linear(width, 65))
    tokens, start = lib.whole(65, batch, 25), lib.normal(batch, width)

    def loss() -> Any:
        h, states = start, []
        for t in range(24):
            x = model.letters(tokens[:, t])
            both = lib.concatenate([x, h], 1)
            r, z = model.reset(both).sigmoid(), model.update(both).sigmoid()
            h = (1 - z) * h + z * model.new(lib.concatenate([x, r * h], 1)).tanh()
            states.append(h)
        logits = model.head(lib.stack(states, 1))
        return lib.F.cross_entropy(logits.reshape(-1, 65), tokens[:, 1:].reshape(-1))

    return model, loss


def language_model(lib: Library, batch: int, width: int) -> Any:
    nn, length, heads = lib.nn, width // 2 + 16, 4
    tokens, seen = lib.whole(500, batch, length + 1), lib.tensor(np.tri(length, dtype=bool))

    class Block(nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.project = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 3 * width))
            self.merge = nn.Linear(width, width)
            self.mlp = nn.Sequential(nn.LayerNorm(width), dense(lib, "gelu", width, 4 * width, width))

        def forward(self, x: Any) -> Any:
            parts = self.project(x).reshape(batch, length, 3, heads, -1)
            q, k, v = (parts[:, :, i].swapaxes(1, 2) for i in range(3))
            scores = lib.where(seen, q @ k.swapaxes(2, 3) / math.sqrt(q.shape[-1]), -math.inf)
            x = x + self.merge((lib.F.softmax(scores, -1) @ v).swapaxes(1, 2).reshape(x.shape))
            return x + self.mlp(x)

    layers = nn.Sequential(Block(), Block(), nn.LayerNorm(width), nn.Linear(width, 500))
    model = holding(lib, words=nn.Embedding(500, width), places=nn.Embedding(length, width), layers=layers)

    def loss() -> Any:
        logits = layers(model.words(tokens[:, :-1]) + model.places.weight)
        return lib.F.cross_entropy(logits.reshape(-1, 500), tokens[:, 1:].reshape(-1))

    return model, loss


def autoencoder(lib: Library, batch: int, width: int) -> Any:
    model = holding(lib, encode=dense(lib, "relu", 784, width, 40), decode=dense(lib, "relu", 20, width, 784))
    x, noise = lib.normal(batch, 784).sigmoid(), lib.normal(batch, 20)

    def loss() -> Any:
        code = model.encode(x)
        mean, log_variance = code[:, :20], code[:, 20:]
        logits = model.decode(mean + noise * (0.5 * log_variance).exp())
        misfit = lib.F.binary_cross_entropy_with_logits(logits, x, reduction="sum")
        return misfit - 0.5 * (1 + log_variance - mean**2 - log_variance.exp()).sum()

    return model, loss


def graph(lib: Library, nodes: int, width: int) -> Any:
    """Each node attends to eight neighbours."""
    nn = lib.nn
    model = holding(
        lib, first=nn.Linear(100, width), second=nn.Linear(width, width), head=nn.Linear(width, 7)
    )
    x, neighbours, labels = lib.normal(nodes, 100), lib.whole(nodes, nodes, 8), lib.whole(7, nodes)

    def loss() -> Any:
        h = x
        for layer in (model.first, model.second):
            h = layer(h)
            near = h[neighbours]
            shares = lib.F.softmax((near * h[:, None]).sum(2), 1)
            h = lib.F.elu((shares[:, :, None] * near).sum(1))
        return lib.F.cross_entropy(model.head(h), labels)

    return model, loss


def mixture(lib: Library, batch: int, parts: int) -> Any:
    model, x, y = dense(lib, "tanh", 4, 64, 64, parts * 9), lib.normal(batch, 4), lib.normal(batch, 1, 4)

    def loss() -> Any:
        out = model(x).reshape(batch, parts, 9)
        shares, mean, log_spread = lib.F.log_softmax(out[..., 0], 1), out[..., 1:5], out[..., 5:]
        fits = (-0.5 * ((y - mean) / log_spread.exp()) ** 2 - log_spread).sum(2)
        return -lib.logsumexp(shares + fits, 1).mean()

    return model, loss


def contrastive(lib: Library, batch: int, width: int) -> Any:
    model, views = dense(lib, "silu", 128, width, 64), [lib.normal(batch, 128) for _ in range(2)]
    labels = lib.tensor(np.arange(batch))

    def loss() -> Any:
        a, b = (z / (z * z).sum(1)[:, None].sqrt() for z in map(model, views))
        scores = a @ b.T / 0.1
        return lib.F.cross_entropy(scores, labels) + lib.F.cross_entropy(scores.T, labels)

    return model, loss


_MLP, _PHYSICS = [(64, 64), (4096, 256)], [(100, 20), (4000, 64)]
# name: its title, the program, and its small and its large sizes
PROGRAMS: dict[str, tuple[str, Any, list[tuple[int, int]]]] = {
    "lenet": ("LeNet", lenet, [(32, 1), (256, 3)]),
    "depthwise": ("Depthwise and 1×1 convolutions", depthwise, [(16, 8), (64, 32)]),
    "signal": ("Dilated 1-D convolutions", signal, [(16, 16), (64, 64)]),
    "unet": ("U-Net", unet, [(4, 8), (16, 32)]),
    "bag": ("Mean of word embeddings", bag_of_words, [(32, 32), (512, 128)]),
    "ratings": ("Matrix factorisation", ratings, [(256, 16), (8192, 64)]),
    "lstm": ("LSTM as a loop", lstm, [(16, 32), (128, 256)]),
    "gru": ("GRU language model", gru, [(16, 32), (128, 192)]),
    "gpt": ("Transformer language model", language_model, [(8, 32), (32, 128)]),
    "vae": ("Variational autoencoder", autoencoder, [(32, 100), (512, 400)]),
    "graph": ("Graph attention", graph, [(200, 16), (5000, 64)]),
    "mixture": ("Mixture density network", mixture, [(128, 4), (4096, 16)]),
    "contrastive": ("Contrastive pairs", contrastive, [(64, 64), (1024, 512)]),
    "table": ("MLP with batch norm and dropout", table, [(64, 64), (1024, 256)]),
    "sine": ("MLP, sine", partial(mlp, "sine"), _MLP),
    "mish": ("MLP, a user's Mish", partial(mlp, "mish"), _MLP),
    "ripple": ("MLP, a user's function", partial(mlp, "ripple"), _MLP),
    "hats": ("MLP, a user's basis", partial(mlp, "hats"), _MLP),
    "rational": ("MLP, Rational", partial(mlp, "rational"), _MLP),
    "spline": ("MLP, Spline", partial(mlp, "spline"), _MLP),
    "fourier": ("MLP, Fourier", partial(mlp, "fourier"), _MLP),
    "physics-tanh": ("Physics loss, tanh", partial(physics, "tanh"), _PHYSICS),
    "physics-fourier": ("Physics loss, Fourier", partial(physics, "fourier"), _PHYSICS),
    "physics-kaf": ("Physics loss, KAF", partial(physics, "kaf"), _PHYSICS),
}

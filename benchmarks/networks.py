"""The networks that are timed, written once for any library with PyTorch's layer names."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from typing import Any


@dataclass(frozen=True)
class Network:
    batch: int
    image: tuple[int, int, int]
    channels: tuple[int | str, ...] = ()  # filters of each convolution; "pool" for a max-pooling
    kernel: int = 5
    pool: tuple[int, int] = (2, 2)  # size and stride
    hidden: tuple[int, ...] = ()
    blocks: tuple[int, ...] = ()  # filters of each block of two 3×3 convolutions with batch norm

    def layers(self, nn: Any, activation: Callable[[int], Any]) -> list[Any]:
        width, height, across = self.image
        layers = []
        for filters in self.channels:
            if isinstance(filters, str):
                layers.append(nn.MaxPool2d(*self.pool))
                height, across = ((side - self.pool[0]) // self.pool[1] + 1 for side in (height, across))
            else:
                layers += [
                    nn.Conv2d(width, filters, self.kernel, padding=self.kernel // 2),
                    activation(filters),
                ]
                width = filters
        for filters in self.blocks:
            layers += [nn.Conv2d(width, filters, 3, padding=1, bias=False), nn.MaxPool2d(2)]
            layers += [nn.BatchNorm2d(filters), activation(filters)]
            layers += [nn.Conv2d(filters, filters, 3, padding=1, bias=False)]
            layers += [nn.BatchNorm2d(filters), activation(filters)]
            width, height, across = filters, height // 2, across // 2
        layers.append(nn.Flatten())
        width *= height * across
        for units in self.hidden:
            layers += [nn.Linear(width, units), activation(units)]
            width = units
        return [*layers, nn.Linear(width, 10)]


@dataclass(frozen=True)
class ResNet18(Network):
    """As in He et al. (2016), with blocks that are written as a user would write them."""

    width: int = 64  # of the stem

    def layers(self, nn: Any, activation: Callable[[int], Any]) -> list[Any]:
        def convolve(channels: int, filters: int, kernel: int, stride: int) -> Any:
            layer = nn.Conv2d(channels, filters, kernel, stride=stride, padding=kernel // 2, bias=False)
            return nn.Sequential(layer, nn.BatchNorm2d(filters))

        class Block(nn.Module):
            def __init__(self, channels: int, filters: int) -> None:
                super().__init__()
                stride = filters // channels
                self.first, self.second = (
                    convolve(channels, filters, 3, stride),
                    convolve(filters, filters, 3, 1),
                )
                self.shortcut = convolve(channels, filters, 1, stride) if stride > 1 else nn.Identity()
                self.inner, self.outer = activation(filters), activation(filters)

            def forward(self, x: Any) -> Any:
                return self.outer(self.second(self.inner(self.first(x))) + self.shortcut(x))

        widths = [self.width * factor for factor in (1, 1, 1, 2, 2, 4, 4, 8, 8)]
        stem = [convolve(3, widths[0], 7, 2), activation(widths[0]), nn.MaxPool2d(3, 2, padding=1)]
        blocks = [Block(*pair) for pair in pairwise(widths)]
        return [*stem, *blocks, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(widths[-1], 10)]


@dataclass(frozen=True)
class Transformer(Network):
    """Four blocks with four heads, 128 wide, on patches of 4×4 pixels."""

    def layers(self, nn: Any, activation: Callable[[int], Any]) -> list[Any]:
        width, heads = 128, 4

        def attend(queries: Any, keys: Any, values: Any) -> Any:
            if nn.__name__ == "torch.nn":  # which has one op for it
                return nn.functional.scaled_dot_product_attention(queries, keys, values)
            return nn.Softmax(-1)(queries * (width // heads) ** -0.5 @ keys.swapaxes(2, 3)) @ values

        class Tokens(nn.Module):
            def forward(self, x: Any) -> Any:
                return x.reshape(len(x), width, -1).swapaxes(1, 2)

        class Block(nn.Module):
            def __init__(self) -> None:
                super().__init__()
                self.norm, self.mix = nn.LayerNorm(width), nn.Linear(width, width)
                self.queries, self.values = nn.Linear(width, width), nn.Linear(width, width)
                self.keys = nn.Linear(width, width, bias=False)  # softmax would cancel a bias
                wider = nn.LayerNorm(width), nn.Linear(width, 4 * width), activation(4 * width)
                self.dense = nn.Sequential(*wider, nn.Linear(4 * width, width))

            def forward(self, x: Any) -> Any:
                normed, by_head = self.norm(x), (*x.shape[:2], heads, -1)
                parts = [
                    f(normed).reshape(by_head).swapaxes(1, 2) for f in (self.queries, self.keys, self.values)
                ]
                x = x + self.mix(attend(*parts).swapaxes(1, 2).reshape(x.shape))
                return x + self.dense(x)

        patches, tokens = nn.Conv2d(self.image[0], width, 4, stride=4), self.image[1] * self.image[2] // 16
        return [patches, Tokens(), *(Block() for _ in range(4)), nn.Flatten(), nn.Linear(tokens * width, 10)]


NETWORKS = {
    "transformer": Transformer(32, (3, 32, 32)),
    "resnet-224": ResNet18(16, (3, 224, 224)),
    "resnet-64": ResNet18(50, (3, 64, 64)),
    "resnet-half": ResNet18(32, (3, 96, 96), width=32),
    "cifar": Network(
        125, (3, 32, 32), (96, "pool", 128, "pool", 256, "pool"), pool=(3, 2), hidden=(2048, 2048)
    ),
    "blocks": Network(200, (24, 32, 32), blocks=(48, 96, 128)),
    "tiny": Network(128, (2, 1, 1), hidden=(16, 16)),
    "mlp": Network(250, (1, 28, 28), hidden=(2048, 2048, 2048)),
    "mnist": Network(250, (1, 28, 28), (32, "pool", 64, "pool"), hidden=(2048, 2048, 2048)),
    "wide": Network(64, (3, 40, 28), (64, "pool", 192, "pool"), pool=(3, 2), hidden=(512,)),
    "deep": Network(96, (3, 24, 48), (48, "pool", 80, "pool", 160, "pool"), hidden=(1024,)),
    "small": Network(32, (3, 36, 52), (32, "pool", 64, "pool", 64, "pool"), hidden=(256,)),
    "vgg": Network(
        64, (3, 32, 32), (64, 64, "pool", 128, 128, "pool", 256, 256, "pool"), kernel=3, hidden=(512,)
    ),
}


@dataclass(frozen=True)
class Row:
    title: str
    network: str
    activation: str = "relu"
    peers: tuple[str, ...] = ("eager", "compiled")  # PyTorch as it is, and compiled whole; or "jax"
    inference: int = 0  # this many images, forward only and in eval mode


ROWS = {
    "cifar-relu": Row("CIFAR network, ReLU", "cifar"),
    "cifar-fourier": Row("CIFAR network, Fourier", "cifar", "fourier"),
    "mlp-fourier": Row("MLP, Fourier", "mlp", "fourier"),
    "mlp-kaf": Row("MLP, KAF", "mlp", "kaf"),
    "wide-relu": Row("Wide 5×5 CNN, ReLU", "wide"),
    "deep-relu": Row("Deep 5×5 CNN, ReLU", "deep"),
    "small-relu": Row("Small 5×5 CNN, ReLU", "small"),
    "wide-fourier": Row("Wide 5×5 CNN, Fourier", "wide", "fourier"),
    "deep-fourier": Row("Deep 5×5 CNN, Fourier", "deep", "fourier"),
    "small-fourier": Row("Small 5×5 CNN, Fourier", "small", "fourier"),
    "mnist-relu": Row("MNIST CNN, ReLU", "mnist"),
    "mnist-fourier": Row("MNIST CNN, Fourier", "mnist", "fourier"),
    "vgg-relu": Row("3×3 VGG-style, ReLU", "vgg"),
    "blocks-relu": Row("3×3 blocks with batch norm, ReLU", "blocks"),
    "blocks-fourier": Row("3×3 blocks with batch norm, Fourier", "blocks", "fourier"),
    "resnet-224-relu": Row("ResNet-18, 16 × 224², ReLU", "resnet-224"),
    "resnet-64-relu": Row("ResNet-18, 50 × 64², ReLU", "resnet-64"),
    "resnet-half-relu": Row("ResNet-18 at half width, 32 × 96², ReLU", "resnet-half"),
    "resnet-224-fourier": Row("ResNet-18, 16 × 224², Fourier", "resnet-224", "fourier"),
    "resnet-64-fourier": Row("ResNet-18, 50 × 64², Fourier", "resnet-64", "fourier"),
    "transformer-relu": Row("Small transformer, ReLU", "transformer"),
    "tiny-fourier": Row("Tiny MLP, Fourier", "tiny", "fourier", ("eager", "compiled", "jax")),
    "tiny-kaf": Row("Tiny MLP, KAF", "tiny", "kaf", ("eager", "compiled", "jax")),
    "infer-relu": Row("CIFAR inference at batch 1, ReLU", "cifar", inference=1),
    "infer-fourier": Row("CIFAR inference at batch 1, Fourier", "cifar", "fourier", inference=1),
    "infer-deep-fourier": Row("Deep CNN inference at batch 1, Fourier", "deep", "fourier", inference=1),
    "infer-224-relu": Row("ResNet-18 inference, 16 × 224², ReLU", "resnet-224", inference=16),
    "infer-64-relu": Row("ResNet-18 inference, 50 × 64², ReLU", "resnet-64", inference=50),
    "infer-224-fourier": Row(
        "ResNet-18 inference, 16 × 224², Fourier", "resnet-224", "fourier", inference=16
    ),
    "infer-64-fourier": Row("ResNet-18 inference, 50 × 64², Fourier", "resnet-64", "fourier", inference=50),
}


def layers_and_input(
    row: Row, nn: Any, activation: Callable[[int], Any]
) -> tuple[list[Any], tuple[int, ...]]:
    """A row's layers, and the shape of its batch."""
    network = NETWORKS[row.network]
    return network.layers(nn, activation), (row.inference or network.batch, *network.image)

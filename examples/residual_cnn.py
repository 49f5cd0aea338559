"""A residual CNN on the packaged digits. It trains with ReLUs, and then learns its activations.

It writes residual_cnn.safetensors and residual_cnn.png into the current folder.
"""

import minigrad as mg
from minigrad import Tensor, nn, optim


class Block(nn.Module):
    """Two convolutions, with a shortcut around them."""

    def __init__(self, channels: int) -> None:
        self.conv1 = nn.Conv2d(channels, channels, 3, padding=1, bias=False)
        self.conv2 = nn.Conv2d(channels, channels, 3, padding=1, bias=False)
        self.norm1, self.norm2 = nn.BatchNorm2d(channels), nn.BatchNorm2d(channels)
        # The swap replaces modules. So each place has its own, and none calls F.relu.
        self.act1, self.act2 = nn.ReLU(), nn.ReLU()

    def forward(self, x: Tensor) -> Tensor:
        inner = self.act1(self.norm1(self.conv1(x)))
        return self.act2(x + self.norm2(self.conv2(inner)))


def network() -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(1, 24, 4, stride=4),  # (N, 1, 28, 28) -> (N, 24, 7, 7)
        Block(24),
        Block(24),
        nn.AdaptiveAvgPool2d(1),
        nn.Flatten(),
        nn.Linear(24, 10),
    )


def train(model: nn.Module, data: mg.data.Dataset, epochs: int, lr: float) -> None:
    optimizer = optim.AdamW(model.parameters(), lr)  # a new one each time, since the swap adds parameters
    mg.train.fit(model, data, optimizer, epochs=epochs, schedule=optim.cosine(), progress=False)


def report(label: str, model: nn.Module, data: mg.data.Dataset) -> None:
    print(f"{label}: {mg.train.evaluate(model, data.test).error:.2f}% test error")


def main() -> None:
    mg.manual_seed(0)
    data, model = mg.data.load("sample"), network()
    train(model, data, epochs=1, lr=0.02)
    report("before the swap", model, data)

    # Each ReLU becomes ReLU plus a Fourier series for each channel. The series start at zero.
    batch = data.train.inputs[:256]
    nn.swap_activations(model, nn.Fourier, batch, hand_over="exact")
    report("after the swap", model, data)
    train(model, data, epochs=4, lr=0.005)
    report("trained on", model, data)

    # The fresh model has ReLUs. Loading builds the learned activations in their places.
    mg.train.save_weights(model, "residual_cnn.safetensors")
    fresh = network()
    mg.train.load_weights(fresh, "residual_cnn.safetensors")
    report("loaded", fresh, data)
    mg.viz.activations(fresh, batch, most=4).savefig("residual_cnn.png")


if __name__ == "__main__":
    main()

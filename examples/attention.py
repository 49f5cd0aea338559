"""An attention block that learns to follow a pointer, and then learns its activations.

The first token of a sequence is a position, and the answer is the token at that position.
It writes attention.safetensors and attention.png into the current folder.
"""

import numpy as np

import minigrad as mg
from minigrad import Tensor, nn, optim
from minigrad import functional as F

LENGTH, WIDTH, HEADS = 8, 32, 4  # there are as many kinds of token as positions


class Attention(nn.Module):
    """Each position takes a weighted mean of all values: softmax(queries·keysᵀ/√size)·values."""

    def __init__(self) -> None:
        self.project, self.merge = nn.Linear(WIDTH, 3 * WIDTH), nn.Linear(WIDTH, WIDTH)

    def forward(self, x: Tensor) -> Tensor:
        size = WIDTH // HEADS
        parts = self.project(x).reshape(len(x), LENGTH, 3, HEADS, size)
        queries, keys, values = parts.transpose(2, 0, 3, 1, 4)  # each is (N, HEADS, LENGTH, size)
        weights = F.softmax(queries @ keys.swapaxes(-1, -2) / size**0.5, axis=-1)
        return self.merge((weights @ values).swapaxes(1, 2).reshape(x.shape))


class Transformer(nn.Module):
    """One block, which gives its answer at the first position."""

    def __init__(self) -> None:
        self.tokens, self.positions = nn.Embedding(LENGTH, WIDTH), nn.Embedding(LENGTH, WIDTH)
        self.attention = nn.Sequential(nn.LayerNorm(WIDTH), Attention())
        self.mlp = nn.Sequential(nn.LayerNorm(WIDTH), nn.Linear(WIDTH, 48), nn.GELU(), nn.Linear(48, WIDTH))
        self.answer = nn.Linear(WIDTH, LENGTH)

    def forward(self, tokens: Tensor) -> Tensor:
        x = self.tokens(tokens) + self.positions(np.arange(LENGTH))  # (N, LENGTH) -> (N, LENGTH, WIDTH)
        x = x + self.attention(x)
        x = x + self.mlp(x)
        return self.answer(x[:, 0])


def pointers(count: int) -> mg.data.Dataset:
    tokens = np.random.default_rng(0).integers(LENGTH, size=(count, LENGTH))
    return mg.data.from_arrays(tokens, tokens[np.arange(count), tokens[:, 0]])


def train(model: nn.Module, data: mg.data.Dataset, lr: float) -> None:
    optimizer = optim.AdamW(model.parameters(), lr)  # a new one each time, since the swap adds parameters
    mg.train.fit(model, data, optimizer, epochs=1, schedule=optim.cosine(), progress=False)


def report(label: str, model: nn.Module, data: mg.data.Dataset) -> None:
    score = mg.train.evaluate(model, data.test)
    print(f"{label}: {score.error:.2f}% test error, loss {score.loss:.4f}")


def main() -> None:
    mg.manual_seed(0)
    data, model = pointers(5000), Transformer()
    train(model, data, lr=0.01)
    report("before the swap", model, data)

    # Behind a Linear, the features are on the last axis. So each gets one function, for all positions.
    batch = data.train.inputs[:256]
    nn.swap_activations(model, nn.KAF, batch, hand_over="exact")
    print(model.mlp[2])
    report("after the swap", model, data)
    train(model, data, lr=0.01)
    report("trained on", model, data)

    # The fresh model has a GELU. Loading builds the learned activation in its place.
    mg.train.save_weights(model, "attention.safetensors")
    fresh = Transformer()
    mg.train.load_weights(fresh, "attention.safetensors")
    report("loaded", fresh, data)
    mg.viz.activations(fresh, batch, most=8).savefig("attention.png")


if __name__ == "__main__":
    main()

"""A recurrent language model, which learns to write a text one character at a time.

The text is made up of lines such as "ada has a hat, says ada." To finish one, the model must remember how
it began. It writes language_model.safetensors and language_model.png into the current folder.
"""

import numpy as np

import minigrad as mg
from minigrad import Tensor, nn, optim
from minigrad import functional as F

NAMES, THINGS = ("ada", "bob", "eve", "kim"), ("hat", "cup", "pen", "map")
LINES = [f"{name} has a {thing}, says {name}.\n" for name in NAMES for thing in THINGS]
ALPHABET = sorted(set("".join(LINES)))
WIDTH = 48


class GRU(nn.Module):
    """A gated recurrent unit (Cho et al., 2014), in PyTorch's form."""

    def __init__(self, inputs: int, width: int) -> None:
        self.from_input, self.from_state = nn.Linear(inputs, 3 * width), nn.Linear(width, 3 * width)

    def forward(self, x: Tensor, state: Tensor) -> Tensor:
        """The state after each character: (N, T, inputs) and (N, width) -> (N, T, width)."""
        states = []
        for now in x.swapaxes(0, 1):
            new_reset, new_keep, new = mg.split(self.from_input(now), 3, -1)
            old_reset, old_keep, old = mg.split(self.from_state(state), 3, -1)
            reset, keep = F.sigmoid(new_reset + old_reset), F.sigmoid(new_keep + old_keep)
            state = keep * state + (1 - keep) * F.tanh(new + reset * old)
            states.append(state)
        return mg.stack(states, 1)


class LanguageModel(nn.Module):
    def __init__(self) -> None:
        self.characters, self.gru = nn.Embedding(len(ALPHABET), 16), GRU(16, WIDTH)
        self.head = nn.Sequential(nn.Linear(WIDTH, 32), nn.ReLU(), nn.Linear(32, len(ALPHABET)))
        # With `keep` near 1 the state lasts, so even the first gradients reach the start of a line.
        nn.init.constant_(self.gru.from_state.bias[WIDTH : 2 * WIDTH], 2)

    def forward(self, tokens: Tensor) -> Tensor:
        """The logits of each next character: (N, T) -> (N, T, alphabet)."""
        return self.head(self.gru(self.characters(tokens), mg.zeros(len(tokens), WIDTH)))


def encoded(lines: list[str]) -> np.ndarray:
    """(N, T + 1). Each line starts from the end of the one before."""
    return np.array([[ALPHABET.index(character) for character in "\n" + line] for line in lines])


def loss_on(model: nn.Module, tokens: np.ndarray) -> Tensor:
    logits = model(mg.tensor(tokens[:, :-1]))
    return F.cross_entropy(logits.reshape(-1, len(ALPHABET)), tokens[:, 1:].ravel())


def train(model: nn.Module, tokens: np.ndarray, steps: int, lr: float) -> None:
    optimizer = optim.Adam(model.parameters(), lr)
    scheduler = optim.Scheduler(optimizer, optim.cosine(warmup=0.1), steps)
    for _ in range(steps):
        optimizer.zero_grad()
        loss_on(model, tokens).backward()  # the text is so short that it is one batch
        optim.clip_grad_norm_(model.parameters(), 1.0)  # through many steps of time, a gradient can explode
        optimizer.step()
        scheduler.step()


@mg.no_grad()
def sample(model: LanguageModel, count: int) -> list[str]:
    """Each character is drawn from the model's probabilities, and is its next input."""
    tokens, state = np.full((count, 1), ALPHABET.index("\n")), mg.zeros(count, WIDTH)
    rng, drawn = np.random.default_rng(0), []
    for _ in LINES[0]:
        state = model.gru(model.characters(tokens), state)[:, -1]
        logits = model.head(state[:, None]).numpy()
        tokens = (logits + rng.gumbel(size=logits.shape)).argmax(-1)  # this draws from softmax(logits)
        drawn.append(tokens)
    return ["".join(ALPHABET[token] for token in line) for line in np.hstack(drawn)]


def report(label: str, model: nn.Module, tokens: np.ndarray) -> None:
    print(f"{label}: loss {loss_on(model, tokens):.4f}")


def main() -> None:
    mg.manual_seed(0)
    tokens, model = encoded(LINES), LanguageModel()
    print(f"lowest possible: loss {np.log(len(LINES)) / len(LINES[0]):.4f}")  # the choice of a line is chance
    train(model, tokens, steps=150, lr=0.02)
    report("before the swap", model, tokens)

    # Only the head's ReLU is a module, so only that is swapped. The gates must stay between 0 and 1.
    nn.swap_activations(model, nn.KAF, tokens[:, :-1], hand_over="exact")
    report("after the swap", model, tokens)
    train(model, tokens, steps=40, lr=0.003)
    report("trained on", model, tokens)

    # The fresh model has a ReLU. Loading builds the learned activation in its place.
    mg.train.save_weights(model, "language_model.safetensors")
    fresh = LanguageModel()
    mg.train.load_weights(fresh, "language_model.safetensors")
    report("loaded", fresh, tokens)
    mg.viz.activations(fresh, tokens[:, :-1], most=8).savefig("language_model.png")

    lines = sample(fresh, 200)
    print(f"right lines: {np.mean([line in LINES for line in lines]):.1%} of {len(lines)} samples, such as")
    print("".join(lines[:5]), end="")


if __name__ == "__main__":
    main()

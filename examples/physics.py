"""A physics-informed network, which learns a damped swing from its equation alone.

The equation is u'' + 2δ·u' + ω²·u = 0, with u(0) = 1 and u'(0) = 0. The loss is the mean square of its
left side, the residual. It writes physics.safetensors and physics.png into the current folder.
"""

import numpy as np

import minigrad as mg
from minigrad import Tensor, nn, optim

DAMPING, FREQUENCY = 0.3, 3.0  # δ and ω
TIMES = np.linspace(0, 4, 64, dtype=np.float32)[:, None]


class Swing(nn.Module):
    def __init__(self) -> None:
        self.layers = nn.Sequential(
            nn.Linear(1, 16), nn.Tanh(), nn.Linear(16, 16), nn.Tanh(), nn.Linear(16, 1)
        )

    def forward(self, t: Tensor) -> Tensor:
        """tanh²t and its slope are 0 at the start, so both starting conditions always hold."""
        return 1 + t.tanh() ** 2 * self.layers(t - 2)


def residual(model: nn.Module) -> Tensor:
    t = mg.tensor(TIMES, requires_grad=True)
    u = model(t)
    # Each u depends only on its own t, so the gradient of the sum holds each one's derivative.
    (speed,) = mg.grad(u.sum(), t, create_graph=True)
    (acceleration,) = mg.grad(speed.sum(), t, create_graph=True)
    return ((acceleration + 2 * DAMPING * speed + FREQUENCY**2 * u) ** 2).mean()


def solution(t: np.ndarray) -> np.ndarray:
    rate = np.sqrt(FREQUENCY**2 - DAMPING**2)
    return np.exp(-DAMPING * t) * (np.cos(rate * t) + DAMPING / rate * np.sin(rate * t))


def train(model: nn.Module, steps: int, lr: float) -> list[float]:
    optimizer, losses = optim.Adam(model.parameters(), lr, betas=(0.9, 0.95)), []
    # A new Adam's first steps are large whatever the gradient, so the rate rises slowly.
    scheduler = optim.Scheduler(optimizer, optim.cosine(warmup=0.4), steps)
    for _ in range(steps):
        optimizer.zero_grad()
        loss = residual(model)
        loss.backward()
        optimizer.step()
        scheduler.step()
        losses.append(loss.item())
    return losses


def draw(model: Swing, first: list[float], second: list[float]) -> None:
    figure, (swing, losses, shapes) = mg.viz.subplots(1, 3)
    swing.plot(TIMES, solution(TIMES), label="exact")
    swing.plot(TIMES[::2], model(mg.tensor(TIMES[::2])).numpy(), ".", label="network")
    swing.set(xlabel="time t", ylabel="u")
    swing.legend()
    losses.semilogy(first, label="tanh")
    losses.semilogy(len(first) + np.arange(len(second)), second, label="learned")
    losses.set(xlabel="step", ylabel="mean squared residual")
    losses.legend()
    xs = np.linspace(-4, 4, 200)
    shapes.plot(xs, model.layers[3].curve(xs).T, color="C0", linewidth=0.6)
    shapes.plot(xs, np.tanh(xs), "k--")
    shapes.set(xlabel="input x", ylabel="second layer (dashed: tanh)")
    figure.savefig("physics.png")


def main() -> None:
    mg.manual_seed(0)
    model = Swing()
    first = train(model, steps=400, lr=0.02)
    print(f"before the swap: {residual(model):.6f}")

    # The loss holds second derivatives. An exact swap changes none, and Gaussians keep them smooth.
    nn.swap_activations(model, nn.KAF, TIMES, hand_over="exact", size=8)
    print(f"after the swap: {residual(model):.6f}")
    second = train(model, steps=500, lr=0.002)
    print(f"trained on: {residual(model):.6f}")

    # The fresh model has tanh. Loading builds the learned activations in its places.
    mg.train.save_weights(model, "physics.safetensors")
    fresh = Swing()
    mg.train.load_weights(fresh, "physics.safetensors")
    print(f"loaded: {residual(fresh):.6f}")
    print(f"largest error: {abs(fresh(mg.tensor(TIMES)).numpy() - solution(TIMES)).max():.4f}")
    draw(fresh, first, second)


if __name__ == "__main__":
    main()

"""A physics-informed network, which learns a damped swing from its equation alone.

The equation is u'' + 2δ·u' + ω²·u = 0, with u(0) = 1 and u'(0) = 0. The loss is the mean square of its
left side, the residual. It writes physics.safetensors and physics.png into the current folder.

It also shows a trap. A Fourier activation is constant beyond its edges, so its slope jumps there. The
network can use such a corner to change its speed at one instant, between two of the times that the residual
looks at. The loss is then small, and the swing is wrong. With `edges=False` the activation has no corners.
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


class FourierSwing(nn.Module):
    """Its input goes from 0 to 8, so that several units cross an edge at ±3 on the way."""

    def __init__(self, edges: bool) -> None:
        self.layers = nn.Sequential(nn.Linear(1, 16), nn.Fourier(16, edges=edges), nn.Linear(16, 1))

    def forward(self, t: Tensor) -> Tensor:
        return 1 + t.tanh() ** 2 * self.layers(2 * t)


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


def largest_error(model: nn.Module) -> float:
    return abs(model(mg.tensor(TIMES)).numpy() - solution(TIMES)).max()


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


def draw(model: Swing, first: list[float], second: list[float], fouriers: dict[str, nn.Module]) -> None:
    figure, axes = mg.viz.subplots(2, 2)
    swing, losses, shapes, trap = np.ravel(axes)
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
    trap.plot(TIMES, solution(TIMES), label="exact")
    for label, each in fouriers.items():
        trap.plot(TIMES, each(mg.tensor(TIMES)).numpy(), ".", label=f"{label}: loss {residual(each):.4f}")
    trap.set(xlabel="time t", ylabel="u, with Fourier activations")
    trap.legend()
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
    print(f"largest error: {largest_error(fresh):.4f}")

    # The trap. Both networks start from the same weights, and both reach a small loss.
    fouriers = {}
    for label, edges in [("with edges", True), ("without edges", False)]:
        mg.manual_seed(0)
        fouriers[label] = each = FourierSwing(edges)
        train(each, steps=200, lr=0.02)
        print(f"fourier {label}: loss {residual(each):.6f}, largest error {largest_error(each):.4f}")
    draw(fresh, first, second, fouriers)


if __name__ == "__main__":
    main()

"""L-BFGS (Nocedal and Wright, chapters 3 and 7), for small problems whose loss has no noise."""

import math
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from minigrad import backend
from minigrad.backend import Array
from minigrad.core.modes import enable_grad
from minigrad.core.tensor import Tensor, tensor
from minigrad.guards import optimizers as guards
from minigrad.optim.constraints import is_frozen
from minigrad.optim.optimizers import Optimizer

_MOST_TRIES = 25  # of one line search


class LBFGS(Optimizer):
    """Steps along -H⁻¹·g, where the curvature H is estimated from the last steps and their changes of g.

    One `step` makes up to `max_iter` of those. The arguments are PyTorch's, but the line search is on
    unless `line_search_fn` is None.
    """

    def __init__(
        self,
        params: Iterable[Any],
        lr: float = 1,
        max_iter: int = 20,
        max_eval: int | None = None,
        tolerance_grad: float = 1e-7,
        tolerance_change: float = 1e-9,
        history_size: int = 100,
        line_search_fn: str | None = "strong_wolfe",
    ) -> None:
        guards.check_lbfgs(max_iter, history_size, line_search_fn)
        limits = {"max_iter": max_iter, "max_eval": max_eval or max_iter * 5 // 4 + 1}
        tolerances = {"tolerance_grad": tolerance_grad, "tolerance_change": tolerance_change}
        super().__init__(
            params, lr=lr, history_size=history_size, line_search_fn=line_search_fn, **limits, **tolerances
        )
        self.history: list[tuple[Array, Array]] = []  # each step, and its change of the gradient

    def step(self, closure: Any = None) -> Any:
        """`closure()` clears the gradients, calls `backward` on a new loss, and returns that loss."""
        guards.check_closure(self, closure)
        (group,), losses = self.param_groups, []
        moving = [p for p in group["params"] if p.requires_grad or not is_frozen(p)]

        @enable_grad
        def measure(point: Array) -> tuple[float, Array]:
            _write(moving, point)
            self.zero_grad()
            losses.append(closure())
            return float(losses[-1]), _flat(np.zeros(p.shape) if p.grad is None else p.grad for p in moving)

        point = _flat(moving)
        if self.history and len(self.history[0][0]) != len(point):  # a layer was frozen, or thawed
            self.history = []
        loss, gradient = measure(point)
        guards.check_newcomers(self, lambda new: new.grad is not None)
        try:
            for _ in range(group["max_iter"]):
                if len(losses) >= group["max_eval"] or not abs(gradient).max() > group["tolerance_grad"]:
                    break
                move = group["lr"] * self._direction(gradient)
                search = _search if group["line_search_fn"] else _whole_step
                length, new_loss, new_gradient = search(measure, point, move, loss, gradient)
                if not length and not self.history:
                    break
                self._remember(length * move, new_gradient - gradient)
                gain, point, loss, gradient = (
                    abs(loss - new_loss),
                    point + length * move,
                    new_loss,
                    new_gradient,
                )
                if length and min(gain, abs(length * move).max()) < group["tolerance_change"]:
                    break
        finally:
            _write(moving, point)  # a search may have ended on a worse try
        return losses[0]

    def _direction(self, gradient: Array) -> Array:
        """The two-loop recursion. With no history, it is a short step downhill."""
        if not self.history:
            return -gradient * min(1, 1 / abs(gradient).sum())
        direction, shares = -gradient, []
        for step, change in reversed(self.history):
            shares.append(step @ direction / (step @ change))
            direction -= shares[-1] * change
        step, change = self.history[-1]
        direction *= step @ change / (change @ change)
        for step, change in self.history:
            direction += (shares.pop() - change @ direction / (step @ change)) * step
        return direction

    def _remember(self, step: Array, change: Array) -> None:
        if not step.any():  # the estimate has led nowhere
            self.history = []
        elif step @ change > 1e-10 * np.linalg.norm(step) * np.linalg.norm(change):
            self.history = [*self.history, (step, change)][-self.param_groups[0]["history_size"] :]

    def state_dict(self) -> dict[str, Any]:
        return {**super().state_dict(), "history": [tensor(np.array(pair)) for pair in self.history]}

    def load_state_dict(self, saved: Mapping[str, Any]) -> None:
        super().load_state_dict(saved)
        self.history = [tuple(tensor(pair).numpy()) for pair in saved.get("history", [])]

    def _method(self) -> str:
        return "LBFGS"


def _search(
    measure: Any, point: Array, move: Array, loss: float, gradient: Array
) -> tuple[float, float, Array]:
    """A length at which the loss has fallen enough and its slope has flattened, or else the best one seen."""
    slope, best, low, high, length = gradient @ move, (0.0, loss, gradient), 0.0, math.inf, 1.0
    for _ in range(_MOST_TRIES if slope < 0 else 0):
        new_loss, new_gradient = measure(point + length * move)
        if not (new_loss <= min(loss + 1e-4 * length * slope, best[1]) and np.isfinite(new_gradient).all()):
            high = length
        else:
            best, new_slope = (length, new_loss, new_gradient), new_gradient @ move
            if abs(new_slope) <= -0.9 * slope:
                break
            low, high = (length, high) if new_slope < 0 else (low, length)
        length = 4 * length if high == math.inf else (low + high) / 2 if best[0] else high / 4
    return best


def _whole_step(
    measure: Any, point: Array, move: Array, loss: float, gradient: Array
) -> tuple[float, float, Array]:
    loss, gradient = measure(point + move)
    return 1.0, loss, gradient


def _flat(tensors: Iterable[Any]) -> Array:
    return np.concatenate([tensor(x).numpy().ravel() for x in tensors], dtype=np.float64)


def _write(parameters: list[Tensor], point: Array) -> None:
    ends = np.cumsum([p.size for p in parameters])
    for parameter, values in zip(parameters, np.split(point, ends[:-1]), strict=True):
        parameter.detach()[...] = backend.like(values.reshape(parameter.shape), parameter)

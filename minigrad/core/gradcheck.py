"""Hold the engine's gradients against central differences, (f(x + h) - f(x - h)) / 2h, in float64."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from minigrad import backend
from minigrad.backend import Array
from minigrad.core.engine import grad
from minigrad.core.modes import Switch, enable_grad, plain_ops
from minigrad.core.tensor import Tensor, tensor

_DIRECTIONS = 6  # random directions tried on an input that is too large for the whole Jacobian


class GradcheckError(AssertionError):
    """An analytic gradient disagrees with the numerical one."""


def gradcheck(
    f: Callable[..., Any],
    inputs: Any,
    *,
    order: int = 1,
    eps: float = 1e-6,
    atol: float = 1e-6,
    rtol: float = 1e-5,
    max_size: int = 500,
    seed: int = 0,
) -> bool:
    """Return True if the gradients of `f(*inputs)` are right, and raise GradcheckError if not.

    Checked are the inputs that require a gradient or, if none does, all that hold floats; the rest
    are passed on as they are. A layer's parameters may be among the inputs even if `f` reaches them
    through the layer. Every element of the Jacobian is checked while an input and the output have
    `max_size` elements or fewer, and random directions beyond that. `order=2` checks the gradient's
    own gradient as well. Random ops such as dropout draw the same numbers at each call.

    If `f` reaches an op that has a fast form, both forms are checked, and the error names the wrong one.
    At a kink, such as ReLU's at 0, any slope between the left and the right one passes.
    """
    if order < 1:
        raise ValueError(f"gradcheck: order must be 1 or more, not {order}")
    arguments = list(inputs) if isinstance(inputs, (list, tuple)) else [inputs]
    with enable_grad(), _in_float64(arguments) as checked:

        def function() -> Tensor:
            with backend.seeded(seed):
                return _as_one_vector(f(*arguments))

        def fault(function: Callable[[], Tensor]) -> GradcheckError | None:
            generator = np.random.default_rng(seed)
            for level in range(1, order + 1):
                check = _Check(function, level, eps, atol, rtol)
                try:
                    check.inputs(checked, max_size, generator)
                except GradcheckError as error:
                    return error
                weights = generator.normal(size=check.output.size)
                function = _gradient_of(function, list(checked.values()), weights)
            return None

        reached: set[tuple[str, bool]] = set()
        with Switch(reached=reached):
            fast = fault(function)
        fast_ops = {op for op, was_fast in reached if was_fast}
        with plain_ops():
            plain = fault(function) if fast_ops else fast
    if fast is None and plain is None:
        return True
    form = "both forms" if fast and plain else "the fast form" if fast else "the plain form"
    place = f", in {form} (f reaches {', '.join(sorted(fast_ops))})" if fast_ops else ""
    raise GradcheckError(f"gradcheck{place}: {plain or fast}")


class _Check:
    """One function, compared at one point."""

    def __init__(self, function: Callable[[], Tensor], order: int, eps: float, atol: float, rtol: float):
        self.function, self.order, self.eps, self.atol, self.rtol = function, order, eps, atol, rtol
        self.output = function()
        self.values = self.output.numpy().ravel()
        self.noise: Any = 1e-15 * abs(self.values) / eps  # what rounding can add to each difference

    def inputs(self, checked: dict[int, Tensor], max_size: int, generator: np.random.Generator) -> None:
        for position, x in checked.items():
            if max(x.size, self.output.size) <= max_size or not x.size:
                self.every_element(x, position)
            else:
                self.random_directions(x, position, generator)

    def every_element(self, x: Tensor, position: int) -> None:
        rows = [self.analytic(x, weights) for weights in np.eye(self.values.size)]
        jacobian = np.reshape(rows, (self.values.size, x.size))
        for column in range(x.size):
            self.compare_column(x, position, column, jacobian[:, column])

    def random_directions(self, x: Tensor, position: int, generator: np.random.Generator) -> None:
        for _ in range(_DIRECTIONS):
            weights, direction = generator.normal(size=self.values.size), generator.normal(size=x.size)
            self.search(x, position, weights, self.analytic(x, weights), direction, 0, x.size)

    def search(
        self,
        x: Tensor,
        position: int,
        weights: Array,
        analytic: Array,
        direction: Array,
        start: int,
        stop: int,
    ) -> None:
        """Check a direction on elements start..stop. If it disagrees, halve it down to the culprit.

        That gives the failure an index, and clears a direction that only crossed some kinks.
        """
        if stop - start == 1:
            return self.compare_column(x, position, start, analytic[start : start + 1], weights)
        part = np.zeros(x.size)
        part[start:stop] = direction[start:stop]
        change = self.shifted(x, self.eps * part) - self.shifted(x, -self.eps * part)
        numeric = change / (2 * self.eps)
        # A large sum would hide one wrong element, so the tolerance follows a single element's size.
        typical = np.sqrt(np.mean(analytic**2))
        tolerance = self.atol + self.rtol * typical + np.linalg.norm(weights * self.noise)
        if not abs(analytic @ part - weights @ numeric) <= tolerance:
            middle = (start + stop) // 2
            self.search(x, position, weights, analytic, direction, start, middle)
            self.search(x, position, weights, analytic, direction, middle, stop)

    def compare_column(
        self, x: Tensor, position: int, column: int, analytic: Array, weights: Array | None = None
    ) -> None:
        """Compare d output / d x[column]: output by output, or as one weighted sum of them."""
        step = np.zeros(x.size)
        step[column] = self.eps
        right = (self.shifted(x, step) - self.values) / self.eps
        left = (self.values - self.shifted(x, -step)) / self.eps
        numeric, spread = (left + right) / 2, abs(right - left) / 2
        noise = self.noise
        if weights is not None:
            numeric, spread = weights[None] @ numeric, abs(weights) @ spread
            noise = np.linalg.norm(weights * noise)
        # The two sides differ by about eps where f is smooth, and by the change of slope at a kink.
        wrong = ~(abs(analytic - numeric) <= self.atol + self.rtol * abs(numeric) + spread + noise)
        if wrong.any():
            row = int(wrong.argmax())
            output = (
                f"output {_index(row, self.output.shape)}" if weights is None else "a random sum of outputs"
            )
            raise GradcheckError(
                f"input {position} at index {_index(column, x.shape)}, for {output}"
                f"{'' if self.order == 1 else f' of the gradient (order {self.order})'}: "
                f"analytic {analytic[row]:.8g}, numerical {numeric[row]:.8g}"
            )

    def analytic(self, x: Tensor, weights: Array) -> Array:
        if not self.output.requires_grad:
            return np.zeros(x.size)
        return (
            grad(self.output, [x], weights.reshape(self.output.shape), retain_graph=True)[0].numpy().ravel()
        )

    def shifted(self, x: Tensor, step: Array) -> Array:
        original = x.data
        x.data = (x.detach() + step.reshape(x.shape)).data
        try:
            return self.function().numpy().ravel()
        finally:
            x.data = original


@contextmanager
def _in_float64(arguments: list[Any]) -> Iterator[dict[int, Tensor]]:
    """Turn the inputs to check into float64 leaves, and yield them by position.

    A leaf that requires a gradient is changed in place and put back, since `f` may hold it already.
    """
    marked = any(isinstance(a, Tensor) and a.requires_grad for a in arguments)
    checked: dict[int, Tensor] = {}
    originals: dict[Tensor, Array] = {}
    for position, a in enumerate(arguments):
        if isinstance(a, Tensor) and a.requires_grad and a.op is None:
            originals.setdefault(a, a.data)
            a.data = a.data.astype(np.float64)
            checked[position] = a
        elif np.dtype(getattr(a, "dtype", float if isinstance(a, float) else int)).kind == "f":
            if not marked or getattr(a, "requires_grad", False):
                arguments[position] = checked[position] = tensor(a, requires_grad=True, dtype=np.float64)
            elif isinstance(a, Tensor):
                arguments[position] = a.astype(np.float64)
    if not checked:
        raise ValueError("gradcheck: no input holds floats, so there is nothing to check")
    try:
        yield checked
    finally:
        for leaf, data in originals.items():
            leaf.data = data


def _as_one_vector(result: Any) -> Tensor:
    parts = list(result) if isinstance(result, (list, tuple)) else [result]
    if not all(isinstance(part, Tensor) for part in parts):
        raise TypeError(f"gradcheck: f must return tensors, not {type(result).__name__}")
    if any(part.dtype.kind == "f" and part.dtype != np.float64 for part in parts):
        raise TypeError("gradcheck: f must keep float64 as float64; differences in less precision are noise")
    joined: Any = parts[0] if len(parts) == 1 else np.concatenate([part.flatten() for part in parts])
    return joined


def _gradient_of(
    function: Callable[[], Tensor], inputs: Sequence[Tensor], weights: Array
) -> Callable[[], Tensor]:
    """The gradient of a weighted sum of `function`'s outputs, as a function to check in its turn."""

    def gradient() -> Tensor:
        output = function()
        if not output.requires_grad:
            return output
        return _as_one_vector(grad(output, inputs, weights.reshape(output.shape), create_graph=True))

    return gradient


def _index(flat: int, shape: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(int(i) for i in np.unravel_index(flat, shape))

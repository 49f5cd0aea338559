"""Hold the engine's gradients against finite differences, in float64."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from minigrad import backend
from minigrad.backend import Array
from minigrad.core.differences import Slopes, clear_step, rounding, slopes
from minigrad.core.engine import grad
from minigrad.core.modes import Switch, enable_grad, plain_ops
from minigrad.core.snapshot import on_copies
from minigrad.core.tensor import Tensor, tensor, where

Function: TypeAlias = Callable[[dict[str, Array]], Tensor]  # f, with the named inputs moved by these steps


class GradcheckError(AssertionError):
    """An analytic gradient disagrees with the numerical one, or differences cannot tell whether it does."""


def gradcheck(
    f: Callable[..., Any],
    inputs: Any,
    *,
    order: int = 1,
    eps: float = 1e-6,
    atol: float = 1e-12,
    rtol: float = 1e-5,
    max_size: int = 500,
    seed: int = 0,
) -> bool:
    """Return True if the gradients of `f(*inputs)` are shown to be right, and raise GradcheckError if not.

    Every input that holds floats is checked, and the rest are passed on as they are. A layer's parameters
    may be among the inputs even if `f` reaches them through the layer. Every element of the Jacobian is
    checked while the output, and the inputs together, have `max_size` elements or fewer. Beyond that each
    input gets random directions, which a failure narrows down to one element.
    `order=2` checks the gradient's own gradient as well.

    Each slope must be right to `rtol` of its own size, or to what rounding lets differences see. The steps
    grow from `eps`. If none is sharp enough, the error says so; only a slope below `atol` then counts as 0.
    At a kink, such as ReLU's at 0, any slope between the left and the right one passes.
    An output that is infinite, as behind a mask, has no slope and is left out.

    Each call of `f` starts from the same buffers and random numbers, and its layers end as they began.
    If `f` reaches an op that has a fast form, both forms are checked, and the error names the wrong one.
    """
    if order < 1:
        raise ValueError(f"gradcheck: order must be 1 or more, not {order}")
    arguments = [_as_argument(a) for a in (inputs if isinstance(inputs, (list, tuple)) else [inputs])]
    checked = {f"input {i}": a for i, a in enumerate(arguments) if _holds_floats(a)}
    if not checked:
        raise ValueError("gradcheck: no input holds floats, so there is nothing to check")
    # The inputs themselves become float64 leaves, since `f` may hold them already.
    leaves = {x: vars(tensor(x, requires_grad=True, dtype=np.float64)) for x in checked.values()}
    leaves = {x: leaf if x.op else vars(x) | leaf for x, leaf in leaves.items()}

    def function(steps: dict[str, Array]) -> Tensor:
        reset()
        for name in steps.keys() & checked.keys():
            array = checked[name].data
            array += backend.like(steps[name], array)
        with backend.seeded(seed):
            return _as_one_vector(f(*arguments))

    def fault() -> GradcheckError | None:
        current: Function = function
        names, generator = checked, np.random.default_rng(seed)
        try:
            for level in range(1, order + 1):
                if level > 1:
                    current, names = _gradient_of(current, names, level, generator)
                _Check(current, names, level, eps, atol, rtol, generator).run(max_size, listed=checked)
        except GradcheckError as error:
            return error
        return None

    reached: set[tuple[str, bool]] = set()
    with enable_grad(), np.errstate(all="ignore"), on_copies([f, *arguments], leaves) as reset:
        with Switch(reached=reached):
            fast = fault()
        fast_ops = {op for op, was_fast in reached if was_fast}
        with plain_ops():
            plain = fault() if fast_ops else fast
    if fast is None and plain is None:
        return True
    form = "both forms" if fast and plain else "the fast form" if fast else "the plain form"
    place = f", in {form} (f reaches {', '.join(sorted(fast_ops))})" if fast_ops else ""
    raise GradcheckError(f"gradcheck{place}: {plain or fast}")


@dataclass
class _Check:
    """One function, compared at one point."""

    function: Function
    inputs: dict[str, Tensor]
    order: int
    eps: float
    atol: float
    rtol: float
    generator: np.random.Generator
    sharp: float = 1e-3  # differences must pin each slope down to this share of the input's largest

    def run(self, max_size: int, listed: Collection[str]) -> None:
        """If the `listed` inputs are small together, they go slope by slope. Others get directions.

        So do those whose slopes should all be 0. A direction takes a few calls, whatever the input's size.
        """
        normal = self.generator.normal
        whole, self.centre = self.function, self.function({}).numpy()
        if (infinite := np.isinf(self.centre)).any():
            if infinite.all():
                raise GradcheckError(
                    "every output is infinite, so none has a slope. Check f at another point"
                )
            self.function, self.centre[infinite] = lambda steps: where(infinite, 0, whole(steps)), 0
        self.sizes = {name: np.asarray(abs(x.numpy())) for name, x in self.inputs.items()}
        drift = {name: _unit(size) * normal(size=size.shape) for name, size in self.sizes.items()}
        names = [name for name, size in self.sizes.items() if size.size and self.centre.size]
        small = [n for n in names if n in listed]
        if max(sum(self.sizes[n].size for n in small), self.centre.size) > max_size:
            small, self.eps = [], clear_step(self.along(drift), self.eps)
        self.noise = rounding(self.along(drift), self.eps)
        for name, jacobian in self.analytic(small, np.eye(self.centre.size)) if small else []:
            if jacobian.any():
                names.remove(name)
                for column in range(self.sizes[name].size):
                    self.compare(name, column, jacobian, None)
        if names:
            self.random_direction(names, by_size=False)
            self.sharp = np.inf  # the first direction has seen to that
            self.random_direction(names, by_size=True)

    def random_direction(self, names: list[str], by_size: bool) -> None:
        """`by_size` measures each input and output by its own size, so the large cannot hide the small."""
        shares = self.noise.min() / self.noise if by_size else 1
        weights = shares * self.generator.normal(size=(1, self.centre.size))
        for name, analytic in self.analytic(names, weights):
            unit = _unit(self.sizes[name]).ravel()
            direction = self.generator.normal(size=unit.size) * (unit if by_size else unit.max())
            self.search(name, np.arange(unit.size), analytic, weights, direction)

    def search(self, name: str, columns: Array, analytic: Array, weights: Array, direction: Array) -> None:
        """Check a direction on some elements. If that settles nothing, halve it down to the culprit.

        That gives the failure an index, and clears a direction that only crossed some kinks.
        """
        if len(columns) == 1:
            return self.compare(name, columns[0], analytic, weights)
        terms, least = analytic[0] * direction, np.inf
        for numeric, doubt, _ in self.numerical(name, columns, direction[columns], weights):
            if not (agrees := abs(terms[columns].sum() - numeric) <= doubt):
                break
            if doubt < self.rtol * abs(terms[columns]).min():  # sharp enough for the smallest of them
                return None
            least = min(least, doubt.item())  # a longer step may cross kinks, and know less
        if not (agrees and least <= self.most_doubt(terms).min()):
            for half in np.array_split(columns, 2):
                self.search(name, half, analytic, weights, direction)

    def compare(self, name: str, column: int, jacobian: Array, weights: Array | None) -> None:
        """Compare d output / d input[column]: output by output, or as one weighted sum of them."""
        analytic, unit = jacobian[:, column], _unit(self.sizes[name].flat[column])
        for found in self.numerical(name, column, unit, weights):
            numeric, doubt, kink = np.divide(found, unit)
            excess = abs(analytic - numeric) - self.rtol * abs(analytic)
            if (excess <= kink).all() and doubt.max() < self.rtol * (abs(analytic) + kink).max():
                return
        wrong = ~(excess <= doubt + kink)
        # Where the output jumps there is no slope to pin down, and the kink grows with the doubt.
        blurred = ~(doubt <= np.maximum(self.most_doubt(jacobian)[:, column], 2 * kink))
        if wrong.any() or blurred.any():
            row = int((wrong if wrong.any() else blurred).argmax())
            output = f"output {_index(row, self.centre)}" if weights is None else "a random sum of outputs"
            raise GradcheckError(
                f"{name} at index {_index(column, self.sizes[name])}, for {output}"
                f"{'' if self.order == 1 else f' of the gradient (order {self.order})'}: "
                f"analytic {analytic[row]:.8g}, numerical {numeric[row]:.8g}"
                + ("" if wrong.any() else _CANNOT_TELL.format(doubt[row], abs(self.centre).max()))
                + (_AT_A_KINK if wrong.any() and kink[row] > doubt[row] else "")
            )

    def most_doubt(self, analytic: Array) -> Array:
        """How sharp each difference must be. A slope of 0 has no size of its own, so it is held against 1."""
        largest = abs(analytic).max()
        return self.sharp * np.where(abs(analytic) > self.atol, largest, max(largest, 1))

    def analytic(self, names: list[str], weights: Array) -> list[tuple[str, Array]]:
        """For each input, the rows of weights times its Jacobian."""
        output, inputs = self.function({}), [self.inputs[name] for name in names]
        rows = [grad(output, inputs, row.reshape(output.shape), retain_graph=True) for row in weights]
        return [(name, np.array([row[i].numpy().ravel() for row in rows])) for i, name in enumerate(names)]

    def numerical(self, name: str, columns: Any, direction: Array, weights: Array | None) -> Iterator[Slopes]:
        """Ever better slopes along a direction that moves only these elements."""
        size, steps = self.sizes[name], np.zeros(self.sizes[name].shape)
        steps.flat[columns] = direction
        longest = 1.5 * np.min(np.maximum(size.flat[columns], 1) / abs(direction))
        for found in slopes(self.along({name: steps}), self.centre.ravel(), self.noise, self.eps, longest):
            if weights is not None:
                doubt = np.linalg.norm(weights * found.doubt, axis=1)
                found = Slopes(weights @ found.value, doubt, abs(weights) @ found.kink)
            yield found

    def along(self, direction: dict[str, Array]) -> Callable[[float], Array]:
        return lambda h: self.function({name: h * part for name, part in direction.items()}).numpy().ravel()


_CANNOT_TELL = (
    " ± {:.2g}. Differences cannot tell whether that is right, beside outputs as large as {:.2g}. "
    "Take large constants and terms out of f, or check it at another point"
)
_AT_A_KINK = (
    ". But f has a kink here, as at a tie in max-pooling or at ReLU's 0. Where several kinks meet, a right "
    "gradient can fail too. Check f at random inputs, which have no ties"
)


def _unit(size: Array) -> Array:
    """What a step is a share of. It keeps a small element's sign, and is not lost in a large one."""
    return np.where(size > 0, np.maximum(np.minimum(size, 1), 1e-7 * size), 1)


def _holds_floats(value: Any) -> bool:
    if isinstance(value, (list, tuple, dict)):
        return any(map(_holds_floats, value.values() if isinstance(value, dict) else value))
    return np.dtype(getattr(value, "dtype", float if isinstance(value, float) else int)).kind == "f"


def _as_argument(value: Any) -> Any:
    if isinstance(value, Tensor) or not _holds_floats(value):
        return value
    if isinstance(value, (list, tuple, dict)):
        raise TypeError(
            f"gradcheck: the floats inside a {type(value).__name__} would not be checked. List each tensor "
            "by itself, as in [x, *layer.parameters()], and keep constants inside f"
        )
    return tensor(value, dtype=np.float64)


def _as_one_vector(result: Any) -> Tensor:
    parts = list(result) if isinstance(result, (list, tuple)) else [result]
    if not all(isinstance(part, Tensor) for part in parts):
        raise TypeError(f"gradcheck: f must return tensors, not {type(result).__name__}")
    if any(part.dtype.kind == "f" and part.dtype != np.float64 for part in parts):
        raise TypeError("gradcheck: f must keep float64 as float64; differences in less precision are noise")
    joined: Any = parts[0] if len(parts) == 1 else np.concatenate([part.flatten() for part in parts])
    # An output without a graph has the gradient 0, as any other leaf has.
    return joined if joined.requires_grad else tensor(joined, requires_grad=True, dtype=np.float64)


def _gradient_of(
    function: Function, inputs: dict[str, Tensor], order: int, generator: np.random.Generator
) -> tuple[Function, dict[str, Tensor]]:
    """The gradient of a weighted sum of the outputs, as a function of the inputs and of those weights."""
    output, name = function({}), f"the `grad` that the rules of order {order - 1} get,"
    start = generator.normal(size=output.shape)
    weights = tensor(start, requires_grad=True, device=output.device)

    def gradient(steps: dict[str, Array]) -> Tensor:
        weights.data[...] = backend.like(start + steps.get(name, 0), weights)
        return _as_one_vector(grad(function(steps), inputs.values(), weights, create_graph=True))

    return gradient, inputs | {name: weights}


def _index(flat: int, array: Array) -> tuple[int, ...]:
    return tuple(int(i) for i in np.unravel_index(flat, array.shape))

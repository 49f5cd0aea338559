"""The engine's switches. Each holds for one thread, as a `with` block or as a decorator."""

import functools
import inspect
import threading
import types
from collections.abc import Callable, Generator
from typing import Any


class _Modes(threading.local):
    recording = True
    plain = False
    anomaly = False
    in_forward = False  # inside a module's `forward`, and outside any `no_grad` that it opens itself
    reached: set[tuple[str, bool]] | None = None  # collects (op, whether its fast form ran)


modes = _Modes()


class Switch:
    """Sets some modes for a while."""

    def __init__(self, **values: Any) -> None:
        self.values = values
        self.former: list[dict[str, Any]] = []

    def __enter__(self) -> None:
        self.former.append({name: getattr(modes, name) for name in self.values})
        vars(modes).update(self.values)

    def __exit__(self, *error: object) -> None:
        vars(modes).update(self.former.pop())

    def __call__(self, function: Callable[..., Any]) -> Any:
        def call(*args: Any, **kwargs: Any) -> Any:
            with Switch(**self.values):
                return function(*args, **kwargs)

        def generate(*args: Any, **kwargs: Any) -> Any:
            return (yield from self._step_by_step(function(*args, **kwargs)))

        async def wait(*args: Any, **kwargs: Any) -> Any:
            return await self._step_by_step(function(*args, **kwargs))

        if inspect.isgeneratorfunction(function):
            return functools.wraps(function)(generate)
        return functools.wraps(function)(wait if inspect.iscoroutinefunction(function) else call)

    @types.coroutine
    def _step_by_step(self, generator: Any) -> Generator[Any, Any, Any]:
        """The switch holds while the generator runs, and not while it waits for its caller."""
        resume, value = generator.send, None
        while True:
            try:
                with Switch(**self.values):
                    item = resume(value)
            except StopIteration as end:
                return end.value
            try:
                resume, value = generator.send, (yield item)
            except BaseException as error:
                resume, value = generator.throw, error


def no_grad(function: Callable[..., Any] | None = None) -> Any:
    """Compute values only, and record no graph."""
    return _applied(Switch(recording=False, in_forward=False), function)


def enable_grad(function: Callable[..., Any] | None = None) -> Any:
    """Record the graph again inside `no_grad`."""
    return _applied(Switch(recording=True), function)


def plain_ops(function: Callable[..., Any] | None = None) -> Any:
    """Run every op in its plain form: the same values to rounding, with more time and memory."""
    return _applied(Switch(plain=True), function)


def detect_anomaly(function: Callable[..., Any] | None = None) -> Any:
    """Raise a FloatingPointError that names the first op whose value or gradient holds a NaN."""
    return _applied(Switch(anomaly=True), function)


def _applied(switch: Switch, function: Callable[..., Any] | None) -> Any:
    """`@no_grad` works with and without its brackets."""
    return switch if function is None else switch(function)

"""The engine's switches. Each holds for one thread, as a `with` block or as a decorator."""

import functools
import inspect
import threading
import types
from collections.abc import Callable, Generator, Mapping
from typing import Any


class _Modes(threading.local):
    recording = True
    plain = False
    anomaly = False
    in_forward = False  # inside a module's `forward`, and outside any `no_grad` that it opens itself
    reached: set[tuple[str, bool]] | None = None  # collects (op, whether its fast form ran)


modes = _Modes()


class Switch:
    """Sets some modes for a while. Given a function, it is a decorator: `@no_grad` needs no brackets."""

    values: Mapping[str, Any] = {}
    former: list[dict[str, Any]]

    def __new__(cls, function: Callable[..., Any] | None = None, **values: Any) -> Any:
        self = super().__new__(cls)
        self.values, self.former = values or cls.values, []
        return self if function is None else self(function)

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


class no_grad(Switch):
    """Compute values only, and record no graph."""

    values: Mapping[str, Any] = {"recording": False, "in_forward": False}


class enable_grad(Switch):
    """Record the graph again inside `no_grad`."""

    values: Mapping[str, Any] = {"recording": True}


class plain_ops(Switch):
    """Run every op in its plain form: the same values to rounding, with more time and memory."""

    values: Mapping[str, Any] = {"plain": True}


class detect_anomaly(Switch):
    """Raise a FloatingPointError that names the first op whose value or gradient holds a NaN."""

    values: Mapping[str, Any] = {"anomaly": True}

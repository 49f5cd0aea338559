"""The engine's switches. Each holds for one thread, as a `with` block or as a decorator."""

import threading
from collections.abc import Iterator
from contextlib import _GeneratorContextManager, contextmanager


class _Modes(threading.local):
    recording = True
    plain = False
    anomaly = False
    fast_ops: set[str] | None = None  # `gradcheck` collects here the ops whose fast form ran


modes = _Modes()


@contextmanager
def switched(name: str, value: object) -> Iterator[None]:
    former = getattr(modes, name)
    setattr(modes, name, value)
    try:
        yield
    finally:
        setattr(modes, name, former)


def no_grad() -> _GeneratorContextManager[None]:
    """Compute values only, and record no graph."""
    return switched("recording", False)


def enable_grad() -> _GeneratorContextManager[None]:
    """Record the graph again inside `no_grad`."""
    return switched("recording", True)


def plain_ops() -> _GeneratorContextManager[None]:
    """Run every op in its plain form: the same values to rounding, with more time and memory."""
    return switched("plain", True)


def detect_anomaly() -> _GeneratorContextManager[None]:
    """Raise a FloatingPointError that names the first op whose value or gradient holds a NaN."""
    return switched("anomaly", True)

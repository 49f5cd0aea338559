"""Solutions to lesson 14."""

from collections.abc import Callable
from typing import Any

import numpy as np

Tape = list[tuple[str, tuple[int, ...], Any]]


def trace(function: Callable[[Any], Any]) -> Tape:
    tape: Tape = [("x", (), None)]

    def note(name: str, args: tuple[int, ...] = (), number: Any = None) -> int:
        if (name, args, number) not in tape:
            tape.append((name, args, number))
        return tape.index((name, args, number))

    class StandIn(np.lib.mixins.NDArrayOperatorsMixin):
        def __init__(self, place: int) -> None:
            self.place = place

        def __array_ufunc__(self, ufunc: np.ufunc, method: str, *operands: Any) -> "StandIn":
            args = [a.place if isinstance(a, StandIn) else note("number", number=a) for a in operands]
            return StandIn(note(ufunc.__name__, tuple(args)))

        def __bool__(self) -> bool:
            raise TypeError("a stand-in has no value, so it cannot decide an `if`")

    result = function(StandIn(0))
    return tape[: result.place + 1]


def formula(tape: Tape) -> str:
    signs = {"add": "+", "subtract": "-", "multiply": "*", "divide": "/"}
    texts = ["x"]
    for name, args, number in tape[1:]:
        parts = [texts[arg] for arg in args]
        if name in signs:
            texts.append(f"({parts[0]} {signs[name]} {parts[1]})")
        else:
            texts.append(f"np.{name}({', '.join(parts)})" if args else str(number))
    return texts[-1]


def last_readers(tape: Tape) -> list[int]:
    last = list(range(len(tape)))
    for place, (_, args, _) in enumerate(tape):
        for arg in args:
            last[arg] = place
    return last

"""Checks of arguments that many functions share."""

from typing import Any

import numpy as np


class UsageError(ValueError):
    """A mistake in a command, a setting or a file. The command line shows it without a traceback."""


def check_counts(caller: str, **counts: Any) -> None:
    for name, count in counts.items():
        if not isinstance(count, (int, np.integer)) or count < 1:
            raise UsageError(f"{caller}: {name} must be a whole number from 1 up, not {count!r}")


def check_share(share: float, examples: int) -> None:
    if not 0 <= share < 1:
        raise UsageError(f"the share to split off must be from 0 to below 1, not {share}")
    if share and examples < 2:
        raise UsageError(f"cannot split a part off {examples} example; at least 2 are needed")

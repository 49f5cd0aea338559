"""A package lists each public name once, as `from … import name as name`.

Editors and type checkers read that form as an export. `publish` makes the same list for Python itself.
"""

import importlib
from types import ModuleType
from typing import Any


def publish(package: dict[str, Any], habits: dict[str, str] | None = None, *more: str) -> None:
    """Set `__all__` in these globals: all that is no module, and `more`, which load at their first use.

    `habits` answers PyTorch's names.
    """

    def missing(name: str) -> ModuleType:
        if name in more:
            return importlib.import_module(f"{package['__name__']}.{name}")
        advice = f". That is PyTorch's name; write {habits[name]}" if habits and name in habits else ""
        raise AttributeError(f"module {package['__name__']!r} has no attribute {name!r}{advice}")

    names = [name for name, value in package.items() if name[0] != "_" and not isinstance(value, ModuleType)]
    package.update(__all__=sorted([*names, *more]), __getattr__=missing, __dir__=lambda: [*package, *more])

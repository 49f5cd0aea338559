"""The manual's tables of settings and of limits, from `minigrad/train/recipes/recipe.py`.

python -m benchmarks.settings
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from benchmarks import pages
from minigrad.nn.activations import FIXED
from minigrad.nn.named import LEARNED
from minigrad.train.recipes import limits
from minigrad.train.recipes.recipe import Recipe
from minigrad.train.recipes.settings import Rule, declared

_KINDS = {"learned": LEARNED, "fixed": FIXED}
_TABLES = {
    "data": ["seed", "data"],
    "model": ["model"],
    "activations": list(LEARNED),
    "training": ["train", "muon"],
    "stage2": ["stage2"],
}


def sections() -> dict[Path, dict[str, str]]:
    kinds = "\n".join(f"- {kind.capitalize()}: {_listed(names)}" for kind, names in _KINDS.items())
    tables = {name: _settings(groups) for name, groups in _TABLES.items()}
    return {
        pages.DOCS / "recipes.md": {"kinds": kinds, **tables},
        pages.DOCS / "files.md": {"limits": _limits()},
    }


def _settings(groups: Sequence[str]) -> str:
    """Settings with the same meaning share a row."""
    rows: dict[str, dict[str, str]] = defaultdict(dict)
    for key, default, rule in declared(Recipe()):
        if key.partition(".")[0] in groups:
            rows[rule.meaning + _choices(rule)][key] = _shown(default)
    cells = [(_listed(defaults), ", ".join(defaults.values()), text) for text, defaults in rows.items()]
    return _table(("key", "default", "meaning"), cells)


def _choices(rule: Rule) -> str:
    kinds = [kind for kind, names in _KINDS.items() if set(names) <= set(rule.choices)]
    others = [f"`{name}`" for name in rule.choices if not any(name in _KINDS[kind] for kind in kinds)]
    words = [f"any {' or '.join(kinds)} activation"] * bool(kinds) + others
    return f": {', '.join(words)}" if words else ""


def _limits() -> str:
    """Shares are left out, since they all end at 1."""
    rows = defaultdict(list)
    for key, _, rule in declared(Recipe()):
        least, most = rule.limits
        if most < math.inf:
            rows[f"{_shown(least)} to " * bool(least) + _shown(most)].append(key)
        elif 1 < rule.below < math.inf:
            rows[f"Below {_shown(rule.below)}"].append(key)
    cells = [(_listed(keys), limit) for limit, keys in rows.items()]
    cells += [
        ("`train.epochs`, `stage2.epochs`, unless `train.patience` ends them", _shown(limits.MOST_EPOCHS)),
        ("Layers", _shown(limits.MOST_LAYERS)),
        ("Weights; one convolution's output or windows for one image", _shown(limits.MOST_VALUES)),
    ]
    return _table(("setting", "limit"), cells)


def _shown(value: Any) -> str:
    if isinstance(value, tuple):
        return f"[{', '.join(map(_shown, value))}]"
    if isinstance(value, (str, bool)):
        return f"`{str(value).lower()}`"
    return f"{value:,}" if isinstance(value, int) else f"{value:g}".replace("e+", "e").replace("e-0", "e-")


def _listed(names: Iterable[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def _table(head: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    first, *rest = (f"| {' | '.join(row)} |" for row in (head, *rows))
    return "\n".join([first, "|---" * len(head) + "|", *rest])


if __name__ == "__main__":
    for page, parts in sections().items():
        pages.fill(page, parts)

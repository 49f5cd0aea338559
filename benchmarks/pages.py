"""Stored results, and the parts of the reports that are generated from them.

Each such part lies between `<!-- name -->` and `<!-- end -->`.
"""

import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

STORED = Path(__file__).parent / "results"
DOCS = Path(__file__).parents[1] / "docs"
REPORTS, IMAGES = DOCS / "reports", DOCS / "images"


def stored_form(results: dict[str, Any] | list[Any]) -> str:
    """JSON with each run on one line, so that a diff shows which runs changed. A list holds several runs."""
    if isinstance(results, dict):
        return json.dumps(results) + "\n"
    return "[\n" + ",\n".join(map(json.dumps, results)) + "\n]\n"


def store(file: Path, results: dict[str, Any] | list[Any]) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(stored_form(results), "utf-8")


def by_seed(folder: Path, name: str) -> list[Any]:
    """What each seed has stored under this name."""
    return [json.loads(file.read_bytes()) for file in sorted(folder.glob(f"{name}-seed-*.json"))]


def milliseconds(ms: float | None) -> str:
    return "" if ms is None else f"{ms:,.{2 if ms < 2 else 1 if ms < 20 else 0}f}"


def filled(page: str, sections: Mapping[str, str]) -> str:
    for name, text in sections.items():
        page = re.sub(rf"(<!-- {name} -->\n).*?(<!-- end -->)", rf"\g<1>{text}\n\g<2>", page, flags=re.DOTALL)
    return page


def fill(page: Path, sections: Mapping[str, str]) -> None:
    page.write_text(filled(page.read_text("utf-8"), sections), "utf-8")

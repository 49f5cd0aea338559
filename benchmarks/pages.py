"""The generated parts of the docs. Each lies between `<!-- name -->` and `<!-- end -->`."""

import re
from collections.abc import Mapping
from pathlib import Path

STORED = Path(__file__).parent / "results"
DOCS = Path(__file__).parents[1] / "docs"
IMAGES = DOCS / "images"


def filled(page: str, sections: Mapping[str, str]) -> str:
    for name, text in sections.items():
        page = re.sub(rf"(<!-- {name} -->\n).*?(<!-- end -->)", rf"\g<1>{text}\n\g<2>", page, flags=re.DOTALL)
    return page


def fill(page: Path, sections: Mapping[str, str]) -> None:
    page.write_text(filled(page.read_text("utf-8"), sections), "utf-8")

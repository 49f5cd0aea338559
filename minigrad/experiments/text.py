"""Tables and numbers for a terminal and for the docs."""

from collections.abc import Sequence


def markdown_table(header: str, rows: Sequence[Sequence[str]], text_columns: int = 1) -> str:
    """A table that is lined up, so that it also reads well in a terminal.

    `header` is written as "name | name". The first columns hold text, and the rest hold numbers.
    """
    columns = []
    for place, cells in enumerate(zip(header.split(" | "), *rows, strict=True)):
        width = max(3, *map(len, cells))
        align, rule = (str.ljust, "-") if place < text_columns else (str.rjust, ":")
        title, *body = (align(cell, width) for cell in cells)
        columns.append([title, rule.rjust(width, "-"), *body])
    return "\n".join(f"| {' | '.join(line)} |" for line in zip(*columns, strict=True))


def number(value: float) -> str:
    """Three digits, and no exponent at usual sizes."""
    return f"{value:,.0f}" if 999.5 <= abs(value) < 1e12 else f"{value:.3g}"

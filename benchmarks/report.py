"""The benchmark's tables and chart. `python -m benchmarks.report` rewrites the docs from stored results."""

import json
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from benchmarks.networks import ROWS
from minigrad.viz import style

RESULTS = Path(__file__).parent / "results" / "cpu.json"
PAGE = Path(__file__).parents[1] / "docs" / "performance.md"
CHART = PAGE.parent / "images" / "speed.png"


def table(header: str, rows: Iterable[Sequence[str]]) -> str:
    lines = [header, "---" + " | --:" * header.count("|"), *map(" | ".join, rows)]
    return "\n".join(f"| {line} |" for line in lines)


def sections(results: dict[str, Any]) -> dict[str, str]:
    """The generated parts of the performance page, by the name of their marker."""
    facts = "Measured on {cpu}, with {threads} threads: Python {python}, NumPy {numpy}, PyTorch {torch}."
    parts = {"machine": facts.format(**results["machine"])}
    if results["steps"]:
        header = "step | minigrad, ms | PyTorch, ms | ratio | target | minigrad, MiB | PyTorch, MiB"
        parts["steps"] = table(header, (_step(name, row) for name, row in results["steps"].items()))
    if times := results.get("tiny-ops"):
        names = {"torch": "PyTorch", "autograd": "HIPS autograd {autograd}", "mygrad": "MyGrad {mygrad}"}
        rows = [
            (names.get(k, k).format(**results["machine"]), f"{t:.1f}", f"{times['minigrad'] / t:.2f}")
            for k, t in times.items()
        ]
        parts["tiny-ops"] = table("library | µs per op | minigrad ÷ it", rows)
    if scaling := results.get("scaling"):
        header = "forward and backward | work | time | memory | peak MiB"
        parts["scaling"] = table(header, (_growth(title, case) for title, case in scaling["cases"].items()))
    return parts


def _step(name: str, result: dict[str, Any]) -> list[str]:
    target = ROWS[name].target
    verdict = "" if target is None else f"≤ {target}" + (", missed" if result["ratio"] > target else "")
    times = [f"{ms:.1f}" if ms < 20 else f"{ms:,.0f}" for ms in result["ms"].values()]
    peaks = ["" if mib is None else f"{mib:,.0f}" for mib in result["peak_mib"].values()]
    return [ROWS[name].title, *times, f"**{result['ratio']:.2f}**", verdict, *peaks]


def _growth(title: str, case: dict[str, Any]) -> list[str]:
    factors = [f"×{case['large'][key] / case['small'][key]:.1f}" for key in ("ms", "peak_mib")]
    return [
        title,
        f"×{case['work']}",
        *factors,
        " to ".join(f"{case[size]['peak_mib']:,.0f}" for size in ("small", "large")),
    ]


def chart(results: dict[str, Any]) -> Any:
    ratios = {ROWS[name].title: row["ratio"] for name, row in results["steps"].items()}
    figure = style.new_figure(7.5, 0.27 * len(ratios) + 0.9)
    ax = figure.subplots()
    bars = ax.barh(
        list(ratios),
        list(ratios.values()),
        color=[style.BLUE if r < 1 else style.RED for r in ratios.values()],
    )
    ax.bar_label(bars, fmt="%.2f", padding=3, fontsize=8)
    ax.axvline(1, color=style.DARK, linestyle="--", linewidth=1)
    ax.text(1, 1.005, "PyTorch", ha="center", va="bottom", fontsize=9, transform=ax.get_xaxis_transform())
    ax.set(xlabel="minigrad's time ÷ PyTorch's (lower is faster)", ylim=(len(ratios) - 0.4, -0.6))
    ax.margins(x=0.08)
    style.tidy(ax)
    return figure


def filled(page: str, results: dict[str, Any]) -> str:
    for name, text in sections(results).items():
        page = re.sub(rf"(<!-- {name} -->\n).*?(<!-- end -->)", rf"\g<1>{text}\n\g<2>", page, flags=re.DOTALL)
    return page


def publish(results: dict[str, Any]) -> None:
    RESULTS.parent.mkdir(exist_ok=True)
    RESULTS.write_text(json.dumps(results, indent=2) + "\n", "utf-8")
    PAGE.write_text(filled(PAGE.read_text("utf-8"), results), "utf-8")
    style.save(chart(results), CHART)


if __name__ == "__main__":
    publish(json.loads(RESULTS.read_text("utf-8")))

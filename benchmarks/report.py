"""The benchmark's tables and chart. `python -m benchmarks.report` rewrites the docs from stored results."""

import json
from collections.abc import Sequence
from string import ascii_uppercase
from typing import Any

from benchmarks.networks import ROWS
from benchmarks.pages import IMAGES, REPORTS, STORED, fill, milliseconds, store
from minigrad.experiments.text import markdown_table
from minigrad.viz import style

RESULTS, PAGE, CHART = STORED / "speed.json", REPORTS / "benchmark.md", IMAGES / "speed.png"


def sections(runs: Sequence[dict[str, Any]]) -> dict[str, str]:
    """The generated parts of the performance page, by the name of their marker.

    `runs` has one for each kind of machine. The first is shown in full, and the others by their ratios.
    """
    facts = "- {letter}: {cpu}, with {threads} threads. Python {python}, NumPy {numpy}, PyTorch {torch}"
    machines = [
        run["machine"] | {"letter": letter} for letter, run in zip(ascii_uppercase, runs, strict=False)
    ]
    lines = [facts.format(**m) + (f", JAX {m['jax']}." if "jax" in m else ".") for m in machines]
    parts, results = {"machine": "\n".join(lines)}, runs[0]
    if names := _measured(runs):
        ratios = " | ".join(f"ratio on {m['letter']}" for m in machines) if len(runs) > 1 else "ratio"
        header = f"step | {ratios} | minigrad, ms | eager | compiled | JAX | minigrad, MiB | eager, MiB"
        parts["steps"] = markdown_table(header, [_step(name, runs) for name in names])
    if times := results.get("tiny-ops"):
        names = {"torch": "PyTorch", "autograd": "HIPS autograd {autograd}", "mygrad": "MyGrad {mygrad}"}
        rows = [
            (names.get(k, k).format(**results["machine"]), f"{t:.1f}", f"{times['minigrad'] / t:.2f}")
            for k, t in times.items()
        ]
        parts["tiny-ops"] = markdown_table("library | µs per op | minigrad ÷ it", rows)
    if scaling := results.get("scaling"):
        header = "forward and backward | work | time | memory | peak MiB"
        cases = [_growth(title, case) for title, case in scaling["cases"].items()]
        parts["scaling"] = markdown_table(header, cases)
    return parts


def _measured(runs: Sequence[dict[str, Any]]) -> list[str]:
    return [name for name in ROWS if any(name in run["steps"] for run in runs)]


def _step(name: str, runs: Sequence[dict[str, Any]]) -> list[str]:
    results = [run["steps"].get(name) for run in runs]
    ratios = [f"**{result['ratio']:.2f}**" if result else "" for result in results]
    first = next(result for result in results if result)
    times = [milliseconds(first["ms"].get(side)) for side in ("minigrad", "eager", "compiled", "jax")]
    peaks = [
        "" if (mib := first["peak_mib"][side]) is None else f"{mib:,.0f}" for side in ("minigrad", "eager")
    ]
    return [ROWS[name].title, *ratios, *times, *peaks]


def _growth(title: str, case: dict[str, Any]) -> list[str]:
    factors = [f"×{case['large'][key] / case['small'][key]:.1f}" for key in ("ms", "peak_mib")]
    return [
        title,
        f"×{case['work']}",
        *factors,
        " to ".join(f"{case[size]['peak_mib']:,.0f}" for size in ("small", "large")),
    ]


def chart(runs: Sequence[dict[str, Any]]) -> Any:
    names, height = _measured(runs), 0.8 / len(runs)
    figure = style.new_figure(7.5, (0.1 + 0.14 * len(runs)) * len(names) + 0.9)
    ax = figure.subplots()
    for i, (run, colour) in enumerate(zip(runs, (style.BLUE, style.ORANGE, style.GREEN), strict=False)):
        places = [names.index(name) - 0.4 + (i + 0.5) * height for name in run["steps"]]
        ratios, label = [row["ratio"] for row in run["steps"].values()], run["machine"]["cpu"]
        ax.bar_label(
            ax.barh(places, ratios, height, color=colour, label=label), fmt="%.2f", padding=3, fontsize=7
        )
    ax.set_yticks(range(len(names)), [ROWS[name].title for name in names])
    figure.legend(loc="outside lower center", ncols=2, frameon=False, fontsize=9)
    ax.axvline(1, color=style.DARK, linestyle="--", linewidth=1)
    ax.text(
        1, 1.005, "the fastest peer", ha="center", va="bottom", fontsize=9, transform=ax.get_xaxis_transform()
    )
    ax.set(xlabel="minigrad's time ÷ the fastest peer's (lower is faster)", ylim=(len(names) - 0.4, -0.6))
    ax.margins(x=0.08)
    style.tidy(ax)
    return figure


def publish(results: dict[str, Any] | None = None) -> None:
    """Store a run's rows in place of the former ones on the same hardware, and rewrite the page."""
    runs = json.loads(RESULTS.read_text("utf-8"))
    if results:
        former = next((run for run in runs if run["machine"]["cpu"] == results["machine"]["cpu"]), results)
        merged = {key: former[key] | results[key] for key in ("machine", "steps")}
        runs = [former | results | merged, *(run for run in runs if run is not former)]
    store(RESULTS, runs)
    fill(PAGE, sections(runs))
    style.save(chart(runs), CHART)


if __name__ == "__main__":
    publish()

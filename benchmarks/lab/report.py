"""The tables and pictures of docs/reports/stability.md, from the stored sweeps."""

import json
from typing import Any

import numpy as np

from benchmarks import pages
from minigrad import viz
from minigrad.experiments.text import markdown_table
from minigrad.stability import Gap, GapCurve
from minigrad.viz.style import band, line_styles, log_if_wide, save

RESULTS, PAGE = pages.STORED / "lab", pages.REPORTS / "stability.md"
_NAMES = {"gamma": "γ", "lr": "learning rate", "rate": "c", "smoothing": "smoothing ε"}
_OF_A_KAF = {"K": "K", "beta": "β", "distance": "distance between the twins"}


def stored(sweep: str) -> list[dict[str, Any]]:
    return json.loads((RESULTS / f"{sweep}.json").read_bytes())


def label(row: dict[str, Any]) -> str:
    return ", ".join(f"{_NAMES.get(key, key)} = {value:,}" for key, value in row["settings"].items())


def number(value: float) -> str:
    return (
        f"{value:,.0f}"
        if abs(value) >= 100
        else np.format_float_positional(value, 2, fractional=False, trim="-")
    )


def spread(values: Any) -> str:
    """The median, and the range."""
    return f"{number(np.median(values))} ({number(min(values))}–{number(max(values))})"


def curves(row: dict[str, Any]) -> list[GapCurve]:
    seeds = zip(row["steps"], row["train"], row["test"], strict=True)
    return [GapCurve(np.array(steps), list(map(Gap, train, test))) for steps, train, test in seeds]


def kaf_row(row: dict[str, Any]) -> list[str]:
    onset = np.median([np.inf if (step := curve.onset()) is None else step for curve in curves(row)])
    losses = (number(np.median(np.array(row[part])[:, -1])) for part in ("train", "test"))
    ratios = [curve.ratio[-1] for curve in curves(row)]
    return [label(row), *losses, spread(ratios), "never" if np.isinf(onset) else f"{onset:,.0f}"]


def twins_row(row: dict[str, Any]) -> list[str]:
    at = [row["steps"][0].index(step) for step in (300, 1000, 3000)]
    means = (np.mean(row[key], axis=0)[at] for key in ("distance", "loss", "gap"))
    return [label(row), *(" → ".join(f"{value:.2f}" for value in mean) for mean in means)]


def hardt_row(row: dict[str, Any]) -> list[str]:
    numbers = (number(np.mean(row[key])) for key in ("K", "beta", "bound", "measured"))
    ratios = np.divide(row["bound"], row["measured"])
    return [label(row) or "c = 1", *numbers, number(ratios.min())]


def polynomial_table() -> str:
    cells: dict[str, dict[str, str]] = {}
    for row in stored("polynomial"):
        errors = [error for error in row["error"] if error is not None]
        lost = len(row["error"]) - len(errors)
        parts = [f"{np.median(errors):.1f}"] if errors else []
        basis, optimizer = row["settings"].values()
        cells.setdefault(basis, {})[optimizer] = ", ".join(parts + [f"{lost} diverged"] * bool(lost))
    header = " | ".join(["basis", *next(iter(cells.values()))])
    return markdown_table(header, [[basis, *row.values()] for basis, row in cells.items()])


def constants_by_setting() -> dict[str, list[dict[str, Any]]]:
    groups: dict[str, list[dict[str, Any]]] = {}
    for row in stored("constants"):
        groups.setdefault(next(iter(row["settings"])), []).append(row)
    return groups


def constants_row(name: str, rows: list[dict[str, Any]]) -> list[str]:
    first, last = rows[0], rows[-1]
    ends = (f"{number(np.median(first[key]))} → {number(np.median(last[key]))}" for key in ("K", "beta"))
    return [f"{_NAMES.get(name, name)}, {first['settings'][name]} → {last['settings'][name]}", *ends]


def sections() -> dict[str, str]:
    tables = {
        "kaf": ("setting | training loss | test loss | their ratio | onset, steps", kaf_row),
        "twins": ("setting | distance | largest difference in loss | gap", twins_row),
        "hardt": ("setting | K | β | bound | measured | bound ÷ measured, at least", hardt_row),
    }
    parts = {
        name: markdown_table(header, [line(row) for row in stored(name)])
        for name, (header, line) in tables.items()
    }
    constants = [constants_row(name, rows) for name, rows in constants_by_setting().items()]
    parts["constants"] = markdown_table("setting | K | β", constants)
    theorem = [[label(row), *(spread(row[key]) for key in _OF_A_KAF)] for row in stored("kaf-constants")]
    parts["kaf-constants"] = markdown_table("setting | K | β | distance", theorem)
    parts["polynomial"] = polynomial_table()
    return parts


def draw() -> None:
    figure, axes = viz.subplots(1, 2, size=(5.0, 3.6))
    pair = {label(row): curves(row) for row in stored("kaf") if label(row) in ("γ = 0.005", "γ = 1")}
    viz.gaps(pair, axes[0])
    viz.gaps(pair, axes[1], ratio=False)
    save(figure, pages.IMAGES / "kaf-gap.png")

    groups = constants_by_setting()
    figure, axes = viz.subplots(1, len(groups), size=(2.8, 3.0))
    for ax, (name, rows) in zip(axes, groups.items(), strict=True):
        xs = [row["settings"][name] for row in rows]
        for (key, symbol), style in zip([("K", "K"), ("beta", "β")], line_styles(), strict=False):
            band(ax, xs, np.transpose([row[key] for row in rows]), symbol, style)
        ax.set(xscale="linear" if name == "depth" else "log", yscale="log", xlabel=_NAMES.get(name, name))
        ax.set(xticks=xs, xticklabels=xs)
        ax.minorticks_off()
    axes[0].set_ylabel("estimate")
    axes[0].legend(frameon=False)
    save(figure, pages.IMAGES / "constants.png")


def draw_kaf_constants() -> None:
    rows = {tuple(row["settings"].values()): row for row in stored("kaf-constants")}
    gammas, widths = (sorted(set(values)) for values in zip(*rows, strict=True))
    by_gamma = {f"width {w}": [rows[g, w] for g in gammas] for w in widths}
    by_width = {f"γ = {g}": [rows[g, w] for w in widths] for g in gammas}
    figure, axes = viz.subplots(2, 3, size=(3.6, 2.9))
    for panels, name, xs, lines in zip(
        axes, ["γ", "width"], [gammas, widths], [by_gamma, by_width], strict=True
    ):
        for ax, (key, title) in zip(panels, _OF_A_KAF.items(), strict=True):
            for (text, line), style in zip(lines.items(), line_styles(), strict=False):
                band(ax, xs, np.transpose([row[key] for row in line]), text, style)
            ax.set(xscale="log", xlabel=name, ylabel=title, xticks=xs, xticklabels=xs)
            log_if_wide(ax, [value for row in rows.values() for value in row[key]])
            ax.minorticks_off()
        panels[-1].legend(frameon=False, fontsize=8, loc="center left", bbox_to_anchor=(1, 0.5))
    save(figure, pages.IMAGES / "kaf-constants.png")


def publish() -> None:
    draw()
    draw_kaf_constants()
    pages.fill(PAGE, sections())

"""What `python -m benchmarks.cifar cifar-paper` has stored, as a table and pictures beside the paper's."""

import statistics
from pathlib import Path
from typing import Any

from benchmarks import pages, papers, two_stages
from minigrad import viz
from minigrad.experiments.paper.rows import ROWS
from minigrad.experiments.text import markdown_table
from minigrad.viz.style import render

RESULTS, PAGE = pages.STORED / "cifar", papers.PAGE
LESSON_PICTURE = pages.DOCS.parent / "lessons" / "images" / "09-paper.png"
Run = dict[str, Any]


def stored(name: str) -> list[list[Run]]:
    return pages.by_seed(RESULTS, f"{name}-cpu")


def _line(title: str, runs: list[Run], row: str) -> list[str]:
    return [
        title,
        two_stages.mean_and_each([run["test_error"] for run in runs]),
        f"{statistics.mean(run['validation_error'] for run in runs):.2f}",
        " + ".join(str(stage["epochs"]) for stage in runs[0]["stages"]),
        f"{max(run['seconds'] for run in runs) / 60:.0f}",
        f"{ROWS[row].mean:.2f}",
        ROWS[row].epochs,
    ]


def sections() -> dict[str, str]:
    learned, kept = (list(arm) for arm in zip(*stored("cifar-paper"), strict=True))
    lines = [
        _line("`cifar-paper`: Fourier in two stages", learned, "cifar-two-stage-dropout"),
        _line("No swap: the convolutions keep ReLU", kept, "cifar-relu-npf-dropout"),
    ]
    if relu := [run for (run,) in stored("cifar-paper-relu")]:
        lines.append(_line("ReLU in every layer", relu, "cifar-relu-dropout"))
    header = "network | test error, % | validation | epochs | minutes | paper's error | its epochs"
    return {"cifar-paper": markdown_table(header, lines)}


def draw(run: Path) -> None:
    """The learned shapes of a run folder, for the report and for lesson 9."""
    (pages.IMAGES / "figure-1.png").write_bytes(render(viz.activations(run, most=8), "png"))
    LESSON_PICTURE.write_bytes(render(viz.changes(run), "png"))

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
ARMS = {  # each with the paper's row
    "`cifar-paper`: Fourier in two stages": "cifar-two-stage-dropout",
    "No swap: Fourier in the dense layers only": "cifar-relu-npf-dropout",
    "ReLU in every layer": "cifar-relu-dropout",
}
Run = dict[str, Any]


def arms(device: str) -> list[list[Run]]:
    """The runs of the recipe, of stage 2 without the swap, and of ReLU in every layer, each by seed."""
    files = (pages.by_seed(RESULTS, f"{name}-{device}") for name in ("cifar-paper", "cifar-paper-relu"))
    return [list(arm) for seeds in files for arm in zip(*seeds, strict=True)]


def _errors(runs: list[Run]) -> list[str]:
    validation = statistics.mean(run["validation_error"] for run in runs)
    return [two_stages.mean_and_each([run["test_error"] for run in runs]), f"{validation:.2f}"]


def sections() -> dict[str, str]:
    on_cpu, on_gpu = [], []
    for (title, row), runs in zip(ARMS.items(), arms("cpu"), strict=True):
        minutes = max(run["seconds"] for run in runs) / 60
        on_cpu.append([title, *_errors(runs), f"{minutes:.0f}", f"{ROWS[row].mean:.2f}", ROWS[row].epochs])
    learned, *_ = seeded = arms("cuda")
    for title, runs in zip(ARMS, seeded, strict=True):
        verdict = ["", ""] if runs is learned else papers.judged(papers.paired_leads(learned, runs))
        on_gpu.append([title, *_errors(runs), *verdict])
    errors = "network | test error, % | validation"
    return {
        "cifar-paper": markdown_table(f"{errors} | minutes | paper's error | its epochs", on_cpu),
        "cifar-paper-gpu": markdown_table(f"{errors} | lead of `cifar-paper` | a gain", on_gpu),
    }


def draw(run: Path) -> None:
    """The learned shapes of a run folder, for the report and for lesson 9."""
    (pages.IMAGES / "figure-1.png").write_bytes(render(viz.activations(run, most=8), "png"))
    LESSON_PICTURE.write_bytes(render(viz.changes(run), "png"))

"""The stored results of a scale, as a table beside the paper's and as its Figures 1 and 2."""

import json
import statistics
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

from minigrad import viz
from minigrad.experiments.paper.rows import ROWS
from minigrad.experiments.text import markdown_table
from minigrad.storage.files import Folder, is_picture_of_any_format
from minigrad.train.run_folders.folder import RunFolder
from minigrad.viz.style import as_text, new_figure, render

Results: TypeAlias = Mapping[str, Sequence[Path]]  # each row's files, one for each seed

_HEADER = "row | seeds | test error | best | lowest seen | best | paper | best | epochs | paper's | time"
_SHOWN = ("cifar-two-stage-dropout", "cifar-two-stage", "mnist-cnn-npfc-npf-dropout")  # by preference


def stored(root: Path) -> dict[str, list[Path]]:
    """All results under the folder of one scale."""
    return {name: files for name in ROWS if (files := sorted((root / name).glob("seed-*.json")))}


def read(files: Sequence[Path]) -> list[dict[str, Any]]:
    return [json.loads(file.read_bytes()) for file in files]


def table(results: Results) -> str:
    return markdown_table(_HEADER, [_line(name, read(files)) for name, files in results.items()])


def _line(name: str, runs: Sequence[Mapping[str, Any]]) -> list[str]:
    row, cells = ROWS[name], [name, str(len(runs))]
    for key in ("test_error", "lowest_test_error"):
        errors = [run[key] for run in runs]
        cells += [spread(errors), f"{min(errors):.2f}"]
    cells += ["" if value is None else f"{value:.2f}" for value in (row.mean, row.best)]
    stages = zip(*([stage["epochs"] for stage in run["stages"]] for run in runs), strict=True)
    epochs = " + ".join(f"{statistics.mean(counts):.0f}" for counts in stages)
    return [*cells, epochs, row.epochs, duration(statistics.mean(run["seconds"] for run in runs))]


def spread(values: Sequence[float]) -> str:
    deviation = f" ± {statistics.stdev(values):.2f}" if len(values) > 1 else ""
    return f"{statistics.mean(values):.2f}{deviation}"


def duration(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:.1f} h"


def folder_for_figures(root: Path) -> Folder:
    """It refuses if a file of the user's has a figure's name."""
    names = [f"figure-{number}.png" for number in ("1", "2a", "2b")]
    kinds = dict.fromkeys(names, is_picture_of_any_format) if stored(root) else {}
    folder = Folder(root, kinds, proof=names[-1])
    folder.check(root / name for name in names)
    return folder


def draw(results: Results, out: Folder) -> list[Path]:
    """Those of the paper's Figures 1, 2a and 2b that these rows allow. Returns the files."""
    figures = {}
    by_preference = [name for name in (*_SHOWN, *results) if name in results]
    folders = (RunFolder(results[name][0].with_suffix("")) for name in by_preference)
    if folder := next((folder for folder in folders if folder.shapes.exists()), None):
        figures["figure-1"] = viz.activations(folder.path, most=8)
        figures["figure-1"].suptitle(f"{folder.path.parent.name}, {folder.path.name}", fontsize=10)
    if staged := [name for name in by_preference if len(read(results[name])[0]["stages"]) > 1]:
        figures["figure-2a"] = viz.training(results[staged[0]][0])
        figures["figure-2a"].suptitle(f"{staged[0]}, {results[staged[0]][0].stem}", fontsize=10)
    if results:
        figures["figure-2b"] = _against_updates(results)
    for name, figure in figures.items():
        out.write(out.path / f"{name}.png", render(figure, "png"))
    return [out.path / f"{name}.png" for name in figures]


def _against_updates(results: Results) -> Any:
    panels: dict[str, dict[str, Sequence[Path]]] = {}
    for name, files in results.items():
        row = ROWS[name]
        if row.data == "mnist":
            title = f"MNIST, {name.split('-')[1].upper()}" + ", dropout" * name.endswith("dropout")
        else:
            title = read(files[:1])[0]["data"]["name"] + ", dropout" * name.endswith("dropout")
            title += ", one long stage" if row.long else ", other second stages" * (row.mean is None)
        short = name.removesuffix("-dropout").split("-", 2 if row.data == "mnist" else 1)[-1]
        panels.setdefault(as_text(title), {})[short] = files
    columns = min(2, len(panels))
    rows = -(-len(panels) // columns)
    figure = new_figure(5.6 * columns, 3.5 * rows)
    for place, (title, runs) in enumerate(panels.items(), 1):
        ax = figure.add_subplot(rows, columns, place, title=title)
        viz.compare(runs, ax, against="steps")
    return figure

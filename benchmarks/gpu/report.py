"""Take a folder of results into docs/reports/gpu.md: `python -m benchmarks.gpu.report DIR`."""

import json
import sys
from pathlib import Path
from typing import Any

from benchmarks import pages
from benchmarks.gpu.step import ROWS
from minigrad.experiments.text import markdown_table

PAGE, RESULTS = pages.REPORTS / "gpu.md", pages.STORED / "gpu.json"


def read(folder: Path) -> dict[str, Any]:
    return {file.stem: json.loads(file.read_bytes()) for file in sorted(folder.glob("*.json"))}


def as_text(results: dict[str, Any]) -> str:
    machine, tests, training = results["machine"], results.get("tests"), results.get("training", {})
    versions = {part["torch"] for part in results.values() if part.get("torch")}
    peer = f"PyTorch {versions.pop()}" if versions else "no PyTorch for this device"
    lines = [f"Measured{' at toy sizes' * machine['toy']} on: {machine['hardware']}; {peer}.", ""]
    if tests:
        line = "- Of the GPU tests, {passed} passed, {failed} failed and {error} could not start.".format(
            **tests
        )
        lines.append(line + (" The rest ran out of time." if tests["status"] == "out of time" else ""))
    if training.get("status") == "finished":
        line = (
            "- Training on `{data}`: {test_error:.2f}% test error after {epochs} epochs, in {seconds:.0f} s."
        )
        lines.append(line.format(**training))
    else:
        lines.append(f"- Training: {training.get('status', 'not run')}.")
    rows = [
        [
            row,
            _time(results.get(f"{row}.eager", {})),
            *(_ratio(results, row, p) for p in ("eager", "compiled")),
        ]
        for row in ROWS
    ]
    return "\n".join(
        [*lines, "", markdown_table("step | minigrad, ms | ratio to eager PyTorch | to compiled", rows)]
    )


def _time(part: dict[str, Any]) -> str:
    return f"{part['ms']['minigrad']:.1f}" if "ms" in part else ""


def _ratio(results: dict[str, Any], row: str, peer: str) -> str:
    part = results.get(f"{row}.{peer}", {"status": "not run"})
    if peer in part.get("ms", {}):
        return f"{part['ms']['minigrad'] / part['ms'][peer]:.2f}"
    return "no PyTorch" if part["status"] == "finished" else part["status"]


def sections() -> dict[str, str]:
    return {"results": as_text(json.loads(RESULTS.read_bytes()))}


def publish(folder: Path) -> None:
    results = read(folder)
    if "machine" not in results:
        raise ValueError(f"{folder}: holds no results of `python -m benchmarks.gpu`")
    if results["machine"]["toy"]:
        raise ValueError(f"{folder}: was run with --toy, and such sizes say nothing about speed")
    pages.store(RESULTS, results)
    pages.fill(PAGE, sections())


if __name__ == "__main__":
    if len(sys.argv) != 2 or sys.argv[1].startswith("-"):
        sys.exit(__doc__)
    try:
        publish(Path(sys.argv[1]))
    except ValueError as error:
        sys.exit(str(error))
    print(f"Wrote {PAGE}.")

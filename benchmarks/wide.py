"""Time the programs of `programs.py` against eager PyTorch. With no rows named, run them all."""

import argparse
import json
import statistics
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks import sides, steps
from benchmarks.libraries import Library
from benchmarks.pages import REPORTS, STORED, fill, milliseconds, store
from benchmarks.programs import PROGRAMS

RESULTS, PAGE = STORED / "wide.json", REPORTS / "benchmark.md"
SIZES = ("small", "large")
ROWS = [f"{name}-{size}" for name in PROGRAMS for size in SIZES]


def side(name: str, row: str, folder: Path, dtype: str = "float32") -> tuple[Any, Callable[[], Any]]:
    """A model and its step. minigrad goes first, and leaves its weights for PyTorch."""
    lib, (program, size) = Library(name, dtype), row.rsplit("-", 1)
    if lib.is_ours:
        sys.modules["minigrad"].manual_seed(0)
    model, loss = PROGRAMS[program][1](lib, *PROGRAMS[program][2][SIZES.index(size)])
    if lib.is_ours:
        np.savez(folder / "start.npz", **{key: p.data for key, p in model.astype(dtype).named_parameters()})
    else:
        start = {key: lib.tensor(array) for key, array in np.load(folder / "start.npz").items()}
        model.to(lib.normal(0).dtype).load_state_dict(start, strict=False)  # buffers start alike
    optimizer = lib.optim.Adam(model.parameters(), lr=1e-5)
    # The first step is compared, and the libraries draw other masks.
    resting = [layer.eval() for layer in model.modules() if isinstance(layer, lib.nn.Dropout)]

    def step() -> Any:
        optimizer.zero_grad()
        (value := loss()).backward()
        optimizer.step()
        while resting:
            resting.pop().train()
        return value

    return model, step


def sections(results: dict[str, Any] | None = None) -> dict[str, str]:
    from minigrad.experiments.text import markdown_table

    results = results or json.loads(RESULTS.read_bytes())
    rows, ratios = results["steps"], [row["ratio"] for row in results["steps"].values()]

    def cells(row: Any) -> list[str]:
        if not row:
            return [""] * 3
        peaks = " : ".join(f"{mib or 0:,.0f}" for mib in row["peak_mib"].values())
        return [f"**{row['ratio']:.2f}**", " : ".join(map(milliseconds, row["ms"].values())), peaks]

    lines = [
        [title, *(cell for size in SIZES for cell in cells(rows.get(f"{name}-{size}")))]
        for name, (title, *_) in PROGRAMS.items()
        if any(f"{name}-{size}" in rows for size in SIZES)
    ]
    summary = (
        f"Over these {len(rows)} rows, the geometric mean of the ratio is "
        f"**{statistics.geometric_mean(ratios):.2f}**. "
        f"We are ahead on {sum(ratio < 1 for ratio in ratios)}, and the worst ratio is {max(ratios):.2f}. "
        f"Measured on: {results['machine']['cpu']}, with {results['machine']['threads']} threads."
    )
    return {"wide": markdown_table("program | small | ms | MiB | large | ms | MiB", lines) + "\n\n" + summary}


def main() -> None:
    from minigrad.core.threads import cores

    parser = argparse.ArgumentParser(prog="python -m benchmarks.wide", description=__doc__)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"{', '.join(PROGRAMS)}; or as in lstm-small")
    parser.add_argument("--threads", type=int, default=len(cores()))
    parser.add_argument("--turns", type=int, default=3, help="how often each side is timed")
    parser.add_argument("--seconds", type=float, default=0.25, help="the length of a turn")
    parser.add_argument("--publish", action="store_true", help="store these rows, and rewrite the report")
    args = parser.parse_args()
    if unknown := set(args.rows) - {*ROWS, *PROGRAMS}:
        parser.error(f"no such row: {', '.join(sorted(unknown))}")
    results: dict[str, Any] = {"machine": steps.machine(args.threads), "steps": {}}
    for row in (row for row in ROWS if not args.rows or {row, row.rsplit("-", 1)[0]} & {*args.rows}):
        results["steps"][row] = steps.compare(row, args.threads, args.turns, args.seconds, ["eager"], "wide")
        print(f"{row}: {results['steps'][row]['ratio']:.2f}", file=sys.stderr)
    print(sections(results)["wide"])
    if args.publish:
        if RESULTS.exists() and (former := json.loads(RESULTS.read_bytes()))["machine"] == results["machine"]:
            results["steps"] = former["steps"] | results["steps"]
        store(RESULTS, results)
        fill(PAGE, sections())


if __name__ == "__main__":
    if sys.argv[1:2] in (["minigrad"], ["eager"]):  # one side, which `steps.started` has started
        name, row, folder, dtype = sys.argv[1:]
        sides.serve(name, folder, *side(name, row, Path(folder), dtype))
    else:
        main()

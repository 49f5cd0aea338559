"""Run the named sweeps and store their results. Then rewrite docs/stability.md from all that are stored."""

import argparse
import json

from threadpoolctl import threadpool_limits

from benchmarks.lab import experiments, report

parser = argparse.ArgumentParser(prog="python -m benchmarks.lab", description=__doc__)
parser.add_argument("sweeps", nargs="*", metavar="SWEEP", help=f"all, or of {', '.join(experiments.SWEEPS)}")
names = parser.parse_args().sweeps
if unknown := set(names) - {"all", *experiments.SWEEPS}:
    parser.error(f"no such sweep: {', '.join(sorted(unknown))}")
for name in experiments.SWEEPS if "all" in names else names:
    with threadpool_limits(1):
        lines = ",\n".join(map(json.dumps, experiments.run(name)))
    (report.RESULTS / f"{name}.json").write_text(f"[\n{lines}\n]\n", "utf-8")
report.publish()

"""Run the named sweeps and store their results. Then rewrite docs/reports/stability.md from all stored."""

import argparse

from threadpoolctl import threadpool_limits

from benchmarks import pages
from benchmarks.lab import experiments, report

parser = argparse.ArgumentParser(prog="python -m benchmarks.lab", description=__doc__)
parser.add_argument("sweeps", nargs="*", metavar="SWEEP", help=f"all, or of {', '.join(experiments.SWEEPS)}")
names = parser.parse_args().sweeps
if unknown := set(names) - {"all", *experiments.SWEEPS}:
    parser.error(f"no such sweep: {', '.join(sorted(unknown))}")
for name in experiments.SWEEPS if "all" in names else names:
    with threadpool_limits(1):
        pages.store(report.RESULTS / f"{name}.json", experiments.run(name))
report.publish()

"""minigrad against its peers. `python -m benchmarks` runs all of docs/reports/benchmark.md."""

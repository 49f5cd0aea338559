"""All that we want to know from a GPU, in one command. docs/reports/gpu.md describes it."""

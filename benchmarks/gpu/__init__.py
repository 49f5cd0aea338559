"""All that we want to know from a GPU, in one command. docs/gpu.md describes it."""

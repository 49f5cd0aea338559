"""Fused CUDA kernels. Blocks that suit a CPU's cache are wrong on a GPU, where each call costs a launch.

Each `.cu` file is compiled by CuPy on first use, for one dtype. No kernel uses atomics or shared memory:
a thread writes only what it owns, so results repeat bit for bit, and the tests can run the same source
on a CPU, one thread after another.
"""

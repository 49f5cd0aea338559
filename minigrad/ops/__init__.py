"""Each op's formula, forward and gradient, side by side. `minigrad.functional` has their public names.

An op computes its value on bare arrays and hands `record` one rule per input. A rule gets `grad`,
the gradient of the op's output, and `y`, that output.
"""

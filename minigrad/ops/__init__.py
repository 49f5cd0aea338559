"""Each op's formula, forward and gradient, side by side. `minigrad.functional` has their public names.

The ops that are also methods, such as `exp` and `sum`, stand in `core/tensor.py`.
"""

"""`minigrad compare`: fixed and learned activations on one task, with all else held equal."""

"""The engine: tensors, the graph that they record, and the walk back through it."""

"""Pictures, from a model or from a run folder. Each function takes an `ax` and returns the figure.

matplotlib is imported only when something is drawn. No window opens, and its settings stay untouched.
"""

from minigrad.viz.examples import examples
from minigrad.viz.graph import graph
from minigrad.viz.shapes import activations
from minigrad.viz.training import training

__all__ = ["activations", "examples", "graph", "training"]

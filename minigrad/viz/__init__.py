"""Pictures, from a model or from a run folder. Each function takes an `ax` and returns the figure.

matplotlib is imported only when something is drawn. No window opens, and its settings stay untouched.
"""

from minigrad.viz.anatomy import overlay, slopes, terms
from minigrad.viz.animation import animate
from minigrad.viz.changes import changes
from minigrad.viz.comparison import compare
from minigrad.viz.effects import columns
from minigrad.viz.examples import examples
from minigrad.viz.graph import graph
from minigrad.viz.images import filters, mistakes
from minigrad.viz.learned import activations
from minigrad.viz.stability import gaps, twins
from minigrad.viz.style import subplots
from minigrad.viz.training import training

__all__ = [
    "activations",
    "animate",
    "changes",
    "columns",
    "compare",
    "examples",
    "filters",
    "gaps",
    "graph",
    "mistakes",
    "overlay",
    "slopes",
    "subplots",
    "terms",
    "training",
    "twins",
]

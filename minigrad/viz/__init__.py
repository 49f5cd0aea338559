"""Pictures, from a model or from a run folder. Each function takes an `ax` and returns the figure.

matplotlib is imported only when something is drawn. No window opens, and its settings stay untouched.
"""

from minigrad.core.public import publish as _publish
from minigrad.viz.anatomy import overlay as overlay
from minigrad.viz.anatomy import slopes as slopes
from minigrad.viz.anatomy import terms as terms
from minigrad.viz.animation import animate as animate
from minigrad.viz.changes import changes as changes
from minigrad.viz.comparison import compare as compare
from minigrad.viz.effects import columns as columns
from minigrad.viz.graph import graph as graph
from minigrad.viz.images import examples as examples
from minigrad.viz.images import filters as filters
from minigrad.viz.images import mistakes as mistakes
from minigrad.viz.learned import activations as activations
from minigrad.viz.stability import gaps as gaps
from minigrad.viz.stability import twins as twins
from minigrad.viz.style import subplots as subplots
from minigrad.viz.training import training as training

_publish(globals())

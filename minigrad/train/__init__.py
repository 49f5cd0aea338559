"""Training: `fit` for your own model and arrays, and recipes that build on it and keep a run folder."""

from minigrad.core.public import publish as _publish
from minigrad.train.answers import evaluate as evaluate
from minigrad.train.curves import ShapeLog as ShapeLog
from minigrad.train.evaluation import Score as Score
from minigrad.train.guards import TrainingDiverged as TrainingDiverged
from minigrad.train.history import Epoch as Epoch
from minigrad.train.history import History as History
from minigrad.train.loop import fit as fit
from minigrad.train.loop import steps as steps
from minigrad.train.recipes.recipe import Recipe as Recipe
from minigrad.train.recipes.recipe import load_recipe as load_recipe
from minigrad.train.run_folders.run import run_recipe as run_recipe
from minigrad.train.run_folders.trained import TrainedModel as TrainedModel
from minigrad.train.run_folders.trained import adopt_model as adopt_model
from minigrad.train.run_folders.trained import load_run as load_run
from minigrad.train.stages import fit_two_stages as fit_two_stages
from minigrad.train.weights import load_weights as load_weights
from minigrad.train.weights import save_weights as save_weights

_publish(globals())

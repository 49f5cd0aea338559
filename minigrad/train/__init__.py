"""Training: `fit` for your own model and arrays, and recipes that build on it and keep a run folder."""

from minigrad.train.curves import ShapeLog
from minigrad.train.evaluation import evaluate
from minigrad.train.history import Epoch, History
from minigrad.train.loop import TrainingDiverged, fit
from minigrad.train.recipes.recipe import Recipe, load_recipe
from minigrad.train.run_folders.run import run_recipe
from minigrad.train.run_folders.trained import TrainedModel, load_run
from minigrad.train.stages import fit_two_stages
from minigrad.train.tally import Score
from minigrad.train.weights import load_weights, save_weights

__all__ = [
    "Epoch",
    "History",
    "Recipe",
    "Score",
    "ShapeLog",
    "TrainedModel",
    "TrainingDiverged",
    "evaluate",
    "fit",
    "fit_two_stages",
    "load_recipe",
    "load_run",
    "load_weights",
    "run_recipe",
    "save_weights",
]

"""Training: `fit` for your own model and arrays, and recipes that build on it and keep a run folder."""

from minigrad.train.evaluation import Score, evaluate
from minigrad.train.history import Epoch, History
from minigrad.train.loop import TrainingDiverged, fit
from minigrad.train.recipe import Recipe, load_recipe
from minigrad.train.run import run_recipe
from minigrad.train.shapes import ShapeLog
from minigrad.train.stages import fit_two_stages
from minigrad.train.tensor_files import load_weights, save_weights
from minigrad.train.trained import TrainedModel, load_run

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

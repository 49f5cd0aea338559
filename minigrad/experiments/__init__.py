"""Whole jobs, as the command line runs them."""

from minigrad.experiments.prediction import predict
from minigrad.experiments.single_run import plot, train

__all__ = ["plot", "predict", "train"]

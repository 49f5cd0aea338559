"""Whole jobs, as the command line runs them."""

from minigrad.experiments.paper.reproduction import reproduce
from minigrad.experiments.prediction import predict
from minigrad.experiments.single_run import plot, train

__all__ = ["plot", "predict", "reproduce", "train"]

"""Whole jobs, as the command line runs them."""

from minigrad.experiments.comparison.command import compare
from minigrad.experiments.paper.reproduction import reproduce
from minigrad.experiments.prediction import predict
from minigrad.experiments.single_run import plot, train
from minigrad.experiments.table_prediction import predict_table

__all__ = ["compare", "plot", "predict", "predict_table", "reproduce", "train"]

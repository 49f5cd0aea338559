"""Optimisers, learning-rate schedules and max-norm."""

from minigrad.guards import habits as _habits
from minigrad.optim.constraints import clip_grad_norm_, max_norm
from minigrad.optim.muon import Muon
from minigrad.optim.optimizers import SGD, Adam, AdamW, Optimizer
from minigrad.optim.schedules import Scheduler, constant, cosine, inverse_time, linear, step_decay

__all__ = [
    "SGD",
    "Adam",
    "AdamW",
    "Muon",
    "Optimizer",
    "Scheduler",
    "clip_grad_norm_",
    "constant",
    "cosine",
    "inverse_time",
    "linear",
    "max_norm",
    "step_decay",
]

__getattr__ = _habits.refuser(__name__, _habits.OPTIM)

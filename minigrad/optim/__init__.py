"""Optimisers, learning-rate schedules and max-norm."""

from minigrad.optim.constraints import clip_grad_norm_, max_norm
from minigrad.optim.optimizers import SGD, Adam, AdamW, Optimizer
from minigrad.optim.schedules import Scheduler, constant, cosine, inverse_time, step_decay

__all__ = [
    "SGD",
    "Adam",
    "AdamW",
    "Optimizer",
    "Scheduler",
    "clip_grad_norm_",
    "constant",
    "cosine",
    "inverse_time",
    "max_norm",
    "step_decay",
]

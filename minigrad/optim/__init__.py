"""Optimisers, learning-rate schedules and max-norm."""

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


def __getattr__(name: str) -> object:
    hint = (
        ". Write optim.Scheduler(optimizer, optim.cosine(), total_steps), and call its step() after each "
        "of the optimiser's, or pass schedule=optim.cosine() to fit. optim.step_decay is like MultiStepLR"
    )
    raise AttributeError(f"minigrad.optim has no {name!r}{hint if name == 'lr_scheduler' else ''}")

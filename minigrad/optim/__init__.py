"""Optimisers, learning-rate schedules and max-norm."""

from minigrad.core.public import publish as _publish
from minigrad.guards import habits as _habits
from minigrad.optim.constraints import clip_grad_norm_ as clip_grad_norm_
from minigrad.optim.constraints import max_norm as max_norm
from minigrad.optim.lbfgs import LBFGS as LBFGS
from minigrad.optim.muon import Muon as Muon
from minigrad.optim.optimizers import SGD as SGD
from minigrad.optim.optimizers import Adam as Adam
from minigrad.optim.optimizers import AdamW as AdamW
from minigrad.optim.optimizers import Optimizer as Optimizer
from minigrad.optim.schedules import Scheduler as Scheduler
from minigrad.optim.schedules import constant as constant
from minigrad.optim.schedules import cosine as cosine
from minigrad.optim.schedules import inverse_time as inverse_time
from minigrad.optim.schedules import linear as linear
from minigrad.optim.schedules import step_decay as step_decay

_publish(globals(), _habits.OPTIM)

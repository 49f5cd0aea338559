"""A small, fast autodiff engine whose networks learn their own activation functions."""

from typing import TYPE_CHECKING as _TYPE_CHECKING

import minigrad.kernels  # the fast forms; all else works without this line
import minigrad.ops.numpy_functions  # noqa: F401
from minigrad import backend as backend
from minigrad import functional as functional
from minigrad import nn as nn
from minigrad import optim as optim
from minigrad._version import __version__ as __version__
from minigrad.backend import manual_seed as manual_seed
from minigrad.core.engine import grad as grad
from minigrad.core.gradcheck import GradcheckError as GradcheckError
from minigrad.core.gradcheck import gradcheck as gradcheck
from minigrad.core.modes import detect_anomaly as detect_anomaly
from minigrad.core.modes import enable_grad as enable_grad
from minigrad.core.modes import no_grad as no_grad
from minigrad.core.modes import plain_ops as plain_ops
from minigrad.core.public import publish as _publish
from minigrad.core.tensor import Tensor as Tensor
from minigrad.core.tensor import record as record
from minigrad.core.tensor import tensor as tensor
from minigrad.guards import habits as _habits
from minigrad.ops import *  # noqa: F403
from minigrad.ops.creation import arange as arange
from minigrad.ops.creation import linspace as linspace
from minigrad.ops.creation import ones as ones
from minigrad.ops.creation import ones_like as ones_like
from minigrad.ops.creation import rand as rand
from minigrad.ops.creation import randint as randint
from minigrad.ops.creation import randn as randn
from minigrad.ops.creation import zeros as zeros
from minigrad.ops.creation import zeros_like as zeros_like

if _TYPE_CHECKING:  # the lab, which loads at its first use
    from minigrad import data as data
    from minigrad import experiments as experiments
    from minigrad import export as export
    from minigrad import ranks as ranks
    from minigrad import stability as stability
    from minigrad import train as train
    from minigrad import viz as viz

_LAB = "data", "experiments", "export", "ranks", "stability", "train", "viz"
_publish(globals(), _habits.FUNCTIONS, "__version__", "backend", "functional", "nn", "optim", *_LAB)

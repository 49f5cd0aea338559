"""The engine: tensors, the graph that they record, and the walk back through it."""

from minigrad.core.engine import grad
from minigrad.core.gradcheck import GradcheckError, gradcheck
from minigrad.core.modes import detect_anomaly, enable_grad, no_grad, plain_ops
from minigrad.core.tensor import Tensor, record, tensor

__all__ = [
    "GradcheckError",
    "Tensor",
    "detect_anomaly",
    "enable_grad",
    "grad",
    "gradcheck",
    "no_grad",
    "plain_ops",
    "record",
    "tensor",
]

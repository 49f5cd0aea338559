"""The engine: tensors, the graph that they record, and the walk back through it."""

# isort: off
from minigrad.core.tensor import Tensor, tensor  # first: it loads the engine once Tensor exists
from minigrad.core.engine import grad, record
from minigrad.core.gradcheck import GradcheckError, gradcheck
from minigrad.core.modes import detect_anomaly, enable_grad, no_grad, plain_ops
# isort: on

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

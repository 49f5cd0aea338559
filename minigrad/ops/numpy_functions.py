"""Which of NumPy's functions are recorded when they get a tensor: those that we have an op for."""

import operator

import numpy as np

from minigrad import ops
from minigrad.core.interop import OPS
from minigrad.core.tensor import Tensor, operands

OPS.update({getattr(np, name): getattr(ops, name) for name in vars(ops)["__all__"] if hasattr(np, name)})
OPS.update({np.amax: ops.max, np.amin: ops.min, np.fabs: ops.abs, np.ravel: Tensor.flatten})
OPS.update({np.negative: operator.neg, np.linalg.norm: ops.norm})

# `array * tensor` reaches us as np.multiply(array, tensor).
for function, symbol in [
    (np.add, operator.add),
    (np.subtract, operator.sub),
    (np.multiply, operator.mul),
    (np.divide, operator.truediv),
    (np.power, operator.pow),
    (np.less, operator.lt),
    (np.less_equal, operator.le),
    (np.greater, operator.gt),
    (np.greater_equal, operator.ge),
    (np.equal, operator.eq),
    (np.not_equal, operator.ne),
]:
    OPS[function] = lambda a, b, symbol=symbol: symbol(*operands(a, b))

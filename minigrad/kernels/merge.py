"""An activation and the max-pooling behind it as one cheaper step of a `Sequential`.

ReLU keeps the order of values, so it can wait until pooling has left fewer. A learned activation
cannot. But pooling passes a gradient to its winners alone. So we find those without a graph, and
record the activation of just those pixels. Backward then has a quarter of the work, or less.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

from minigrad import nn
from minigrad.core.forms import FAST_FORMS
from minigrad.core.modes import modes, no_grad
from minigrad.core.tensor import Tensor, record
from minigrad.kernels.graph import suits
from minigrad.kernels.pool import Winners
from minigrad.nn.activations import FIXED
from minigrad.nn.module import overridden
from minigrad.nn.named import LEARNED
from minigrad.ops.learned import lined_up
from minigrad.ops.pool import pool_slides


def neighbours(plain: Any, x: Any, layers: list[nn.Module]) -> list[Callable[[Any], Any]] | None:
    steps: list[Any] = layers[:1]
    for layer in layers[1:]:
        if type(layer) is nn.MaxPool2d and _merges(steps[-1]) and _untouched(layer):
            steps[-1] = partial(_activate_and_pool, steps[-1], layer)
        else:
            steps.append(layer)
    return steps if len(steps) < len(layers) else None


def _merges(layer: Any) -> bool:
    """One of our own activations, with one function all over each channel."""
    if type(layer) in LEARNED.values():
        if len(layer.units) > 1 or layer.axis != 1 or type(layer.base) not in (type(None), *FIXED.values()):
            return False
    elif type(layer) is not nn.ReLU:
        return False
    return _untouched(layer)


def _untouched(layer: nn.Module) -> bool:
    """Nothing watches the layer's inputs, and none of its methods was replaced."""
    return layer._watcher is None and not overridden(layer, type(layer))


def _activate_and_pool(layer: Any, pool: nn.MaxPool2d, x: Any) -> Tensor:
    if type(layer) is nn.ReLU:
        return layer(pool(x))
    if not (modes.recording and isinstance(x, Tensor) and suits(x) and x.device == "cpu"):
        return pool(layer(x))
    rows, cols = pool_slides("max_pool2d", x, pool.kernel_size, pool.stride, pool.padding, pool.ceil_mode)
    with no_grad():
        winners = Winners(layer(x).data, rows, cols)
    chosen, formula = gather_winners(x, winners), layer._formula()
    if formula.op == "basis" or layer.base is not None:
        return layer(chosen)
    inputs = lined_up(formula.name, chosen, layer.effective_weights(), layer._needed_scale(), axis=1)
    return FAST_FORMS[formula.op, x.device](formula, *inputs, known=winners.maxima)


def gather_winners(x: Tensor, winners: Any) -> Tensor:
    return record(winners.gather(x.data), [x], [lambda grad, y: scatter_winners(grad, winners)])


def scatter_winners(x: Tensor, winners: Any) -> Tensor:
    return record(winners.scatter(x.data), [x], [lambda grad, y: gather_winners(grad, winners)])

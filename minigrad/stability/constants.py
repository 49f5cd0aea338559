"""Estimates of the loss's Lipschitz constant K and smoothness β, as functions of the parameters.

The true constants are maxima over all examples and all parameters that training could reach. These are
maxima over the given examples at the present parameters, so they are lower bounds.
"""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from minigrad.core.engine import grad
from minigrad.core.modes import enable_grad
from minigrad.core.tensor import Tensor, tensor
from minigrad.data.dataset import Split
from minigrad.guards.arguments import UsageError, check_counts
from minigrad.nn.module import Module
from minigrad.nn.running import as_input, in_mode
from minigrad.train.evaluation import as_targets, default_loss
from minigrad.train.guards import check_part
from minigrad.train.own_losses import Loss


def lipschitz(model: Module, examples: Split, loss: Loss | None = None) -> float:
    """The largest norm of one example's gradient."""
    with enable_grad(), in_mode(model, training=False):
        norms = [norm(grad(value, _learned(model))) for value in _losses(model, examples, loss)]
    return float(np.max(norms))  # unlike Python's max, this keeps a NaN


def smoothness(
    model: Module,
    examples: Split,
    loss: Loss | None = None,
    *,
    iterations: int = 100,
    tolerance: float = 1e-4,
) -> float:
    """The largest eigenvalue, in size, of one example's Hessian H, by power iteration: v ← Hv/‖Hv‖.

    ‖Hv‖ rises towards it, and each example stops once that rise is below `tolerance` of the value. A kink,
    such as ReLU's, has infinite curvature at one point, which no Hessian shows.
    """
    check_counts("smoothness", iterations=iterations)
    parameters, rng, estimates = _learned(model), np.random.default_rng(0), []
    with enable_grad(), in_mode(model, training=False):
        for value in _losses(model, examples, loss):
            gradients = grad(value, parameters, create_graph=True)
            vector = [tensor(rng.normal(size=p.shape), dtype=p.dtype, device=p.device) for p in parameters]
            length, estimate = norm(vector), 0.0
            for _ in range(iterations):
                vector = _along(gradients, parameters, [v / length for v in vector])
                former, estimate = estimate, (length := norm(vector))
                if not estimate - former > tolerance * estimate:
                    break
            estimates.append(estimate)
    return float(np.max(estimates))


def hessian_vector_product(
    value: Tensor, parameters: Sequence[Tensor], vector: Sequence[Tensor]
) -> list[Tensor]:
    """H·v without H: it is the gradient of (gradient · v). `vector` has one part for each parameter."""
    if [np.shape(v) for v in vector] != [p.shape for p in parameters]:
        raise UsageError("hessian_vector_product: the vector needs one part of each parameter's shape")
    with enable_grad():
        return _along(grad(value, parameters, create_graph=True), parameters, vector)


def norm(parts: Sequence[Tensor]) -> float:
    """The Euclidean norm of all these tensors as one vector."""
    return math.sqrt(sum(float((part.data.astype(np.float64) ** 2).sum()) for part in parts))


def _along(
    gradients: Sequence[Tensor], parameters: Sequence[Tensor], vector: Sequence[Tensor]
) -> list[Tensor]:
    products = [(g * v).sum() for g, v in zip(gradients, vector, strict=True)]
    return list(grad(sum(products[1:], products[0]), parameters, retain_graph=True))


def _losses(model: Module, examples: Split, loss: Loss | None) -> Iterator[Tensor]:
    if not len(examples):
        raise UsageError("the constants are estimated on examples, and there are none")
    loss = loss or default_loss(examples)
    check_part("the examples", model, examples, loss)
    for i in range(len(examples)):
        output = model(as_input(model, examples.inputs[i : i + 1]))
        yield loss(output, as_targets(examples.targets[i : i + 1], output, loss))


def _learned(model: Module) -> list[Tensor]:
    parameters: list[Tensor] = [p for p in model.parameters() if p.requires_grad]
    if not parameters:
        raise UsageError("the constants are with respect to a model's parameters, and this one learns none")
    return parameters

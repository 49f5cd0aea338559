"""Products of vectors and matrices, and their norms."""

import math
import string
from typing import Any

import numpy as np

from minigrad.backend import surely_finite, xp
from minigrad.core.tensor import (
    Axis,
    Rule,
    Tensor,
    axes_of,
    counts,
    floating,
    operands,
    record,
    spared,
    where,
)
from minigrad.ops.shapes import alike, moveaxis


def matmul(a: Any, b: Any) -> Tensor:
    a, b = operands(a, b)
    return a @ b


def dot(a: Any, b: Any) -> Tensor:
    """As in NumPy: the sum runs over the last axis of a, and the last but one of b."""
    a, b = operands(a, b)
    if not a.ndim or not b.ndim:
        return a * b
    if b.ndim <= 2:
        return a @ b
    columns = moveaxis(b, -2, 0)
    return (a @ columns.reshape(len(columns), -1)).reshape(*a.shape[:-1], *columns.shape[1:])


def outer(a: Any, b: Any) -> Tensor:
    a, b = operands(a, b)
    return a.flatten()[:, None] * b.flatten()


def einsum(subscripts: str, *tensors: Any) -> Tensor:
    """A sum of products. A factor's gradient is one too, with the output's gradient in its place."""
    if not isinstance(subscripts, str):
        raise TypeError("einsum: takes letters, as in 'ij,jk->ik', and no lists of axes")
    factors = alike(list(tensors))
    terms, result = _spelled_out(subscripts, factors)
    for i, term in enumerate(terms):
        factors[i], terms[i] = _diagonals(factors[i], term)

    def rule(i: int) -> Rule:
        others = [*terms[:i], result, *terms[i + 1 :]]

        def gradient(grad: Tensor, y: Tensor) -> Tensor:
            given = [grad if j == i else _spared(x, terms[j], grad, result) for j, x in enumerate(factors)]
            part = _summed_to(terms[i], others, given)
            return part.broadcast_to(np.broadcast_shapes(part.shape, factors[i].shape))

        return gradient

    value = xp(factors[0]).einsum(f"{','.join(terms)}->{result}", *(x.data for x in factors), optimize=True)
    return record(value, factors, [rule(i) for i in range(len(factors))])


def _summed_to(term: str, terms: list[str], factors: list[Tensor]) -> Tensor:
    """The sum of products with the axes of `term`. A letter that no factor has gets an axis of size 1."""
    shared = "".join(letter for letter in term if letter in "".join(terms))
    spread = tuple(slice(None) if letter in shared else None for letter in term)
    return einsum(f"{','.join(terms)}->{shared}", *factors)[spread]


def _spared(x: Tensor, term: str, grad: Tensor, result: str) -> Tensor:
    return x if surely_finite(x.data) else spared(x, _summed_to(term, [result], [abs(grad.detach())]))


def _spelled_out(subscripts: str, factors: list[Tensor]) -> tuple[list[str], str]:
    """A letter for each axis of each factor and of the result, also for those that "..." stands for."""
    given, arrow, result = subscripts.replace(" ", "").partition("->")
    terms = given.split(",")
    unnamed = [x.ndim - len(term.replace("...", "")) for term, x in zip(terms, factors, strict=False)]
    fitting = [n == 0 or (n > 0 and "..." in term) for n, term in zip(unnamed, terms, strict=False)]
    if len(terms) != len(factors) or not all(fitting):
        raise ValueError(f"einsum: {subscripts!r} does not fit the shapes {[x.shape for x in factors]}")
    spare = "".join(letter for letter in string.ascii_letters if letter not in subscripts)[: max(unnamed)]
    if not arrow:
        result = "..." + "".join(sorted(c for c in given if c.isalpha() and given.count(c) == 1))
    terms = [term.replace("...", spare[len(spare) - n :]) for term, n in zip(terms, unnamed, strict=True)]
    return terms, result.replace("...", spare)


def _diagonals(x: Tensor, term: str) -> tuple[Tensor, str]:
    """A letter that comes twice in one term picks the diagonal of those two axes."""
    for letter in term:
        axes = [axis for axis, other in enumerate(term) if other == letter]
        if len(axes) > 1:
            if len({x.shape[axis] for axis in axes}) > 1:
                raise ValueError(f"einsum: the axes named {letter!r} differ in size in the shape {x.shape}")
            x = moveaxis(x, axes, range(len(axes)))[(np.arange(x.shape[axes[0]]),) * len(axes)]
            term = letter + term.replace(letter, "")
    return x, term


@counts
def norm(x: Tensor, ord: Any = None, axis: Axis = None, keepdims: bool = False) -> Tensor:
    """NumPy's `linalg.norm`: (Σ |x|ᵖ)^(1/p), with p = 2 by default. At 0 the gradient is 0."""
    sizes, axes = abs(floating(x)), axes_of(floating(x), axis)
    if ord is None or (ord, len(axes)) == ("fro", 2):
        ord = 2
    elif len(axes) == 2 and ord in (1, -1, math.inf, -math.inf):  # the extreme column or row of a matrix
        sizes, ord = sizes.sum(axes[0 if abs(ord) == 1 else 1], keepdims=True), ord * math.inf
    elif len(axes) != 1 or isinstance(ord, str) or ord == 0:
        raise ValueError(f"norm: ord={ord!r} over {len(axes)} axes has no gradient in minigrad")
    if abs(ord) == math.inf:
        return sizes.max(axes, keepdims) if ord > 0 else sizes.min(axes, keepdims)
    total = (sizes**ord).sum(axes, keepdims)
    return where(total == 0, 0, (total + (total == 0)) ** (1 / ord))

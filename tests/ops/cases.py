"""One random case for every public op: our function, PyTorch's, and the arrays to differentiate.

A case takes a generator and PyTorch, which is None where it is not needed.
"""

import math
import operator

import numpy as np

import minigrad as mg
from minigrad import backend
from minigrad import functional as F

CASES = {}


def case(function):
    CASES[function.__name__.rstrip("_")] = function
    return function


def shape(rng, least=0, most=3):
    return tuple(rng.integers(1, 5, rng.integers(least, most + 1)).tolist())


def normal(rng, size=None):
    return np.asarray(rng.normal(size=shape(rng) if size is None else size))


def broadcastable(rng, count=2):
    full = shape(rng)
    shapes = [
        [n if rng.random() < 0.7 else 1 for n in full][rng.integers(len(full) + 1) :] for _ in range(count)
    ]
    return [normal(rng, size) for size in shapes]


def axis_of(rng, x):
    return int(rng.integers(-x.ndim, x.ndim))


def axes_of(rng, x):
    chosen = rng.permutation(x.ndim)[: rng.integers(1, x.ndim + 1)]
    return tuple(int(a - x.ndim * rng.integers(2)) for a in chosen)


def ints(rng, low, high):
    return tuple(rng.integers(low, high + 1, 2).tolist())


def unary(name, change=lambda x: x, ours=None, theirs=None):
    def make(rng, torch):
        def oracle(x):
            return (getattr(torch, name, None) or getattr(torch.nn.functional, name))(x)

        return ours or getattr(F, name), theirs or oracle, [np.asarray(change(normal(rng)))]

    CASES[name] = make


for name in "abs arctan cos elu exp expm1 leaky_relu relu sigmoid sign silu sin softplus square tanh".split():  # noqa: SIM905
    unary(name)
for name in ("sinh", "cosh", "gelu"):
    unary(name)
for name in ("log", "log1p", "sqrt"):
    unary(name, lambda x: abs(x) + 0.2)
unary("tan", np.tanh)
unary("__neg__", ours=operator.neg, theirs=operator.neg)
unary("T", ours=lambda x: x.T, theirs=lambda x: x.permute(tuple(range(x.ndim))[::-1]))
unary("flatten", ours=lambda x: x.flatten(), theirs=lambda x: x.flatten())
unary("numbers", ours=(mix := lambda x: 2 - 3 / (1.5 + x**2) + 2**x * 4), theirs=mix)
unary("astype", ours=lambda x: x.astype(np.float64).astype(x.dtype), theirs=lambda x: x + 0)


def binary(name, function, change=lambda a, b: [a, b]):
    def make(rng, torch):
        arrays = [np.asarray(a) for a in change(*broadcastable(rng))]
        return function or getattr(F, name), function or (lambda a, b: getattr(torch, name)(a, b)), arrays

    CASES[name] = make


binary("__add__", operator.add)
binary("__sub__", operator.sub)
binary("__mul__", operator.mul)
binary("__truediv__", operator.truediv, lambda a, b: [a, b + np.sign(b) / 2])
binary("__pow__", operator.pow, lambda a, b: [abs(a) + 0.5, b])
binary("maximum", None)
binary("minimum", None)


def reduction(name, theirs=None, **options):
    def make(rng, torch):
        x = normal(rng, [n + 1 for n in shape(rng, 1)])
        axes, keep = axes_of(rng, x) if rng.random() < 0.8 else None, bool(rng.integers(2))

        def oracle(x):
            chosen = tuple(range(x.ndim)) if axes is None else axes
            if name != "prod":
                return getattr(torch, theirs or name)(x, chosen, keepdim=keep, **options)
            for axis in sorted((a % x.ndim for a in chosen), reverse=True):
                x = x.prod(axis, keepdim=keep)
            return x

        return lambda x: getattr(F, name)(x, axes, keepdims=keep), oracle, [x]

    CASES[name] = make


for name in ("sum", "mean", "prod", "logsumexp"):
    reduction(name)
reduction("max", "amax")
reduction("min", "amin")
reduction("var", correction=0)
reduction("std", correction=0)


def along_one_axis(name, theirs):
    def make(rng, torch):
        x = normal(rng, shape(rng, 1))
        axis = axis_of(rng, x)
        return lambda x: getattr(F, name)(x, axis), lambda x: theirs(x, axis), [x]

    CASES[name] = make


along_one_axis("cumsum", lambda x, axis: x.cumsum(axis))
along_one_axis("softmax", lambda x, axis: x.softmax(axis))
along_one_axis("log_softmax", lambda x, axis: x.log_softmax(axis))
along_one_axis("expand_dims", lambda x, axis: x.unsqueeze(axis))
along_one_axis("flip", lambda x, axis: x.flip(axis))


@case
def where(rng, torch):
    mask, a, b = broadcastable(rng, 3)
    return (
        lambda a, b: F.where(mask > 0, a, b),
        lambda a, b: torch.where(torch.tensor(mask > 0), a, b),
        [a, b],
    )


@case
def clip(rng, torch):
    return F.clip, lambda *xs: torch.clamp(*torch.broadcast_tensors(*xs)), broadcastable(rng, 3)


@case
def matmul(rng, torch):
    n, k, m, batch = rng.integers(1, 4, 4)
    left, right = [(k,), (n, k), (batch, n, k), (2, 1, n, k)], [(k,), (k, m), (batch, k, m)]
    return (
        F.matmul,
        operator.matmul,
        [normal(rng, left[rng.integers(4)]), normal(rng, right[rng.integers(3)])],
    )


@case
def getitem(rng, torch):
    picks, mask = rng.integers(-3, 3, 5).tolist(), (rng.random(3) < 0.7).tolist()
    indices = [
        -1,
        (slice(1, None), None),
        (..., slice(None, None, 2)),
        picks,
        (picks, slice(None), picks),
        mask,
        (1, picks),
    ]
    index = operator.itemgetter(indices[rng.integers(len(indices))])
    return index, index, [normal(rng, (3, 4, 3))]


@case
def reshape(rng, torch):
    x = normal(rng)
    return lambda x: F.reshape(x, (-1, *x.shape[:1])), lambda x: x.reshape(-1, *x.shape[:1]), [x]


@case
def transpose(rng, torch):
    x = normal(rng, shape(rng, 1, 4))
    order = [int(a - x.ndim * rng.integers(2)) for a in rng.permutation(x.ndim)]
    return lambda x: F.transpose(x, order), lambda x: x.permute(order), [x]


def two_axes(name):
    def make(rng, torch):
        x = normal(rng, shape(rng, 1, 4))
        a, b = axis_of(rng, x), axis_of(rng, x)
        return lambda x: getattr(F, name)(x, a, b), lambda x: getattr(x, name)(a, b), [x]

    CASES[name] = make


two_axes("swapaxes")
two_axes("moveaxis")


@case
def squeeze(rng, torch):
    return F.squeeze, lambda x: x.squeeze(), [normal(rng, (1, *shape(rng)))]


@case
def broadcast_to(rng, torch):
    a, b = broadcastable(rng)
    full = np.broadcast_shapes(a.shape, b.shape)
    return lambda x: F.broadcast_to(x, full), lambda x: x.broadcast_to(full), [a]


@case
def concatenate(rng, torch):
    x = normal(rng, shape(rng, 1))
    axis = axis_of(rng, x)
    arrays = [x, rng.normal(size=x.repeat(2, axis).shape)]
    return lambda a, b: F.concatenate([a, b, a], axis), lambda a, b: torch.cat([a, b, a], axis), arrays


@case
def stack(rng, torch):
    x = normal(rng)
    axis = axis_of(rng, x[None])
    return lambda *xs: F.stack(xs, axis), lambda *xs: torch.stack(xs, axis), [x, normal(rng, x.shape)]


@case
def pad(rng, torch):
    x = normal(rng, shape(rng, 1, 2))
    widths = rng.integers(0, 3, (x.ndim, 2))
    flat = widths[::-1].ravel().tolist()
    return (
        lambda x: F.pad(x, widths, constant_values=2),
        lambda x: torch.nn.functional.pad(x, flat, value=2),
        [x],
    )


@case
def take_along_axis(rng, torch):
    x = normal(rng, shape(rng, 1))
    axis = axis_of(rng, x)
    indices = rng.integers(x.shape[axis], size=x.repeat(2, axis).shape)
    return (
        lambda x: F.take_along_axis(x, indices, axis),
        lambda x: x.take_along_dim(torch.tensor(indices), axis),
        [x],
    )


@case
def linear(rng, torch):
    x = normal(rng, shape(rng, 1))
    arrays = [x, normal(rng, (3, x.shape[-1])), normal(rng, 3)][: rng.integers(2, 4)]
    return F.linear, lambda *xs: torch.nn.functional.linear(*xs), arrays


@case
def dropout(rng, torch):
    def ours(x):
        with backend.seeded(0):
            return F.dropout(x, 0.3)

    x = normal(rng, shape(rng, 1, 4))
    return ours, lambda x: x * torch.tensor(ours(np.ones(x.shape)).numpy() != 0) / 0.7, [x]


@case
def batch_norm(rng, torch):
    x, training = normal(rng, (4, 2, *shape(rng, 0, 2))), bool(rng.integers(2))
    running = [rng.normal(size=2), rng.random(2) + 0.5]

    def ours(x, weight, bias):
        return F.batch_norm(
            x, *(mg.tensor(r, dtype=x.dtype, device=x.device) for r in running), weight, bias, training
        )

    def theirs(x, weight, bias):
        return torch.nn.functional.batch_norm(
            x, *(torch.tensor(r, dtype=x.dtype) for r in running), weight, bias, training
        )

    return ours, theirs, [x, normal(rng, 2), normal(rng, 2)]


@case
def cross_entropy(rng, torch):
    logits, how = 3 * normal(rng, shape(rng, 2, 2)), str(rng.choice(["mean", "sum", "none"]))
    labels = rng.integers(logits.shape[1], size=len(logits))

    weight = rng.uniform(0.5, 2, logits.shape[1]) if rng.integers(2) else None
    smoothing = float(rng.choice([0, 0.2]))

    def theirs(x):
        weights = None if weight is None else torch.tensor(weight, dtype=x.dtype)
        options = {"reduction": how, "label_smoothing": smoothing}
        return torch.nn.functional.cross_entropy(x, torch.tensor(labels), weights, **options)

    return (
        lambda x: F.cross_entropy(x, labels, how, weight=weight, label_smoothing=smoothing),
        theirs,
        [logits],
    )


@case
def binary_cross_entropy_with_logits(rng, torch):
    logits, how = 3 * normal(rng, shape(rng, 1)), str(rng.choice(["mean", "sum", "none"]))
    options = {
        key: rng.uniform(0.5, 2, logits.shape[-1]) for key in ("weight", "pos_weight") if rng.integers(2)
    }

    def theirs(x, target):
        weights = {key: torch.tensor(value, dtype=x.dtype) for key, value in options.items()}
        loss = torch.nn.functional.binary_cross_entropy_with_logits
        return loss(x, target.detach(), reduction=how, **weights)

    target = rng.random(logits.shape)
    return (
        lambda x: F.binary_cross_entropy_with_logits(x, target, how, **options),
        lambda x: theirs(x, torch.tensor(target, dtype=x.dtype)),
        [logits],
    )


@case
def dot(rng, torch):
    a, b = normal(rng, (*shape(rng, 0, 2), 3)), normal(rng, [(3,), (3, 2), (2, 3, 4)][rng.integers(3)])
    return F.dot, lambda a, b: torch.tensordot(a, b, ([-1], [max(b.ndim - 2, 0)])), [a, b]


@case
def outer(rng, torch):
    return F.outer, lambda a, b: torch.outer(a.flatten(), b.flatten()), [normal(rng), normal(rng, 3)]


EINSUMS = {
    "ij,jk->ik": [(2, 3), (3, 4)],
    "ba,ac": [(2, 3), (3, 4)],
    "ii": [(3, 3)],
    "iji,j->ji": [(2, 3, 2), (3,)],
    "ij->": [(2, 3)],
    "ij,k->i": [(2, 3), (4,)],
    "...ij, ...jk -> ...ik": [(2, 1, 2, 3), (3, 3, 2)],
    "i...,i": [(2, 3, 2), (2,)],
    "ij,ij,->i": [(2, 1), (2, 3), ()],
}


def einsum_case(subscripts):
    def make(rng, torch):
        arrays = [normal(rng, size) for size in EINSUMS[subscripts]]
        return lambda *xs: F.einsum(subscripts, *xs), lambda *xs: torch.einsum(subscripts, *xs), arrays

    return make


CASES.update({"einsum" + f" {text}" * bool(i): einsum_case(text) for i, text in enumerate(EINSUMS)})


@case
def norm(rng, torch):
    x, keep = normal(rng, (3, 2, 4)), bool(rng.integers(2))
    choices = [
        (None, None),
        (None, 1),
        (1, 0),
        (3, -1),
        (np.inf, 1),
        ("fro", (0, 2)),
        (1, (2, 0)),
        (-np.inf, (0, 1)),
    ]
    order, axis = choices[rng.integers(len(choices))]
    return lambda x: F.norm(x, order, axis, keep), lambda x: torch.linalg.norm(x, order, axis, keep), [x]


@case
def split(rng, torch):
    x, where = normal(rng, (2, 6)), [3, [1, 4], [0, 2, 9]][rng.integers(3)]
    return (
        lambda x: F.concatenate(F.split(x, where, -1)[::-1], 1),
        lambda x: torch.cat(torch.tensor_split(x, where, -1)[::-1], 1),
        [x],
    )


@case
def tile(rng, torch):
    reps = tuple(min(n, 2) for n in shape(rng, 1))
    return lambda x: F.tile(x, reps), lambda x: torch.tile(x, reps), [normal(rng, shape(rng, 0, 2))]


@case
def repeat(rng, torch):
    x = normal(rng, shape(rng, 1))
    axis = axis_of(rng, x)
    counts = rng.integers(1, 3, x.shape[axis])
    return lambda x: F.repeat(x, counts, axis), lambda x: x.repeat_interleave(torch.tensor(counts), axis), [x]


@case
def mse_loss(rng, torch):
    x = normal(rng)
    return F.mse_loss, lambda a, b: torch.nn.functional.mse_loss(a, b), [x, normal(rng, x.shape)]


@case
def conv2d(rng, torch):
    groups, kernel, dilation = int(rng.integers(1, 3)), ints(rng, 1, 3), ints(rng, 1, 2)
    options = {"stride": ints(rng, 1, 3), "padding": ints(rng, 0, 3), "dilation": dilation, "groups": groups}
    sides = [d * (k - 1) + int(rng.integers(1, 3)) for k, d in zip(kernel, dilation, strict=True)]
    channels, filters = ints(rng, 1, 2)
    x, weight = (
        normal(rng, (rng.integers(1, 3), groups * channels, *sides)),
        normal(rng, (groups * filters, channels, *kernel)),
    )
    arrays = [x, weight, normal(rng, len(weight))][: rng.integers(2, 4)]
    return (
        lambda *xs: F.conv2d(*xs, **options),
        lambda *xs: torch.nn.functional.conv2d(*xs, **options),
        arrays,
    )


@case
def conv1d(rng, torch):
    groups, kernel, stride, dilation = (int(n) for n in rng.integers(1, 4, 4))
    options = {"stride": stride, "padding": int(rng.integers(3)), "dilation": (dilation,), "groups": groups}
    x, weight = normal(rng, (2, groups, dilation * kernel + 1)), normal(rng, (2 * groups, 1, kernel))
    return (
        lambda *xs: F.conv1d(*xs, **options),
        lambda *xs: torch.nn.functional.conv1d(*xs, **options),
        [x, weight, normal(rng, len(weight))],
    )


def triangle(name):
    def make(rng, torch):
        x, k = normal(rng, shape(rng, 2)), int(rng.integers(-2, 3))
        return lambda x: getattr(F, name)(x, k), lambda x: getattr(torch, name)(x, k), [x]

    CASES[name] = make


triangle("tril")
triangle("triu")


def pooling(name):
    def make(rng, torch):
        kernel = ints(rng, 1, 4)
        padding = tuple(int(rng.integers(k // 2 + 1)) for k in kernel)
        options = {
            "stride": ints(rng, 1, 3) if rng.random() < 0.8 else None,
            "padding": padding,
            "ceil_mode": bool(rng.integers(2)),
        }
        x = normal(rng, (*ints(rng, 1, 2), *(k + int(rng.integers(3)) for k in kernel)))
        return (
            lambda x: getattr(F, name)(x, kernel, **options),
            lambda x: getattr(torch.nn.functional, name)(x, kernel, **options),
            [x],
        )

    CASES[name] = make


pooling("max_pool2d")
pooling("avg_pool2d")


def learned_inputs(rng, basis):
    """x, weights for units that x's axes start with, a scale or None, and the shape that lines them up."""
    x = 2.5 * normal(rng, (2, *(min(n, 3) for n in shape(rng, 1))))
    units = tuple(n if rng.random() < 0.8 else 1 for n in x.shape[1 : rng.integers(2, x.ndim + 1)])
    scale = rng.uniform(0.5, 2, units) if rng.integers(2) else None
    return x, normal(rng, (*units, basis)), scale, units + (1,) * (x.ndim - 1 - len(units))


def scaled(torch, f, scale, lined_up):
    def theirs(x, weights):
        s = 1 if scale is None else torch.tensor(scale, dtype=x.dtype).reshape(lined_up)
        return f(s * x, weights.reshape(*lined_up, -1)) / s

    return theirs


@case
def fourier(rng, torch):
    k, half_period, tail = int(rng.integers(1, 4)), rng.uniform(3, 5), rng.uniform(0, 1.5)
    smoothing, edge = rng.choice([0, 0.8]), half_period - tail
    x, coefficients, scale, lined_up = learned_inputs(rng, 2 * k + 1)

    def series(u, c):
        t = math.pi * u / half_period
        return c[..., 0] + sum(
            c[..., i] * (i * t).cos() + c[..., k + i] * (i * t).sin() for i in range(1, k + 1)
        )

    def theirs(x, c):
        if not smoothing:
            return series(x.clamp(-edge, edge), c)
        share = ((edge + smoothing - x.abs()) / (2 * smoothing)).clamp(0, 1)
        return share * series(x, c) + (1 - share) * series(edge * x.sign(), c)

    def ours(x, c):
        return F.fourier(x, c, half_period, tail, smoothing, scale=scale)

    return ours, scaled(torch, theirs, scale, lined_up), [x, coefficients]


@case
def kaf(rng, torch):
    size, gamma = int(rng.integers(1, 7)), rng.choice([0.05, 0.5, 2.0])
    dictionary = np.linspace(-3, 3, size) if rng.integers(2) else 2 * rng.normal(size=size)
    x, alpha, scale, lined_up = learned_inputs(rng, size)

    def theirs(x, alpha):
        return (alpha * (-gamma * (x[..., None] - torch.tensor(dictionary, dtype=x.dtype)) ** 2).exp()).sum(
            -1
        )

    return (
        lambda x, a: F.kaf(x, a, dictionary, gamma, scale=scale),
        scaled(torch, theirs, scale, lined_up),
        [x, alpha],
    )


# Losses of scores z and a matrix w. The first row of z is all masked, and the second in part.
HIDDEN = np.array([[1, 1, 1], [0, 1, 0], [0, 0, 0]], bool)
MASKED_LOSSES = {
    "logsumexp": lambda z, w: F.logsumexp(F.logsumexp(z, 1) + w[0]),
    "logsumexp by hand": lambda z, w: F.logsumexp(z.exp().sum(1).log() + w[0]),
    "a chain of states": lambda z, w: F.logsumexp(F.logsumexp(F.logsumexp(z + w, 1)[:, None] + z.T, 0)),
    "softmax": lambda z, w: (F.softmax(z) * w)[1:].sum(),
    "log_softmax": lambda z, w: F.where(HIDDEN, 0, F.log_softmax(z) * w).sum(),
    "the log of softmax": lambda z, w: F.softmax(z + w).log()[1:, 0].sum(),
    "the root of softmax": lambda z, w: (F.softmax(z[1:]).sqrt() * w[1:]).sum(),
    "entropy": lambda z, w: F.where(HIDDEN, 0, F.softmax(z) * F.log_softmax(z + w)).sum(),
    "cross_entropy": lambda z, w: F.cross_entropy(z + w, [0, 2, 1], "none")[1:].sum(),
    "learned class weights": lambda z, w: F.cross_entropy(z[1:], [2, 1], weight=w[0].exp()),
    "a learned factor": lambda z, w: F.logsumexp(z * (1 + w[0, 0] ** 2)),
    "a learned temperature": lambda z, w: F.logsumexp(z / (1 + w[0, 0] ** 2)),
    "max": lambda z, w: F.logsumexp((z + w).max(1)) + F.maximum(z, w).sum(),
    "gates": lambda z, w: ((z.sigmoid() + F.softplus(z) + F.elu(z) + z.tanh() + z.relu()) * w).sum(),
    "attention": lambda z, w: F.sin(F.softmax(z) @ w)[1:].sum(),
    "einsum": lambda z, w: F.sin(F.einsum("qk,kd->dq", F.softmax(z), w))[:, 1:].sum(),
    "left out": lambda z, w: F.where(HIDDEN, 0, (z**2 + F.square(z) + F.silu(z) + F.gelu(z)) * w).sum(),
    "statistics": lambda z, w: ((z.std(1) + z.prod(1) + F.norm(z, axis=1)) * w[0])[2],
}


def masked_gradients(name, depth, device="cpu"):
    """The loss, its gradients, and those of their squares."""
    rng = np.random.default_rng(0)
    s, w = (mg.tensor(rng.normal(size=(3, 3)), requires_grad=True, device=device) for _ in range(2))
    loss = MASKED_LOSSES[name](s + np.where(HIDDEN, depth, 0), w)
    quick = mg.grad(loss, [s, w], retain_graph=True)
    first = mg.grad(loss, [s, w], create_graph=True)
    second = mg.grad(sum((g * g).sum() for g in first), [s, w])
    return [t.numpy() for t in (loss, *quick, *first, *second)]

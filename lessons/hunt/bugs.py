"""Writes the bug hunt for a seed. This file holds the answers, and is not handed out.

A hunt is solutions/hunt/engine.py with three rules replaced by wrong ones. The ops are also shuffled, and
each right rule gets one of several spellings. So a diff of two hunts shows changes nearly everywhere.
"""

import re
from itertools import combinations, product
from pathlib import Path

import numpy as np

HERE = Path(__file__).parent
SOLUTION = (HERE.parent / "solutions" / "hunt" / "engine.py").read_text("utf-8")

# For each op: the right spellings of one of its rules, of which ours is the first.
SPELLINGS = {
    "matmul": ["x.data.T @ grad", "(grad.T @ x.data).T", 'np.einsum("ni,no->io", x.data, grad)'],
    "add_bias": ["grad.sum(0)", "np.ones(len(grad)) @ grad", "grad.T.sum(1)"],
    "gate": ["grad * x.data * s * (1 - s)", "grad * x.data * (s - s**2)", "(1 - s) * s * x.data * grad"],
    "damp": [
        "-grad * x.data * 2 * z.data / below**2",
        "grad * (x.data / below) * (-2 * z.data / below)",
        "-2 * grad * x.data * z.data * below**-2",
    ],
    "tanh": ["grad * (1 - y**2)", "grad * (1 - y) * (1 + y)", "grad - grad * y * y"],
    "leaky_relu": [
        "np.where(x.data > 0, grad, 0.3 * grad)",
        "grad * (0.3 + 0.7 * (x.data > 0))",
        "grad * np.where(x.data <= 0, 0.3, 1)",
    ],
    "silu": [
        "grad * (s + x.data * s * (1 - s))",
        "grad * s * (1 + x.data - x.data * s)",
        "grad * (x.data * s + s * (1 - x.data * s))",
    ],
    "softplus": ["grad / (1 + np.exp(-x.data))", "grad * np.exp(x.data - y)", "grad * (1 - np.exp(-y))"],
    "wave": [
        "2 * grad * np.cos(angle)",
        "grad * np.cos(2 * x.data) * 2",
        "grad * (2 - 4 * np.sin(x.data) ** 2)",
    ],
    "bump": ["-2 * grad * x.data * y", "grad * y * (-2 * x.data)", "-2 * x.data * grad / np.exp(x.data**2)"],
    "clip": ["grad * (abs(x.data) < 1)", "np.where(y == x.data, grad, 0)", "grad * (abs(y) < 1)"],
    "max_of_pairs": [
        "np.repeat(grad, 2, axis=1) * (x.data == np.repeat(y, 2, axis=1))",
        "(grad[..., None] * (pairs >= y[..., None])).reshape(x.shape)",
        "(grad[..., None] * np.eye(2)[pairs.argmax(2)]).reshape(x.shape)",
    ],
    "add_neighbour": [
        "grad + np.roll(grad, -1, axis=1)",
        "grad + np.hstack([grad[:, 1:], grad[:, :1]])",
        "np.roll(grad + np.roll(grad, 1, axis=1), -1, axis=1)",
    ],
    "twice": [
        "grad[:, 0::2] + grad[:, 1::2]",
        "grad.reshape(len(grad), -1, 2).sum(2)",
        "2 * grad.reshape(*x.shape, 2).mean(-1)",
    ],
    "join": ["grad[:, -right:]", "grad[:, left : left + right]", "np.split(grad, [-right], axis=1)[1]"],
    "cross_entropy": [
        "grad * (np.exp(log_p) - one_hot) / len(z)",
        "(one_hot - np.exp(log_p)) * -grad / len(labels)",
        "grad / z.shape[0] * (np.exp(log_p) - one_hot)",
    ],
}

# For each op: wrong rules in the place of that one, each with what is wrong. None of them raises an error.
BUGS = {
    "add_bias": {
        "grad.mean(0)": "It takes the mean of the rows' gradients, and not their sum.",
        "grad[-1]": "It keeps only the last row's gradient.",
    },
    "gate": {"grad * s * (1 - s)": "The rule for z lacks the other factor, x."},
    "damp": {
        "2 * grad * x.data * z.data / below**2": "The rule for z lacks the minus sign of a quotient.",
        "-grad * x.data / below**2": "The rule for z lacks the inner slope, 2·z.",
    },
    "tanh": {
        "grad * (1 - y) ** 2": "The square is outside the bracket.",
        "grad * y * (1 - y)": "That is the sigmoid's slope.",
    },
    "leaky_relu": {
        "np.where(x.data > 0, grad, 0)": "It blocks the gradient below 0, as ReLU does.",
        "np.maximum(grad, 0.3 * grad)": "It looks at the sign of the gradient, and not at that of x.",
    },
    "silu": {
        "grad * x.data * s * (1 - s)": "It has only one term of the product rule.",
        "grad * (s - x.data * s * (1 - s))": "The product rule adds its two terms.",
    },
    "softplus": {"grad / (1 + np.exp(x.data))": "The exponent has lost its sign: the slope is σ(x)."},
    "wave": {
        "grad * np.cos(angle)": "It lacks the inner slope, 2.",
        "2 * grad * np.cos(x.data)": "The cosine is taken at x, and not at 2·x.",
    },
    "bump": {
        "-2 * grad * y * y": "The inner slope is taken at the output, and not at x.",
        "2 * grad * x.data * y": "The inner slope has lost its minus sign.",
    },
    "clip": {"grad * (abs(y) <= 1)": "The mask is made from the output, and so blocks nothing."},
    "max_of_pairs": {
        "np.repeat(grad, 2, axis=1) / 2": "That is the rule of a mean.",
        "np.tile(grad, 2) * (x.data == np.repeat(y, 2, axis=1))": "`tile` mixes up the columns.",
    },
    "add_neighbour": {"grad + np.roll(grad, 1, axis=1)": "The gradient must move the other way."},
    "twice": {
        "grad.reshape(len(grad), 2, -1).sum(1)": "It adds the two halves, and not the neighbours.",
        "grad[:, ::2]": "It forgets the second use of each column.",
    },
    "join": {"grad[:, :right]": "b gets the first columns of the gradient, and not the last."},
    "cross_entropy": {"grad * (np.exp(log_p) - one_hot) / z.size": "It divides by N·classes, and not by N."},
}

# Every set of three bugs in three ops. Seeds take them in turn, so two seeds near each other never agree.
HUNTS = [
    dict(zip(ops, rules, strict=True))
    for ops in combinations(BUGS, 3)
    for rules in product(*(BUGS[op] for op in ops))
]
np.random.default_rng(0).shuffle(HUNTS)


def files(seed, solutions=False):
    """The text of each file, under its path in the student's folder."""
    if seed < 0:
        raise ValueError(f"the seed of a bug hunt is a whole number from 0 up, and not {seed}")
    rng = np.random.default_rng(seed)
    rules = {op: spellings[rng.integers(len(spellings))] for op, spellings in SPELLINGS.items()}
    bugs = HUNTS[seed % len(HUNTS)]
    source = engine_with(rules | bugs, rng).replace("Bug hunt:", f"Bug hunt {seed}:")
    texts = {f"hunt/{name}": (HERE / name).read_text("utf-8") for name in ("README.md", "train.py")}
    texts["hunt/engine.py"] = source
    if solutions:
        lines = [
            f"- `{op}`: `{rule}`. {BUGS[op][rule]} Right is `{rules[op]}`.\n" for op, rule in bugs.items()
        ]
        texts["solutions/hunt/answers.md"] = f"# The bugs of hunt {seed}\n\n{''.join(lines)}"
    return texts


def engine_with(rules, rng):
    """Our engine with these rules for these ops, and the ops in a random order."""
    head, *ops = re.split(r"\n\n(?=def )", SOLUTION)
    sources = {re.match(r"def (\w+)", source)[1]: source for source in ops}
    for op, rule in rules.items():
        sources[op] = sources[op].replace(f"return {SPELLINGS[op][0]}\n", f"return {rule}\n")
    return "\n\n".join([head, *rng.permutation(list(sources.values()))])

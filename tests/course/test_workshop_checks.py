"""The workshop's checks refuse wrong engines with a hint that fits or none, and accept other right ones."""

import runpy
import sys

import pytest

from minigrad.course import grade
from minigrad.course.answers import engine_from
from minigrad.course.checks import CORRECT, NOT_DONE, WRONG, checks_in
from minigrad.course.copies import COURSE, STEPS, solution_of, stub_of

PARTS = {number: checks_in(step) for number, step in enumerate(STEPS, 1)}  # that also imports trials.py
USUAL = [  # the mistakes that the checks know: the step, a piece of our solution, what replaces it, the hint
    (number, *change, hint)
    for number, step in enumerate(STEPS, 1)
    for hint, change in runpy.run_path(str(COURSE / "checks" / f"{step}.py"))["MISTAKES"].items()
]

VISIT = """        if node not in seen:
            seen.add(node)
            for source, _ in node.links:
                visit(source)
            order.append(node)
"""
VISIT_EVERY_PATH = """        for source, _ in node.links:
            visit(source)
        if node not in order:
            order.append(node)
"""
BREADTH_FIRST = """    order = [output]
    for node in order:
        order += [source for source in dict(node.links) if source not in order]
    return order[::-1]
"""
BY_COUNTING_USERS = """    users, todo = {output: 0}, [output]
    while todo:
        for source, _ in todo.pop().links:
            todo += [] if source in users else [source]
            users[source] = users.get(source, 0) + 1
    order = [output]
    for node in order:
        for source, _ in node.links:
            users[source] -= 1
            order += [] if users[source] else [source]
    return order[::-1]
"""
BY_SWEEPS = """    waiting, order = order[::-1], []
    while waiting:
        for node in waiting:
            if all(source in order for source, _ in node.links):
                order.append(node)
        waiting = [node for node in waiting if node not in order]
    return order
"""
SCALAR_PASS = """        self.grad = 1.0
        for node in reversed(nodes):
            for source, slope in node.links:
                source.grad += node.grad * slope
"""
SCALAR_RECURSION = """        def push(node, grad):
            node.grad += grad
            for source, slope in node.links:
                push(source, grad * slope)
        push(self, 1.0)
"""
TENSOR_PASS = """            node.grad = np.zeros(node.shape)
        self.grad = np.ones(self.shape)
        for node in reversed(nodes):
            for source, rule in node.links:
                source.grad += unbroadcast(rule(node.grad), source.shape)
"""
TENSOR_RECURSION = """            node.grad = np.zeros(node.shape)
        def push(node, grad):
            node.grad += grad
            for source, rule in node.links:
                push(source, unbroadcast(rule(grad), source.shape))
        push(self, np.ones(self.shape))
"""
FIRST_SHARE_KEPT = """            node.grad = None
        self.grad = np.ones(self.shape)
        for node in reversed(nodes):
            for source, rule in node.links:
                share = rule(node.grad)
                share = share if share.shape == source.shape else unbroadcast(share, source.shape)
                if source.grad is None:
                    source.grad = share
                else:
                    source.grad += share
"""
RELU = "    return Tensor(np.maximum(x.data, 0), [(x, lambda grad: grad * (x.data > 0))])"
MASK_ON_THE_FUNCTION = "    relu.mask = x.data > 0\n" + RELU.replace("(x.data > 0)", "relu.mask")
LINEAR = "return matmul(x, self.weight) + self.bias"
INPUT_ON_THE_LAYER = """self.x, w = x, self.weight
        links = [(x, lambda g: g @ w.data.T), (w, lambda g: self.x.data.T @ g)]
        return Tensor(x.data @ w.data, links) + self.bias"""
COPYING = """    for i, j in np.ndindex(k, k):
        copies[..., i, j] = x.data[:, :, i : i + rows, j : j + columns].transpose(0, 2, 3, 1)
"""
BY_PIXEL = """    for e, r, c, m in np.ndindex(n, rows, columns, channels):
        copies[e, r, c, m] = x.data[e, m, r : r + k, c : c + k]
"""
BY_PLACE = """    for r in range(rows):
        for c in range(columns):
            copies[:, r, c] = x.data[:, :, r : r + k, c : c + k]
"""
KEPT, SLOW, PATHS = "kept from one call", "thousands of lines", "thirty times"
OTHERS = [  # mistakes that they do not know as such, and words that the feedback must have
    (
        1,
        "def in_order(output):",
        "def in_order(output, seen=set()):",
        "order, seen = [], set()",
        "order = []",
        KEPT,
    ),
    (
        1,
        "def in_order(output):",
        "def in_order(output, order=[]):",
        "order, seen = [], set()",
        "seen = set()",
        KEPT,
    ),
    (1, "node not in seen", "not hasattr(node, 'seen')", "seen.add(node)", "node.seen = True", KEPT),
    (1, "node not in seen", "True", "nodes once"),
    (1, "node not in seen", "node.data not in seen", "seen.add(node)", "seen.add(node.data)", "TypeError"),
    (1, VISIT, VISIT_EVERY_PATH, PATHS),
    (1, "    return order\n", "    return order[::-1]\n", "before one of its inputs"),
    (1, "    return order\n", BREADTH_FIRST, "before one of its inputs"),
    (1, "    return order\n", "", "should return a list"),
    (1, SCALAR_PASS, SCALAR_RECURSION, PATHS),
    (1, "y = math.tanh(self.data)", "y = self.data = math.tanh(self.data)", "changes the `data`"),
    (1, "[(self, other.data), (other, self.data)]", "{self: other.data, other: self.data}.items()", "a * a"),
    (1, "node.grad = 0.0", "node.grad = 0.0 if node.links else node.grad", "a second y.backward()"),
    (2, TENSOR_PASS, TENSOR_RECURSION, PATHS),
    (2, TENSOR_PASS, FIRST_SHARE_KEPT, ".grad after y.backward()"),
    (2, "self.grad = np.ones(self.shape)", "self.grad = np.array(1.0)", "y.grad"),
    (2, "lambda grad: grad * other.data", "lambda grad: grad.__imul__(other.data)", "changes `grad`"),
    (2, "lambda grad: grad * other.data", "lambda grad: Tensor(grad) * other", "should return an array"),
    (2, "grad.sum(repeated, keepdims=True)", "grad.sum(repeated[:1], keepdims=True)", "the shape is"),
    (3, "np.maximum(x.data, 0)", "np.maximum(x.data, 0, out=x.data)", "relu changes `x`"),
    (3, "grad * (x.data > 0)", "np.multiply(grad, x.data > 0, out=grad)", "changes `grad`"),
    (3, "np.maximum(x.data, 0)", "np.vectorize(lambda v: max(v, 0.0))(x.data)", SLOW),
    (3, RELU, MASK_ON_THE_FUNCTION, KEPT),
    (3, RELU, "    return np.maximum(x.data, 0)", "should return a Tensor"),
    (3, LINEAR, INPUT_ON_THE_LAYER, KEPT),
    (3, "for layer in self.layers:", "for layer in reversed(self.layers):", "the value of Sequential"),
    (4, "for x in inputs)", "for x in inputs) / 2", "too low"),
    (4, "return max(", "return sum(", "both of those"),
    (4, "op(*inputs) * weights", "op(*inputs) * Tensor(rng.normal(size=weights.shape))", "correct rules"),
    (4, "    gradient = np.zeros(x.shape)", "    gradient, h = np.zeros(x.shape), 1e-5", "h = 0.1"),
    (5, "z = logits.data - logits", "z = logits.data\n    z -= logits", "changes `logits`"),
    (5, "grad * slopes", "np.multiply(slopes, grad, out=slopes)", "second backward pass"),
    (5, "np.eye(z.shape[1])", "np.eye(labels.max() + 1)", "cross_entropy"),
    (5, "velocity *= self.momentum", "velocity *= 0.9", "after step 2"),
    (5, "labels, batches):", "labels, batches, losses=[]):", "    losses = []\n", "", "the mean loss"),
    (5, "    losses = []\n", "    losses = []\n    batches.sort()\n", "changes `batches`"),
    (6, COPYING, BY_PIXEL, SLOW),
    (
        6,
        "        total = np.zeros(x.shape)\n",
        "",
        "    copies = np.e",
        "    total = np.zeros(x.shape)\n    copies = np.e",
        "second backward pass",
    ),
    (
        6,
        "transpose(filters.reshape(count, -1), (1, 0))",
        "Tensor(filters.data.reshape(count, -1).T)",
        "no link",
    ),
    (6, "(0, 3, 1, 2))\n\n\n", "(0, 3, 2, 1))\n\n\n", "the shape is"),
    (7, "x.clip(-EDGE, EDGE)", "x.clip(-EDGE, EDGE, out=x)", "changes `x`"),
    (7, "np.exp(-gamma * distances**2)", "np.vectorize(lambda d: np.exp(-gamma * d * d))(distances)", SLOW),
    (7, "= basis(x.data)", "= fourier_basis(x.data, 1)", "the value of learned"),
    (8, "abs(inputs)", "np.abs(inputs, out=inputs)", "changes `inputs`"),
    (8, "x * Tensor(self.scales)", "Tensor(x.data * self.scales)", "no link"),
    (8, "return Sequential(*layers)", "model.layers = layers\n    return model", "changes the old model"),
]
RESPELLED = [  # known mistakes in other words, and a piece of the hint that fits
    (1, "source.grad += node.grad * slope", "source.grad = slope * node.grad", "use +="),
    (
        2,
        TENSOR_PASS,
        FIRST_SHARE_KEPT.replace("node.grad = None", "pass").replace("+= share", "= source.grad + share"),
        "call before",
    ),
    (3, "matmul(x, self.weight) +", "Tensor(x.data @ self.weight.data) +", "has no links"),
    (3, LINEAR, "return matmul(x, self.parameters[0])", "Add the bias"),
    (3, "grad * (x.data > 0)", "np.where(x.data < 0, 0, grad)", "At x = 0"),
    (3, "grad * (x.data > 0)", "np.maximum(grad, 0)", "sign of x"),
    (4, "(op(*inputs) * weights).sum()", "op(*inputs).sum()", "plain sum"),
    (4, "lambda: weighted().data", "lambda y=weighted(): y.data", "call the op again"),
    (
        5,
        "parameter.data -= self.rate * velocity",
        "parameter.data -= self.rate * parameter.grad",
        "must last",
    ),
    (
        7,
        "x[..., None] - np.linspace(-EDGE, EDGE, size)",
        "np.linspace(-EDGE, EDGE, size) - x[..., None]",
        "wrong sign",
    ),
]
RIGHT = [
    (1, "    return order\n", BY_COUNTING_USERS),
    (1, "    return order\n", BY_SWEEPS),
    (1, "in node.links:\n                visit", "in reversed(node.links):\n                visit"),
    (1, "node not in seen", "node not in order"),
    (2, TENSOR_PASS, FIRST_SHARE_KEPT.replace("+= share", "= source.grad + share")),
    (2, "grad * np.ones(self.shape)", "np.broadcast_to(grad, self.shape)"),
    (2, "grad * other.data", "unbroadcast(grad * other.data, self.shape)"),
    (3, LINEAR, INPUT_ON_THE_LAYER.replace("self.x.data", "x.data")),
    (4, "x[place] = value\n", "x[place] += h\n"),
    (4, "rng.normal(size", "np.random.default_rng().normal(size"),
    (5, "parameter.data -= self.rate * velocity", "parameter.data = parameter.data - self.rate * velocity"),
    (5, "losses.append(loss.data)", "losses.append(float(loss.data))"),
    (6, COPYING, BY_PLACE),
    (7, 'np.einsum("nchw,nchwj->cj", grad, values)', "(grad[..., None] * values).sum((0, 2, 3))"),
    (
        8,
        "EDGE / np.quantile(abs(inputs), 0.999, axis=(0, 2, 3))",
        "np.array([EDGE / np.quantile(abs(c), 0.999) for c in inputs.swapaxes(0, 1)])",
    ),
]


def changed(number, changes):
    source = solution_of(STEPS[number - 1]).read_text("utf-8")
    for right, wrong in zip(changes[::2], changes[1::2], strict=True):
        assert right in source
        source = source.replace(right, wrong)
    return source


@pytest.fixture
def verdicts(tmp_path):
    """Judges the parts of a step that has this source, on top of our earlier steps."""

    def judge(number, source, seed=0):
        step, ours = STEPS[number - 1], {step: solution_of(step) for step in STEPS[:number]}
        (file := tmp_path / f"{step}.py").write_text(source, "utf-8")
        solution, answer = engine_from(ours), engine_from(ours | {step: file})
        return (part.judge(answer, solution, seed) for part in PARTS[number].values())

    yield judge
    for step in STEPS:
        sys.modules.pop(step, None)


def feedback(verdicts):
    """That of the first part which fails."""
    status, details = next(verdict for verdict in verdicts if verdict.status != CORRECT)
    assert status == WRONG and len(details) < 1500
    return details


@pytest.mark.parametrize("row", USUAL, ids=lambda row: f"{row[0]}: {row[-1][:40]}")
def test_a_usual_mistake_fails_its_step_with_its_own_hint(row, verdicts):
    number, *changes, hint = row
    assert feedback(verdicts(number, changed(number, changes))).endswith(f"hint: {hint}")


@pytest.mark.parametrize("row", RESPELLED, ids=lambda row: f"{row[0]}: {row[-1]}")
def test_a_hint_goes_by_what_the_answer_does_and_not_by_its_words(row, verdicts):
    number, *changes, words = row
    assert words in feedback(verdicts(number, changed(number, changes))).partition("hint: ")[2]


@pytest.mark.parametrize("row", OTHERS, ids=lambda row: f"{row[0]}: {row[-1]}")
def test_any_other_mistake_fails_its_step_without_a_hint(row, verdicts):
    number, *changes, words = row
    details = feedback(verdicts(number, changed(number, changes)))
    assert words in details and "hint: " not in details


@pytest.mark.parametrize("row", RIGHT, ids=lambda row: str(row[0]))
def test_a_right_answer_is_accepted(row, verdicts):
    number, *changes = row
    assert set(verdicts(number, changed(number, changes))) == {(CORRECT, "")}


@pytest.mark.parametrize("numbers", [(1, 3, 5, 7), (2, 4, 6, 8)])
def test_grade_blames_only_the_steps_that_hold_a_mistake(numbers, tmp_path):
    for number, step in enumerate(STEPS, 1):
        changes = next(row[1:-1] for row in OTHERS if row[0] == number) if number in numbers else ()
        (tmp_path / f"{step}.py").write_text(changed(number, changes), "utf-8")
    rows = grade(tmp_path, only=["workshop"], seed=0, seconds=60)["answers"]
    assert [row["status"] for row in rows] == [WRONG if number in numbers else CORRECT for number in PARTS]


@pytest.mark.parametrize("number", PARTS)
def test_no_part_of_a_stub_is_done(number, verdicts):
    assert {verdict.status for verdict in verdicts(number, stub_of(STEPS[number - 1]))} == {NOT_DONE}


def test_the_checks_leave_a_debugger_in_place(verdicts):
    before = sys.gettrace()
    sys.settrace(debugger := lambda *_: None)
    try:
        feedback(verdicts(1, changed(1, (VISIT, VISIT_EVERY_PATH))))
        assert sys.gettrace() is debugger
    finally:
        sys.settrace(before)

"""Spoil each rule of `ops/` and `core/tensor.py` in turn. `gradcheck`, as the manual calls it, must fail."""

import ast
import importlib
import sys
from pathlib import Path

import numpy as np
import pytest

import minigrad as mg
from minigrad import functional as F
from minigrad import nn, ops
from minigrad.core.tensor import spared
from tests.hardware import stand_in
from tests.helpers import weights_for
from tests.ops.cases import CASES

FILES = sorted(Path(ops.__file__).parent.glob("[a-z]*.py"))
MODULES = [importlib.import_module(f"minigrad.ops.{file.stem}") for file in FILES]
MODULES.append(importlib.import_module("minigrad.core.tensor"))
# Every function and method that calls `record`, by its source
RECORDERS = {
    function.name
    for module in MODULES
    for function in ast.walk(ast.parse(Path(module.__file__).read_text("utf-8")))
    if isinstance(function, ast.FunctionDef)
    for node in ast.walk(function)
    if isinstance(node, ast.Call) and getattr(node.func, "id", None) == "record"
}


class Spoiler:
    """Stands in for `record`. It notes the rules that give a gradient, and multiplies one by a factor."""

    def __init__(self):
        self.ran, self.target, self.factor = set(), None, 1

    def __call__(self, value, inputs, rules, name=None):
        caller = sys._getframe(1).f_code.co_name.replace("<lambda>", str(name))
        spoiled = [self.spoiled(rule, (caller, number)) for number, rule in enumerate(rules)]
        return mg.record(value, inputs, spoiled, name or caller)

    def spoiled(self, rule, key):
        def run(grad, y):
            result = rule(grad, y)
            if result.any():
                self.ran.add(key)
            return result * self.factor if key == self.target else result

        return run


def examples():
    """Each op's own case, and some for the rules that those may not reach. Each comes with its order."""
    for _, case in sorted(CASES.items()):  # operators first, since a wrong sign cancels if it is used twice
        f, _, arrays = case(np.random.default_rng(0), None)
        yield f, [mg.tensor(array) for array in arrays], 1
    yield lambda z, w: F.cross_entropy(z, [0, 2], weight=w), [mg.randn(2, 3), mg.rand(3)], 1
    yield F.conv2d, [mg.randn(1, 1, 2, 2), mg.randn(1, 1, 2, 2), mg.randn(1)], 1
    yield F.clip, [mg.tensor([0.0, 2, 4]), mg.tensor(1.0), mg.tensor(3.0)], 1
    yield lambda x: x.to("cuda"), [mg.randn(2)], 1
    yield lambda x: x.astype(">f8") + 0, [mg.randn(2)], 1  # a cast that loses no digit
    yield lambda x: spared(x + np.array([-np.inf, 0]), mg.tensor([0, 1])), [mg.randn(2)], 1
    yield F.conv2d, [mg.randn(1, 1, 2, 2), mg.randn(1, 1, 2, 2)], 2  # some rules run only inside others
    yield nn.Fourier(1).basis, [mg.rand(2)], 1
    yield lambda x: x[0] ** 2, [mg.randn(2)], 2


def test_a_wrong_sign_or_factor_in_any_rule_is_caught(monkeypatch):
    spoiler, tried = Spoiler(), set()
    monkeypatch.setitem(sys.modules, "cupy", stand_in.make())
    for module in MODULES:
        monkeypatch.setattr(module, "record", spoiler, raising=False)
    for f, inputs, order in examples():
        spoiler.ran, spoiler.target = set(), None
        leaves = [mg.tensor(x, requires_grad=True) for x in inputs]
        with mg.plain_ops():
            y = f(*leaves)
            for _ in range(order):
                weights = mg.tensor(weights_for(y.numpy()), requires_grad=True, device=y.device)
                y = F.concatenate(mg.grad(y, leaves, weights, create_graph=True), axis=None)
        for target in sorted(spoiler.ran - tried):
            for factor in (-1, 1.001):
                spoiler.target, spoiler.factor = target, factor
                with pytest.raises(mg.GradcheckError, match=r"numerical \S+$"):
                    mg.gradcheck(f, inputs, order=order)
            tried.add(target)
    assert {name for name, _ in tried} == RECORDERS - {"sign"}  # no factor spoils a gradient of 0
    operators = ["__add__", "__sub__", "__mul__", "__truediv__", "__pow__", "__matmul__", "where", "clip"]
    assert {(name, rule) for name in operators for rule in (0, 1)} | {("clip", 2)} <= tried
    assert {("plain_conv2d", 2), ("cross_entropies", 1), ("series", 1), ("plain_kaf", 1)} <= tried


class Loss(nn.Module):
    def forward(self, logits):
        return F.cross_entropy(logits, [0, 2])


LAYERS = {
    "conv": (lambda: nn.Conv2d(2, 2, 2), (2, 2, 3, 3)),
    "pool": (lambda: nn.Sequential(nn.MaxPool2d(2, 1), nn.AvgPool2d(2)), (2, 1, 3, 3)),
    "dropout": (nn.Dropout, (4, 3)),
    "losses": (Loss, (2, 3)),
    "fourier": (lambda: nn.Fourier(3), (4, 3)),
    "kaf": (lambda: nn.KAF(3), (4, 3)),
}
NAMED = [(module, name) for module in MODULES for name in vars(module) if name.endswith("_rule")]


@pytest.mark.parametrize(("module", "name"), NAMED, ids=[f"{m.__name__}.{name}" for m, name in NAMED])
def test_the_line_for_a_layer_sees_each_named_rule(module, name, monkeypatch):
    build, shape = LAYERS[module.__name__.rpartition(".")[2]]
    layer, x, rule = build(), mg.randn(shape), getattr(module, name)
    monkeypatch.setattr(module, name, lambda *args: -rule(*args))
    with pytest.raises(mg.GradcheckError):
        mg.gradcheck(lambda x, *_: layer(x), [x, *layer.parameters()])

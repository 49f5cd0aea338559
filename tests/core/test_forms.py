"""The library stands alone, and gradcheck holds both what is read and what runs."""

import inspect
import shutil
import subprocess
import sys
from pathlib import Path
from unittest import mock

import numpy as np
import pytest

import minigrad as mg
from minigrad import functional as F
from minigrad import nn, optim
from minigrad.core.forms import FAST_FORMS
from minigrad.ops import fourier, kaf
from tests.helpers import assert_close

PACKAGE = Path(mg.__file__).parent
RULES = [
    (layer, module, name)
    for layer, module in [(nn.Fourier, fourier), (nn.KAF, kaf)]
    for name in vars(module)
    if name.endswith("rule")
]


def check(layer):
    return mg.gradcheck(lambda x, *_: layer(x), [mg.randn(3, 2), *layer.parameters()])


@pytest.mark.parametrize(("layer", "module", "name"), RULES)
def test_a_wrong_sign_in_any_analytic_rule_fails_in_the_plain_form(layer, module, name, monkeypatch):
    assert len(RULES) == 4 and check(layer(2))
    rule = getattr(module, name)
    monkeypatch.setattr(module, name, lambda *args: -rule(*args))
    with pytest.raises(mg.GradcheckError, match=f"in the plain form .*{layer.__name__.lower()}"):
        check(layer(2))


def test_a_wrong_fast_form_is_named(monkeypatch):
    def wrong(plain, x):
        return mg.record(np.maximum(x.data, 0), [x], [lambda grad, y: grad])

    monkeypatch.setitem(FAST_FORMS, ("relu", "cpu"), wrong)
    with pytest.raises(mg.GradcheckError, match="in the fast form .*relu"):
        mg.gradcheck(F.relu, [np.array([-1.0, 1.0])])


def test_a_fault_of_ones_own_is_blamed_on_no_single_form():
    with pytest.raises(mg.GradcheckError, match="in both forms"):
        mg.gradcheck(lambda x: F.softmax(x) + x.detach(), [np.ones(2)])
    with pytest.raises(mg.GradcheckError, match="^gradcheck: input 0"):
        mg.gradcheck(lambda x: F.exp(x) + x.detach(), [np.ones(2)])


def test_a_fast_form_may_decline(monkeypatch):
    monkeypatch.setitem(FAST_FORMS, ("relu", "cpu"), lambda plain, x: None)
    assert F.relu(mg.tensor([-1.0, 2.0], requires_grad=True)).tolist() == [0, 2]


def network():
    mg.manual_seed(0)
    first = nn.Conv2d(1, 3, 3), nn.BatchNorm2d(3), nn.Fourier(3), nn.MaxPool2d(2)
    second = nn.ReLU(), nn.MaxPool2d(2), nn.Flatten(), nn.Dropout(0.1)
    third = nn.Linear(108, 16), nn.KAF(16, init="relu"), nn.PReLU(), nn.Linear(16, 10)
    return nn.Sequential(*first, *second, *third).astype(np.float64)


def test_with_an_empty_table_a_model_trains_to_the_same_losses():
    sample, losses = mg.data.load("sample"), []
    data = mg.data.Dataset(sample.train[::5], sample.test[::20], sample.classes)
    for table in (dict(FAST_FORMS), {}):
        with mock.patch.dict(FAST_FORMS, table, clear=True):
            model = network()
            history = mg.train.fit(model, data, optim.Adam(model.parameters(), 0.01), 3, progress=False)
        losses.append(history["train_loss"])
    assert_close(*losses)
    assert losses[1][-1] < 0.7 * losses[1][0]


def test_a_step_under_plain_ops_enters_no_kernel():
    model, files = network(), set()
    optimizer = optim.Adam(model.parameters())
    sys.setprofile(lambda frame, *_: files.add(Path(frame.f_code.co_filename)))
    try:
        with mg.plain_ops():
            F.cross_entropy(model(mg.randn(4, 1, 28, 28)), [0, 1, 2, 3]).backward()
            optimizer.step()
    finally:
        sys.setprofile(None)
    assert PACKAGE / "ops" / "kaf.py" in files
    assert [file for file in files if file.is_relative_to(PACKAGE / "kernels")] == []


def test_the_package_works_without_the_kernels_folder(tmp_path):
    copy = shutil.copytree(PACKAGE, tmp_path / "minigrad", ignore=shutil.ignore_patterns("kernels"))
    lines = (copy / "__init__.py").read_text("utf-8").splitlines(keepends=True)
    (copy / "__init__.py").write_text("".join(line for line in lines if "kernels" not in line), "utf-8")
    program = """
import sys, minigrad as mg
model = mg.nn.Sequential(mg.nn.Linear(6, 8), mg.nn.KAF(8), mg.nn.Linear(8, 2))
history = mg.train.fit(model, mg.stability.guyon(), mg.optim.Adam(model.parameters(), 0.03), progress=False)
print(history.best.test_error < 20, "minigrad.kernels" in sys.modules)
"""
    said = subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path, text=True)
    assert said.split() == ["True", "False"]


@pytest.mark.parametrize("name", ["exp", "log", "tanh", "clip", "cumsum", "sum"])
def test_a_method_holds_its_formula(name):
    assert "record(" in inspect.getsource(getattr(mg.Tensor, name))

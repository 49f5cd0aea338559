"""What docs/pytorch.md says about both libraries is true of both."""

import re
from pathlib import Path

import numpy as np
import pytest

import minigrad as mg

PAGE = (Path(__file__).parents[2] / "docs" / "pytorch.md").read_text("utf-8")
CALLS = re.findall(r"^\| `(.+?)` \| .+ \| `(.+?)` \|$", PAGE.partition("These behave")[0], re.MULTILINE)
X = np.array([[1, 5, 2, 0], [7, 3, 7, 4]], np.float32)


def result(call, library, functional):
    """Each part's shape and rounded values."""
    value = eval(call, {"torch": library, "mg": library, "F": functional, "x": library.tensor(X)})
    parts = value if isinstance(value, (list, tuple)) else [value]
    return [(tuple(part.shape), np.round(part.tolist(), 4).tolist()) for part in parts]


@pytest.mark.filterwarnings("ignore:Implicit dimension")
def test_each_call_differs_and_its_replacement_agrees(torch):
    assert len(CALLS) == PAGE.partition("These behave")[0].count("\n| `") > 0
    for call, replacement in CALLS:
        theirs = result(call, torch, torch.nn.functional)
        assert result(call, mg, mg.functional) != theirs, call
        assert result(replacement, mg, mg.functional) == theirs, call


def behaviour(library):
    layer, x = library.nn.Linear(2, 2), library.tensor(X, requires_grad=True)
    muon, factor = library.optim.Muon([x]), library.tensor(1.0, requires_grad=True)
    (factor * library.tensor([-np.inf, 0])).exp().sum().backward()
    state, plain, holder = layer.state_dict(), library.tensor(X), library.nn.Module()
    state["bias"][...], plain.numpy()[...], holder.layers = 9, 9, [layer]
    h = other_name = x * 1
    h += 1
    largest = x.max(1)
    getattr(largest, "values", largest).sum().backward()
    return {
        "masked": str(factor.grad.item()),
        "muon": (muon.defaults["lr"], muon.defaults["weight_decay"]),
        "shared": (layer.bias[0].item() == 9, plain[0, 0].item() == 9),
        "edited": other_name[0, 0].item() == 2,
        "tie": x.grad[1].tolist(),
        "dtype": (plain + X.astype(np.float64)).numpy().dtype,
        "found": len(list(holder.parameters())),
    }


@pytest.mark.filterwarnings("ignore:__array_wrap__")
def test_the_other_differences(torch):
    theirs, ours = behaviour(torch), behaviour(mg)
    assert {name: (theirs[name], ours[name]) for name in ours} == {
        "masked": ("nan", "0.0"),
        "muon": ((0.001, 0.1), (0.02, 0)),
        "shared": ((True, True), (False, False)),
        "edited": (True, False),
        "tie": ([1, 0, 0, 0], [0.5, 0, 0.5, 0]),
        "dtype": (np.float64, np.float32),
        "found": (0, 2),
    }
    with pytest.raises(ValueError, match="2D"):
        torch.optim.Muon([torch.ones(2, requires_grad=True)])

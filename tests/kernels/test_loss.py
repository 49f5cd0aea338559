import numpy as np
import pytest

import minigrad as mg
from minigrad import functional as F
from tests.helpers import assert_matches_plain


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("reduction", ["mean", "sum", "none"])
@pytest.mark.parametrize("smoothing", [0, 0.2, 1])
@pytest.mark.parametrize("weight", [None, [0.5, 0, 3]])
def test_class_weights_and_smoothing_need_no_targets(weight, smoothing, reduction, dtype, rng, monkeypatch):
    def loss(logits):
        return F.cross_entropy(logits, [2, 0, 1, 2], reduction, weight=weight, label_smoothing=smoothing)

    logits = rng.normal(size=(4, 3)).astype(dtype)
    assert_matches_plain(loss, [logits])
    monkeypatch.setattr("minigrad.ops.losses.logits_rule", None)
    loss(mg.tensor(logits, requires_grad=True)).sum().backward()

"""Both sides of each program compute the same, so their times can be compared."""

import numpy as np
import pytest

from benchmarks import wide


@pytest.mark.parametrize("program", wide.PROGRAMS)
def test_the_loss_and_all_gradients_agree_with_pytorch(program, torch, tmp_path):
    made = [wide.side(name, f"{program}-small", tmp_path, "float64") for name in ("minigrad", "eager")]
    ours, theirs = (
        {
            "loss": step().detach(),
            **{key: p.grad for key, p in model.named_parameters() if p.grad is not None},
        }
        for model, step in made
    )
    assert ours.keys() == theirs.keys()
    for key, value in theirs.items():
        np.testing.assert_allclose(ours[key].numpy(), value, rtol=0, atol=1e-9 * max(abs(value).max(), 1e-3))

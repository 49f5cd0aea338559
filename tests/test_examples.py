"""Each example trains, swaps exactly, trains on, and comes back from its file."""

import re
import runpy
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

EXAMPLES = Path(__file__).parents[1] / "examples"
# Percent wrong, or the loss.
GOOD_ENOUGH = {"residual_cnn": 8.0, "attention": 2.0, "physics": 0.05, "language_model": 0.12}


@pytest.mark.slow
@pytest.mark.filterwarnings("error:swap_activations")
@pytest.mark.parametrize("file", sorted(EXAMPLES.glob("*.py")), ids=lambda file: file.stem)
def test_an_example_does_what_it_says(file, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(file), run_name="__main__")
    lines = re.findall(r"^([a-z ]+): (.*)", capsys.readouterr().out, re.MULTILINE)
    said = {label: [float(number) for number in re.findall(r"\d+\.\d+", rest)] for label, rest in lines}
    assert said["after the swap"] == pytest.approx(said["before the swap"], abs=1e-5)
    assert said["loaded"] == said["trained on"] < said["after the swap"]
    assert said["loaded"][0] < GOOD_ENOUGH[file.stem]
    if file.stem == "physics":  # a small residual is only a means to the right solution
        assert said["largest error"][0] < 0.1
        (loss, error), (smooth_loss, smooth_error) = said["fourier with edges"], said["fourier without edges"]
        assert max(loss, smooth_loss) < 0.01 and smooth_error < 0.01 and error > 0.1
    if file.stem == "language_model":  # with no memory of a line's start, one in four would be right
        assert said["right lines"][0] > 80
    assert {path.name for path in tmp_path.iterdir()} == {f"{file.stem}.png", f"{file.stem}.safetensors"}
    with Image.open(f"{file.stem}.png") as picture:
        assert np.asarray(picture.convert("L")).std() > 10

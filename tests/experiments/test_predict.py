import shutil
from pathlib import Path

import numpy as np
import pytest
from safetensors import safe_open
from safetensors.numpy import load_file, save_file

from minigrad import experiments
from minigrad.cli import main
from minigrad.data import Preprocessor
from minigrad.train import adopt_model, load_run
from tests.data.files import TEST, TRAIN, picture, write

RELEASED = Path(__file__).parents[1] / "fixtures" / "format-1" / "finished"
DIGITS = TEST.images[:6, 0]
ON_PAPER = np.uint8(190 - 0.6 * DIGITS)


def saved(folder, images):
    write(folder, {f"{i}.png": picture(image) for i, image in enumerate(images)})
    return sorted(map(str, folder.iterdir()))


def changed(folder, file, **arrays):
    """A copy of the released run, with other arrays in one file."""
    path = shutil.copytree(RELEASED, folder / "run") / f"{file}.safetensors"
    with safe_open(path, "numpy") as tensors:
        metadata = tensors.metadata()
    save_file(load_file(RELEASED / path.name) | arrays, path, metadata)
    return path.parent


def prepared_for(folder, method, images):
    fitted = {name: a for name, a in vars(Preprocessor.fit(method, images)).items() if a is not None}
    run = changed(folder, "preprocessing", **{name: np.ascontiguousarray(a) for name, a in fitted.items()})
    for path in (run / "metrics.json", run / "recipe.toml"):
        path.write_text(path.read_text().replace("standardize", method))
    return run


def test_invert_gives_the_result_of_the_picture_as_the_run_knows_it(tmp_path, capsys):
    light, dark = saved(tmp_path / "light", DIGITS), saved(tmp_path / "dark", 255 - DIGITS)
    expected = experiments.predict(RELEASED, light)
    assert experiments.predict(RELEASED, dark, invert=True) == expected
    assert main(["predict", str(RELEASED), dark[0], "--invert"]) == 0
    assert capsys.readouterr() == (f"{dark[0]}\t{expected[0][0]}\t{expected[0][1]:.4f}\n", "")
    experiments.predict(RELEASED, light, invert=True)
    assert capsys.readouterr().err.count("try without --invert") == 6


@pytest.mark.parametrize("method", ["standardize", "minmax", "gcn-zca"])
def test_ink_on_paper_looks_inverted_to_a_run_on_mnist(method, tmp_path, capsys):
    run = prepared_for(tmp_path, method, TRAIN.images)
    experiments.predict(run, saved(tmp_path / "light", TEST.images[:, 0]))
    assert not capsys.readouterr().err
    experiments.predict(run, saved(tmp_path / "dark", ON_PAPER))
    assert capsys.readouterr().err.count("looks inverted: it is dark on light") == 6


@pytest.mark.parametrize("method", ["standardize", "gcn-zca"])
def test_mnist_looks_inverted_to_a_run_on_ink(method, tmp_path, capsys):
    run = prepared_for(tmp_path, method, 255 - TRAIN.images)
    experiments.predict(run, saved(tmp_path / "dark", ON_PAPER))
    assert not capsys.readouterr().err
    experiments.predict(run, saved(tmp_path / "light", DIGITS))
    assert capsys.readouterr().err.count("looks inverted: it is light on dark") == 6


@pytest.mark.parametrize("method", ["standardize", "gcn-zca"])
def test_nothing_looks_inverted_to_a_run_on_both_grounds(method, tmp_path, capsys):
    run = prepared_for(tmp_path, method, np.concatenate([TRAIN.images, 255 - TRAIN.images]))
    experiments.predict(run, saved(tmp_path / "both", [*DIGITS, *ON_PAPER]))
    assert not capsys.readouterr().err


def test_a_nearly_black_picture_gets_a_note(tmp_path, capsys):
    experiments.predict(RELEASED, saved(tmp_path, DIGITS[:1].astype(np.uint16) * 16))
    assert "0.png: looks nearly black" in capsys.readouterr().err


def test_a_white_digit_on_a_transparent_ground_is_refused(tmp_path, capsys):
    files = saved(tmp_path, [np.dstack([0 * DIGITS[0] + 255, DIGITS[0]])])
    assert main(["predict", str(RELEASED), *files]) == 2
    assert "transparent ground" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("file", "name", "value"),
    [
        ("model", "9.weight", np.nan),
        ("model", "0.bias", -np.inf),  # a ReLU would hide this one
        ("model", "9.weight", 3e38),
        ("preprocessing", "offset", np.nan),
        ("preprocessing", "spread", 0),
    ],
)
def test_a_run_that_gives_no_numbers_is_an_error(file, name, value, tmp_path, capsys):
    array = np.full_like(load_file(RELEASED / f"{file}.safetensors")[name], value)
    run = changed(tmp_path, file, **{name: array})
    if value == 3e38:
        adopt_model(run)
    assert main(["predict", str(run), *saved(tmp_path / "digits", DIGITS)]) == 2
    out, err = capsys.readouterr()
    assert not out and "NaN" in err and str(run) in err and err.count("\n") == 1


def test_no_pictures_give_no_results():
    assert experiments.predict(RELEASED, []) == []


def test_pixels_from_0_to_1_and_a_missing_batch_axis_are_named():
    trained = load_run(RELEASED)
    with pytest.raises(ValueError, match="up to 255"):
        trained.predict(TEST.images[:2] / 255)
    with pytest.raises(ValueError, match="takes a batch"):
        trained.predict(TEST.images[0])

import json

import pytest

from tests.cli.test_cli import minigrad


@pytest.mark.slow
def test_the_cifar_recipe_trains_both_stages_on_the_jpeg_copy(real_data, tmp_path):
    small = [
        "model.channels=16,24,32",
        "model.hidden=128,128",
        "data.limit=8000",
        "model.conv_dropout=0",
        "train.batch_size=25",
    ]
    flags = ["--data", real_data / "cifar10-jpeg.tar.gz", "--epochs", "2,1", *(f"--set={s}" for s in small)]
    assert minigrad("train", "cifar-two-stage-dropout", *flags, "--out", tmp_path) == 0
    metrics = json.loads((tmp_path / "metrics.json").read_text("utf-8"))
    assert metrics["data"]["classes"][0] == "airplane" and len(metrics["stages"]) == 2
    assert metrics["test_error"] < 85  # chance is 90

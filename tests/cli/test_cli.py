import os
import re
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import minigrad as mg
from minigrad.cli import main
from tests.data.files import TEST, idx_files, picture, picture_files, write
from tests.helpers import TINY_FLAGS, outcome


def minigrad(*arguments):
    return main([str(argument) for argument in arguments])


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    assert minigrad("train", *TINY_FLAGS, "--epochs", "6,6", "--out", folder) == 0
    return folder


@pytest.mark.parametrize(("activation", "second"), [("kaf", "KAF"), ("relu", "ReLU")])
def test_training_on_a_folder_of_idx_files(activation, second, tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    data = write(tmp_path / "private-place" / "digits", idx_files(packed=True))
    (tmp_path / "runs" / "default-1").mkdir(parents=True)
    assert minigrad("train", *TINY_FLAGS, "--data", data, "--activation", activation, "--seed", 4) == 0
    folder = Path("runs", "default-2")
    assert (
        str(folder / "activations.png") in capsys.readouterr().out and (folder / "activations.png").exists()
    )
    assert type(mg.train.load_run(folder).model[2]).__name__ == second
    assert not any(b"private-place" in path.read_bytes() for path in folder.iterdir())
    assert minigrad("train", "--out", folder, "--resume") == 2 and "'digits'" in capsys.readouterr().err


def test_a_tables_flags_reach_the_run_and_resuming_needs_none_of_them(tmp_path, capsys):
    rows = [f"{n + 1};{n % 7},5;{75000 + n % 3};{n * 5 % 11};{['=1+1', 'b'][n % 2]}" for n in range(40)]
    (table := tmp_path / "t.csv").write_text("\n".join(["id;size;code;noise;kind", *rows]), "utf-8")
    flags = ["--target=kind", "--ignore=noise", "--use=id", "--categories=code", "--decimal=comma"]
    train = ["train", "--data", table, "--out", tmp_path / "run", "--quiet"]
    assert minigrad(*train, *flags, "--epochs=1,0") == minigrad(*train, "--resume") == 0
    inputs = mg.train.load_run(tmp_path / "run").columns.inputs
    assert {c.name: bool(c.categories) for c in inputs} == {"id": False, "size": False, "code": True}
    capsys.readouterr()
    assert minigrad("predict", tmp_path / "run", table) == 0
    lines = [line.split("\t") for line in capsys.readouterr().out.splitlines()]
    assert [int(line[0]) for line in lines] == list(range(2, 42))
    assert {line[1] for line in lines} <= {"'=1+1", "b"}
    assert minigrad("compare", "--data", table, "--target=kind", "--ignore=nothing") == 2
    assert "nothing" in capsys.readouterr().err


def test_plot_needs_only_the_run_folder(run, tmp_path):
    for name in ("metrics.json", "shapes.safetensors"):
        shutil.copy(run / name, tmp_path)
    assert minigrad("plot", tmp_path) == minigrad("plot", tmp_path, "--format", "pdf", "--format", "svg") == 0
    assert minigrad("plot", tmp_path, "--gif") == 0
    assert [path.read_bytes()[:3] for path in tmp_path.glob("*.gif")] == [b"GIF"]
    for name in ("activations", "changes", "training"):
        assert (tmp_path / f"{name}.png").read_bytes() == (run / f"{name}.png").read_bytes()
        assert (tmp_path / f"{name}.pdf").read_bytes().startswith(b"%PDF") and b"<svg" in (
            tmp_path / f"{name}.svg"
        ).read_bytes()


def test_predict_prints_what_the_loaded_model_gives(run, tmp_path, capsys):
    digit = TEST.images[0, 0]
    write(
        tmp_path,
        {
            "a.png": picture(digit),
            "b.png": picture(digit, mode="RGB"),
            "c.png": picture(digit.repeat(3, 0).repeat(3, 1)),
        },
    )
    assert minigrad("predict", run, *sorted(tmp_path.iterdir())) == 0
    out, err = capsys.readouterr()
    rows, expected = (
        [line.split("\t") for line in out.splitlines()],
        mg.train.load_run(run).predict(TEST.images[:1])[0],
    )
    assert rows[0] == [str(tmp_path / "a.png"), str(expected.argmax()), f"{expected.max():.4f}"]
    small = np.asarray(Image.open(tmp_path / "c.png").resize((28, 28), Image.Resampling.BILINEAR))
    resized = mg.train.load_run(run).predict(small[None, None])[0]
    assert rows[1][1:] == rows[0][1:] and "c.png was resized" in err
    assert rows[2][1:] == [str(resized.argmax()), f"{resized.max():.4f}"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("", "COMMAND"),
        ("train nope", "no such recipe"),
        ("train --data nowhere", "nowhere: no such file"),
        ("train --data mnist", "MINIGRAD_OFFLINE"),
        ("train --set train.lrr=1", "did you mean 'train.lr'"),
        ("train --set train.lr", "KEY=VALUE"),
        ("train --set data.resize=1,2,3", "resize"),
        ("train --activation mish", "one of fourier"),
        ("train --epochs x", "whole numbers"),
        ("train --epochs 0,1", "at least 1"),
        ("train --epochs 1,1,1", "two stages"),
        ("train --seed -1", "seed"),
        ("train --device cuda", "cupy"),
        ("train --resume", "--out"),
        ("train --ignore a", "--ignore needs --target"),
        ("train --out RUN", "already holds a run"),
        ("train --out RUN --resume --seed 3", "seed was 0"),
        ("train --out RUN/metrics.json", "cannot be used"),
        ("plot .", "not a run folder"),
        ("plot RUN --format gif", "invalid choice"),
        ("predict RUN missing.png", "missing.png"),
        ("predict RUN RUN/recipe.toml", "should be a picture"),
    ],
)
def test_a_mistake_gives_one_line_and_exit_2(arguments, cause, run, tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MINIGRAD_DATA", str(tmp_path))
    monkeypatch.setitem(sys.modules, "cupy", None)
    assert minigrad(*(word.replace("RUN", str(run)) for word in arguments.split())) == 2
    error = capsys.readouterr().err
    assert cause in error and error.count("\n") == 1 and not list(tmp_path.iterdir())


@pytest.mark.parametrize("how", ["kill", "interrupt"])
@pytest.mark.parametrize("stage", [1, 2])
def test_a_process_that_is_stopped_resumes_to_the_same_bits(how, stage, run, tmp_path):
    if how == "interrupt" and os.name == "nt":
        pytest.skip("Windows cannot send Ctrl-C to one process")
    # A test run in the background ignores Ctrl-C, and its children would inherit that.
    start = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)"
    start += "; import sys, minigrad.cli; sys.exit(minigrad.cli.main())"
    command = [sys.executable, "-c", start, "train", *TINY_FLAGS, "--epochs", "6,6", "--out", tmp_path]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, encoding="utf-8", errors="replace"
    ) as process:
        next(line for line in process.stdout if line.startswith(f"stage {stage} epoch 1/"))
        time.sleep(0.005)
        process.kill() if how == "kill" else process.send_signal(signal.SIGINT)
        error = process.communicate()[1]
    assert process.returncode != 0 and "Traceback" not in error and ("--resume" in error or how == "kill")
    assert minigrad("train", "--out", tmp_path, "--resume") == 0
    assert outcome(tmp_path) == outcome(run) and (tmp_path / "activations.png").exists()


def test_a_run_that_diverges_gives_advice_in_one_line_and_can_be_plotted(tmp_path, capsys):
    assert minigrad("train", *TINY_FLAGS, "--set=train.lr=1e38", "--quiet", "--out", tmp_path) == 1
    error = capsys.readouterr().err
    assert "learning rate" in error and error.count("\n") == 1 and minigrad("plot", tmp_path) == 0


def test_resuming_before_any_checkpoint_starts_the_run_and_says_so(run, tmp_path, capsys):
    assert minigrad("train", *TINY_FLAGS, "--epochs", "6,6", "--out", tmp_path, "--resume") == 0
    assert outcome(tmp_path) == outcome(run) and "starts from the beginning" in capsys.readouterr().out


def test_any_names_survive_a_cp1252_console_without_a_display(tmp_path):
    names = {name.replace("/3/", "/猫 $x$/"): content for name, content in picture_files().items()}
    data, out = write(tmp_path / "данные", names), tmp_path / "результат"
    environment = {k: v for k, v in os.environ.items() if k != "DISPLAY"} | {
        "PYTHONIOENCODING": "cp1252",
        "MPLBACKEND": "TkAgg",
    }
    strict = [
        sys.executable,
        "-X",
        "warn_default_encoding",
        "-W",
        "error::EncodingWarning:minigrad",
        "-m",
        "minigrad",
    ]
    for arguments in (
        ["train", *TINY_FLAGS, "--data", data, "--out", out],
        ["predict", out, next(data.glob("test/猫*/*"))],
    ):
        assert (
            b"\\u"
            in subprocess.run([*strict, *arguments], env=environment, capture_output=True, check=True).stdout
        )
    assert mg.train.load_run(out).classes[-1] == "猫 $x$"


def test_the_source_uses_nothing_that_windows_lacks():
    sources = "".join(path.read_text("utf-8") for path in Path(mg.__file__).parent.rglob("*.py"))
    sources = re.sub(r'if sys.platform == "linux":.*\n +import (resource|fcntl)', "", sources)
    assert not re.search(r"import (fcntl|resource|pwd)|os\.fork|SIGALRM|\.(read|write)_text\(\)", sources)


@pytest.mark.skipif(
    not Path("/usr/share/datasets/fashion-mnist").exists(), reason="needs Debian's dataset-fashion-mnist"
)
def test_fashion_mnist_trains_from_debians_folder(tmp_path):
    flags = ["--data", "/usr/share/datasets/fashion-mnist", "--set", "data.limit=2000", "--out", tmp_path]
    assert minigrad("train", *TINY_FLAGS, *flags) == 0
    assert mg.train.load_run(tmp_path).metrics["test_error"] < 45


def test_the_summary_says_what_stage_2_changed_and_how_much_could_be_noise(tmp_path, capsys):
    assert minigrad("train", *TINY_FLAGS, "--out", tmp_path) == 0
    metrics = mg.train.load_run(tmp_path).metrics
    before, after = metrics["stages"][1]["entering"]["test_error"], metrics["test_error"]
    noise = 196 * np.sqrt(sum(error / 100 * (1 - error / 100) / 120 for error in (before, after)))
    out = capsys.readouterr().out
    assert f"from {before:.2f}% to {after:.2f}%. On 120 examples, up to {noise:.2f}" in out
    assert f"Stage 2 went on from epoch {metrics['stages'][0]['best_epoch']}," in out


@pytest.mark.parametrize(("limit", "said"), [(120, True), (0, False), (4000, False)])
def test_a_limit_that_leaves_data_out_is_announced(limit, said, tmp_path, capsys):
    flags = [*TINY_FLAGS, "--set", f"data.limit={limit}", "--epochs", "1,0", "--out", tmp_path]
    assert minigrad("train", *flags) == 0
    assert (f"this run uses at most {limit:,} of each" in capsys.readouterr().out) == said

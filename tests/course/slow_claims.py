"""Every lesson as a student runs it, on three seeds: `make test-lessons`."""

import os
import re
import subprocess
import sys

import pytest

from minigrad.course.copies import copy_lessons, notebook_of
from minigrad.course.lesson import SURPRISE
from tests.helpers import LESSONS


def assert_claims_hold(lesson, folder, *flags):
    environment = {**os.environ, "MINIGRAD_DATA": str(folder), "MINIGRAD_OFFLINE": "1"}
    command = [sys.executable, lesson, *map(str, flags)]
    result = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert result.returncode == 0 and not result.stderr, result.stderr
    assert "Notice:" in result.stdout and SURPRISE not in result.stdout, result.stdout
    assert "correct." not in result.stdout and "not right" not in result.stdout


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("lesson", LESSONS, ids=lambda lesson: lesson.stem)
def test_what_it_claims_is_true(lesson, seed, tmp_path):
    assert_claims_hold(lesson, tmp_path, "--seed", seed)


@pytest.mark.parametrize("seed", range(3))
def test_and_on_cifar(seed, real_data, tmp_path):
    assert_claims_hold(LESSONS[9], tmp_path, "--seed", seed, "--data", real_data / "cifar10-jpeg.tar.gz")


@pytest.mark.parametrize("lesson", LESSONS, ids=lambda lesson: lesson.stem)
def test_and_as_a_notebook(lesson, tmp_path, monkeypatch):
    import nbclient
    import nbformat

    monkeypatch.setenv("MINIGRAD_OFFLINE", "1")
    notebook = nbclient.execute(nbformat.reads(notebook_of(lesson).decode(), 4), cwd=str(tmp_path))
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert any("image/png" in output.get("data", {}) for output in outputs)
    assert SURPRISE not in "".join(output.get("text", "") for output in outputs)
    assert not [out for out in outputs if out.output_type == "execute_result" or out.get("name") == "stderr"]


def test_the_finale_wins_on_five_seeds_of_five_and_not_on_digits(tmp_path):
    def leads(task):
        output = subprocess.check_output(
            [sys.executable, "finale.py", task], cwd=tmp_path / "workshop", text=True
        )
        rows = [map(float, row) for row in re.findall(r"seed \d+ +(.+)% +(.+)% +(.+)%", output)]
        return [min(relu, frozen) - learned for relu, frozen, learned in rows]

    with pytest.warns(UserWarning, match="our solutions stand in"):
        copy_lessons(tmp_path, only=["finale"])
    assert [lead > 15 for lead in leads("clock")] == [True] * 5
    assert [lead < 2 for lead in leads("digits")] == [True] * 5

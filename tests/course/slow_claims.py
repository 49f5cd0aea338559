"""Every lesson as a student runs it, on three seeds: `make test-lessons`."""

import os
import subprocess
import sys

import pytest

from minigrad.course.lesson import SURPRISE
from tests.helpers import LESSONS


def assert_claims_hold(lesson, folder, *flags):
    environment = {**os.environ, "MINIGRAD_DATA": str(folder)}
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
    assert_claims_hold(LESSONS[8], tmp_path, "--seed", seed, "--data", real_data / "cifar10-jpeg.tar.gz")

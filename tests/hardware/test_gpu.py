"""The same checks on a real GPU: `make test-gpu`. Without one they fail, and say what is missing."""

import pytest

import minigrad as mg
from tests.hardware import stand_in
from tests.hardware.kernel_checks import *  # noqa: F403

# isort: split
# These are slower, so they come second.
from tests.hardware.device_checks import *  # noqa: F403


@pytest.fixture(scope="module")
def cupy():
    try:
        return mg.backend.module_for("cuda")
    except mg.backend.DeviceError as error:
        pytest.exit(str(error), returncode=2)


def test_the_stand_in_has_nothing_that_cupy_lacks(cupy):
    assert [name for name in stand_in.FUNCTIONS if not hasattr(cupy, name)] == []
    assert [name for name in stand_in.MEMBERS if not hasattr(cupy.ndarray, name)] == []

import sys

import pytest

from tests.hardware import stand_in

pytest.register_assert_rewrite("tests.hardware.device_checks", "tests.hardware.kernel_checks")


@pytest.fixture
def cupy(monkeypatch):
    """The stand-in. test_gpu.py puts the real one in its place."""
    monkeypatch.setitem(sys.modules, "cupy", module := stand_in.make())
    monkeypatch.setitem(sys.modules, "cupyx.scipy.special", stand_in.special())
    return module

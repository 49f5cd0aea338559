import os
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, settings

import minigrad as mg

os.environ["MINIGRAD_OFFLINE"] = "1"

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=int(os.environ.get("MINIGRAD_TEST_EXAMPLES", 12)),
    suppress_health_check=[HealthCheck.too_slow, HealthCheck.function_scoped_fixture],
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def seeded():
    mg.manual_seed(0)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def torch():
    return pytest.importorskip("torch", reason="the oracle tests need PyTorch: pip install '.[oracle]'")


@pytest.fixture(scope="session")
def real_data():
    if "MINIGRAD_TEST_DATA" not in os.environ:
        pytest.skip("set MINIGRAD_TEST_DATA to a folder with mnist/ and cifar10-jpeg.tar.gz")
    return Path(os.environ["MINIGRAD_TEST_DATA"])

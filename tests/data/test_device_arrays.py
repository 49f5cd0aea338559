import sys

import numpy as np
import pytest

from minigrad.data import Preprocessor, from_arrays
from minigrad.data.preprocess import METHODS
from tests.data.files import TRAIN
from tests.hardware import stand_in

IMAGES = TRAIN.images[:, :, 10:16, 10:16]


@pytest.fixture
def cupy(monkeypatch):
    monkeypatch.setitem(sys.modules, "cupy", module := stand_in.make())
    return module


@pytest.mark.parametrize("method", METHODS)
def test_preprocessing_gives_the_same_numbers_on_a_device(method, cupy):
    data = from_arrays(IMAGES, TRAIN.labels, test=0).to("cuda")
    prepared = data.map(Preprocessor.fit(method, data.train.images))
    assert prepared.train.device == "cuda"
    np.testing.assert_array_equal(prepared.train.inputs.get(), Preprocessor.fit(method, IMAGES)(IMAGES))


def test_a_data_set_can_be_made_of_device_arrays(cupy):
    data = from_arrays(cupy.asarray(IMAGES), cupy.asarray(TRAIN.labels))
    assert data.fingerprint() == from_arrays(IMAGES, TRAIN.labels).fingerprint()

import pickle
import struct
import tracemalloc

import numpy as np
import pytest

from minigrad.data.readers import unpickle
from minigrad.data.sources import on_disk

DEEP = b")" + pickle.TUPLE1 * 200_000
DOUBLING = b")" + b"q\0h\0\x86" * 80  # t = (t, t), again and again
HUGE = struct.pack("<Q", 1 << 31)


def loaded(content, tmp_path):
    (tmp_path / "batch").write_bytes(content)
    return unpickle.load(on_disk(tmp_path / "batch"))


@pytest.mark.parametrize("protocol", range(6))
@pytest.mark.parametrize("dtype", ["u1", ">i2", "<f8", "?"])
@pytest.mark.parametrize("order", "CF")
def test_arrays_and_plain_values_come_back_in_every_protocol(protocol, dtype, order, tmp_path):
    array = np.arange(200, 212).reshape(3, 4).astype(dtype, order=order)
    given = {b"data": array, "labels": tuple(np.arange(3)), "names": [b"caf\xc3\xa9", "猫"], "more": {"a": 1}}
    found = loaded(pickle.dumps(given, protocol), tmp_path)
    np.testing.assert_array_equal(found.pop("data"), array)
    assert found == {"labels": [0, 1, 2], "names": given["names"], "more": None}


def test_numpy_1s_names_are_read(tmp_path):
    content = pickle.dumps({"data": np.arange(3)}, 2).replace(b"numpy._core", b"numpy.core")
    assert loaded(content, tmp_path)["data"].tolist() == [0, 1, 2]


BAD = {
    "length of bytes": (pickle.BINBYTES8 + HUGE, "only 1 remain"),
    "length of a bytearray": (pickle.BYTEARRAY8 + HUGE, "only 1 remain"),
    "memo index": (b"}" + pickle.LONG_BINPUT + struct.pack("<I", 1 << 27), "LONG_BINPUT"),
    "memo index as text": (b"}p134217728\n", "PUT"),
    "deep key": (b"}" + DEEP + b"Ns", "tuple where text belongs"),
    "doubling key": (b"(" + DOUBLING + b"Nd", "tuple where text belongs"),
    "doubling member of a set": (b"(" + DOUBLING + pickle.FROZENSET, "FROZENSET"),
    "extension": (pickle.EXT1 + b"\1", "EXT1"),
    "shape without its bytes": (b"}Vdata\ncnumpy\nndarray\nJ\xff\xff\xff\x7f\x85Rs", "damaged"),
    "objects": (pickle.dumps({"data": np.array([None])}, 2)[2:-1], "only numbers"),
}


@pytest.mark.parametrize("case", BAD)
def test_a_small_pickle_cannot_claim_much_memory_or_time(case, tmp_path):
    body, cause = BAD[case]
    tracemalloc.start()
    try:
        with pytest.raises(ValueError, match=f"batch: .*{cause}"):
            loaded(b"\x80\5" + body + b".", tmp_path)
        assert tracemalloc.get_traced_memory()[1] < 64 << 20
    finally:
        tracemalloc.stop()


def test_deep_values_and_false_frames_do_no_harm(tmp_path):
    content = b"\x80\4" + pickle.FRAME + HUGE + b"}Va\n" + DEEP + b"sVb\n" + DOUBLING + b"s."
    assert loaded(content, tmp_path) == {"a": [None], "b": [None, None]}


def test_the_number_of_opcodes_has_a_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(unpickle, "_MOST_OPCODES", 50)
    with pytest.raises(ValueError, match="50 opcodes, which is the limit"):
        loaded(pickle.dumps({"labels": [0] * 50}), tmp_path)

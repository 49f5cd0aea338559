import gzip
import os
import pickle
import struct
import tarfile
import warnings

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from minigrad.data import Split, load, load_table, sources
from tests.data.files import (
    TRAIN,
    cifar_files,
    csv,
    idx,
    idx_files,
    keras,
    npz,
    picture,
    picture_files,
    same,
    tarred,
    under,
    write,
    zipped,
)

IMAGES = "train-images-idx3-ubyte.gz"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"<!DOCTYPE html><title>403</title>", "HTML web page"),
        (gzip.compress(b"\n<html>Sign in</html>"), "HTML web page"),
        (b"Access denied", "text .*Access denied"),
        (b"", "empty file"),
        (idx_files(packed=True)[IMAGES][:2000], "cut short"),
        (idx(TRAIN.images[:, 0])[:-1], "promises 40x28x28 .* cut short"),
        (idx(TRAIN.images[:, 0])[:9], "cut short inside its header"),
        (idx(TRAIN.images[:, 0]) + b"\0", "holds more"),
        (idx(TRAIN.images[:39, 0]), "39 images, but .*train-labels.* 40 labels"),
        (idx(TRAIN.images[:, 0, :20]), r"of \(1, 20, 28\)"),
        (struct.pack(">4I", 0x803, *[2**32 - 1] * 3), "over the limit"),
    ],
    ids=range(11),
)
def test_a_bad_idx_file_is_named_with_its_cause(content, cause, tmp_path):
    with pytest.raises(ValueError, match=f"{IMAGES}.*{cause}"):
        load(write(tmp_path, idx_files(packed=True) | {IMAGES: content}))


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({k: v for k, v in idx_files().items() if "t10k-labels" not in k}, "t10k-images.*no labels"),
        ({k: v for k, v in cifar_files("binary").items() if "_3" not in k}, "no data_batch_3"),
        (cifar_files("binary") | {"data_batch_2.bin": bytes(5000)}, "data_batch_2.bin: is cut short"),
        (
            cifar_files("binary") | {"test_batch.bin": b"\x0b" + bytes(3072)},
            "test_batch.bin: holds the label 11",
        ),
        (cifar_files(2) | {"test_batch": cifar_files(2)["test_batch"][:-40]}, "test_batch: .*cut short"),
        ({"a.zip": zipped(idx_files())[:-30]}, "a.zip: is cut short"),
        ({"a.tar.gz": tarred(picture_files(), "gz")[:-3000]}, "a.tar.gz: is cut short"),
        ({"a.tar": tarred(picture_files())[: 30 * 1024]}, "a.tar: is cut short"),
        ({"a.npz": npz(x=np.array([{}, {}]), y=np.arange(2))}, "x.npy: .*never pickled"),
        ({"notes.txt": b"hello", "b.md": b"there"}, "holds no data set"),
    ],
    ids=range(10),
)
def test_missing_and_cut_files_are_named(files, cause, tmp_path):
    with pytest.raises(ValueError, match=cause):
        load(write(tmp_path, files))


@pytest.mark.parametrize(
    ("name", "content", "way_out"),
    [
        ("a.xlsx", zipped({"xl/workbook.xml": b"<a/>"}), "a spreadsheet; save its sheet as CSV"),
        ("a.XLS", b"\xd0\xcf\x11\xe0\0\0", "a spreadsheet; save its sheet as CSV"),
        ("a.parquet", b"PAR1\0\0", "another program's table; save it as CSV"),
        ("a.pt", zipped({"a/data.pkl": pickle.dumps({})}), "a PyTorch file; .*numpy.savez"),
        ("a.pth", pickle.dumps(1, 2), "a PyTorch file; .*numpy.savez"),
    ],
    ids=range(5),
)
def test_another_programs_file_is_named_with_the_way_out(name, content, way_out, tmp_path):
    path = write(tmp_path, {name: content}) / name
    for read in (load, lambda path: load_table(path, "price")):
        with pytest.raises(ValueError, match=f"{name}: .*but is {way_out}"):
            read(path)


def test_a_wrong_path_lists_the_names(tmp_path):
    with pytest.raises(ValueError, match="nowhere: no such file.*fashion-mnist"):
        load(tmp_path / "nowhere")


@pytest.mark.parametrize("protocol", [0, 2, 4])
def test_no_pickle_can_call_anything(protocol, tmp_path):
    class Call:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "called"),)

    with pytest.raises(ValueError, match="test_batch: .*asks to call .*mkdir"):
        load(write(tmp_path, cifar_files(2) | {"test_batch": pickle.dumps({"data": Call()}, protocol)}))
    assert not (tmp_path / "called").exists()


@pytest.mark.parametrize("pack", [zipped, tarred])
def test_no_archive_writes_anywhere(pack, tmp_path):
    write(
        tmp_path, {"in/a": pack(idx_files() | {"../outside": b"x"}), "in/b": pack(under("/abs", idx_files()))}
    )
    before = set(tmp_path.rglob("*"))
    with pytest.raises(ValueError, match="leads outside"):
        load(tmp_path / "in/a")
    same(load(tmp_path / "in/b"))
    assert set(tmp_path.rglob("*")) == before


def test_a_member_over_the_limit_is_refused_from_its_header(tmp_path):
    info = tarfile.TarInfo("huge")
    info.size = sources.MAX_FILE_BYTES + 1
    with pytest.raises(ValueError, match="huge: .*limit"):
        load(write(tmp_path, {"a.tar": info.tobuf()}))


@pytest.mark.parametrize(
    ("limit", "value"),
    [("MAX_FILES", 3), ("MAX_TOTAL_BYTES", 40_000), ("MAX_FILE_BYTES", 30_000), ("MAX_FOLDER_DEPTH", 1)],
)
def test_each_limit_holds(limit, value, tmp_path, monkeypatch):
    monkeypatch.setattr(sources, limit, value)
    with pytest.raises(ValueError, match="limit"):
        load(write(tmp_path, {"a.zip": zipped(under("a/b", idx_files()))}))


@pytest.mark.parametrize("wrap", [lambda content: zipped({"a.zip": content}), gzip.compress])
def test_nesting_has_a_limit(wrap, tmp_path):
    content = zipped(idx_files())
    for _ in range(4):
        content = wrap(content)
    with pytest.raises(ValueError, match="limit"):
        load(write(tmp_path, {"a.zip": content}))


@pytest.mark.skipif(os.name == "nt", reason="links need special rights on Windows")
def test_a_link_back_up_is_not_followed_for_ever(tmp_path):
    (write(tmp_path, idx_files()) / "loop").symlink_to(tmp_path)
    same(load(tmp_path))


FUZZED = {
    "train-images-idx3-ubyte": idx_files(),
    IMAGES: idx_files(packed=True),
    "a.npz": {"a.npz": keras()},
    "x_train.npy": {
        "x_train.npy": npz(a=TRAIN.images)[55:][: 128 + TRAIN.images.size],
        "y_train.npy": npz(a=TRAIN.labels)[55:][:448],
    },
    "a.csv": {"a.csv": csv(Split(TRAIN.images[:6, :, 10:14, 10:14], TRAIN.labels[:6])).encode()},
    "test_batch": cifar_files("python2"),
    "data_batch_1": cifar_files(5),
    "batches.meta": cifar_files(2),
    "test_batch.bin": cifar_files("binary"),
    "a.zip": {"a.zip": zipped(idx_files())},
    "a.tar": {"a.tar": tarred(idx_files())},
    **{
        f"a/1.{kind}": {f"{c}/1.{kind}": picture(TRAIN.images[0, 0], kind) for c in "ab"}
        for kind in ("png", "jpeg", "gif")
    },
}
edits = st.lists(
    st.tuples(st.integers(-200, 250), st.integers(0, 4), st.binary(max_size=4)), min_size=1, max_size=3
)


@pytest.mark.parametrize("name", FUZZED)
@settings(max_examples=5 * settings.default.max_examples)
@given(edits=edits, keep=st.none() | st.integers(0, 400))
def test_any_damage_gives_data_or_an_error_that_names_the_path(name, edits, keep, tmp_path):
    content = bytearray(FUZZED[name][name])
    for start, length, replacement in edits:
        content[start % len(content) : start % len(content) + length] = replacement
    write(tmp_path, FUZZED[name] | {name: bytes(content[:keep])})
    try:
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            data = load(tmp_path)
    except ValueError as error:
        assert str(tmp_path) in str(error)
    else:
        assert data.train.images.dtype == np.uint8 and data.train.images.ndim == 4
        assert len(data.train.labels) == len(data.train) and data.train.labels.max() < len(data.classes)

import gzip
import pickle
import warnings

import numpy as np
import pytest

from minigrad.data import load
from tests.data.files import (
    CIFAR_CLASSES,
    COLOUR,
    TEST,
    TRAIN,
    by_class,
    cifar_files,
    csv,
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

LITTER = {
    ".DS_Store": b"\0\0\0\1Bud1",
    "__MACOSX/._train": b"\0\5\26\7",
    "Thumbs.db": b"\xd0\xcf",
    "README.txt": b"hi",
}
FORMATS = {
    "idx": (idx_files(), TRAIN, TEST),
    "idx.gz": (idx_files(packed=True), TRAIN, TEST),
    "npz": ({"mnist.npz": keras()}, TRAIN, TEST),
    "csv": ({"mnist_train.csv": csv(TRAIN).encode(), "mnist_test.csv": csv(TEST).encode()}, TRAIN, TEST),
    "pictures": (picture_files(), by_class(TRAIN), by_class(TEST)),
    "cifar binary": (cifar_files("binary"), COLOUR[:50], COLOUR[50:]),
    "cifar python": (cifar_files("python2"), COLOUR[:50], COLOUR[50:]),
}
PACKINGS = {
    "folder": lambda files: ("", files),
    "deep": lambda files: ("", under("data/MNIST/raw", files)),
    "litter": lambda files: (
        "",
        files | LITTER | under("train", {"desktop.ini": b"[x]", "._a.png": b"\0\5"}),
    ),
    "upper case": lambda files: ("", {name.upper(): content for name, content in files.items()}),
    "zip": lambda files: ("a.zip", {"a.zip": zipped(under("set", files) | LITTER)}),
    "tar": lambda files: ("a.tar", {"a.tar": tarred(under(".", files))}),
    "tar.gz without a suffix": lambda files: ("download", {"download": tarred(under("set", files), "gz")}),
    "tar.xz in a zip in a folder": lambda files: ("", {"a.zip": zipped({"b.tar.xz": tarred(files, "xz")})}),
    "beside its archive": lambda files: (
        "",
        under("set", files) | {"set.tar.gz": tarred(under("set", files), "gz")},
    ),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("packing", PACKINGS)
@pytest.mark.parametrize("form", FORMATS)
def test_every_format_in_every_packing_gives_the_same_data(form, packing, tmp_path):
    files, train, test = FORMATS[form]
    name, packed = PACKINGS[packing](files)
    same(load(write(tmp_path, packed) / name), train, test)


def test_the_sample_is_stratified():
    data = load("sample")
    assert data.train.images.shape == (4000, 1, 28, 28) and list(data.classes) == list("0123456789")
    assert (
        np.bincount(data.train.labels).tolist() == [400] * 10
        and np.bincount(data.test.labels).tolist() == [100] * 10
    )


@pytest.mark.parametrize(
    "files",
    [
        {name.replace("-idx", ".idx"): content for name, content in idx_files().items()},
        {f"{name}.gz": content for name, content in idx_files().items()},
        {name: gzip.compress(content) for name, content in idx_files(packed=True).items()},
        idx_files() | idx_files(packed=True),
        {f"{name}/{name}": content for name, content in idx_files().items()} | idx_files(packed=True),
        idx_files() | {"preview.png": picture(TRAIN.images[0, 0]), "scores.csv": b"epoch,loss\n1,0.5\n"},
    ],
)
def test_idx_files_as_tools_leave_them(files, tmp_path):
    same(load(write(tmp_path, files)))


def test_nameless_idx_files_are_paired_by_their_counts(tmp_path):
    with pytest.warns(UserWarning, match="larger part is for training"):
        same(load(write(tmp_path, dict(zip("dcba", idx_files().values(), strict=True)))))


@pytest.mark.parametrize("form", ["binary", "python2", 0, 1, 2, 3, 4, 5])
def test_cifar_in_every_form_has_its_class_names(form, tmp_path):
    data = load(write(tmp_path, cifar_files(form)))
    same(data, COLOUR[:50], COLOUR[50:])
    assert data.classes == CIFAR_CLASSES


def test_the_python2_fixture_is_what_python_itself_reads():
    with warnings.catch_warnings(action="ignore"):  # NumPy has renamed the modules that it names
        batch = pickle.loads(cifar_files("python2")["test_batch"], encoding="bytes")
    np.testing.assert_array_equal(batch[b"data"].reshape(-1, 3, 32, 32), COLOUR[50:].images)


def test_keras_cifar_has_its_channels_last_and_its_labels_in_a_column(tmp_path):
    x, y = COLOUR.images.transpose(0, 2, 3, 1), COLOUR.labels[:, None]
    write(
        tmp_path,
        {"c.npz": npz(x_train=np.asfortranarray(x[:50]), y_train=y[:50], x_test=x[50:], y_test=y[50:])},
    )
    same(load(tmp_path / "c.npz"), COLOUR[:50], COLOUR[50:])


def test_flat_floats_and_one_hot_labels(tmp_path):
    arrays = {}
    for role, part in [("train", TRAIN), ("test", TEST)]:
        arrays |= {f"X_{role}": part.images.reshape(-1, 784) / 255, f"Y_{role}": np.eye(10)[part.labels]}
    with pytest.warns(UserWarning, match="scaled"):
        same(load(write(tmp_path, {"a.npz": npz(**arrays)})))


def test_without_a_test_part_one_is_split_off_by_seed_and_it_says_so(tmp_path):
    write(tmp_path, {"a.npz": npz(images=TRAIN.images, labels=TRAIN.labels)})
    with pytest.warns(UserWarning, match="no test part, so 8 of the 40 images were split off"):
        first, again, other = (load(tmp_path / "a.npz", seed=seed) for seed in (0, 0, 1))
    assert len(first.train) == 32 and first.notes
    assert first.fingerprint() == again.fingerprint() != other.fingerprint()


def test_two_data_sets_in_one_folder_are_refused(tmp_path):
    write(tmp_path, under("MNIST", idx_files()) | under("cifar", cifar_files("binary")))
    with pytest.raises(ValueError, match="more than one data set.*MNIST.*cifar"):
        load(tmp_path)


def test_real_mnist(real_data):
    data = load(real_data / "mnist")
    assert (len(data.train), len(data.test)) == (60_000, 10_000)
    assert data.train.labels[:5].tolist() == [5, 0, 4, 1, 9] and data.train.images.mean() == pytest.approx(
        33.318, abs=1e-3
    )

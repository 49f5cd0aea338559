"""Small data sets, written in each format that users bring."""

import gzip
import io
import pickle
import struct
import tarfile
import zipfile

import numpy as np
from PIL import Image

import minigrad as mg

_SAMPLE = mg.data.load("sample")
TRAIN, TEST = _SAMPLE.train[:40], _SAMPLE.test[:20]
CIFAR_CLASSES = ["airplane", "automobile", "bird", "cat", "deer", "dog", "frog", "horse", "ship", "truck"]
COLOUR = mg.data.Split(
    np.random.default_rng(0).integers(0, 256, (60, 3, 32, 32), np.uint8), np.arange(60) % 10
)


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return folder


def same(data, train=TRAIN, test=TEST):
    assert data.train.images.dtype == np.uint8
    for ours, theirs in [(data.train, train), (data.test, test)]:
        np.testing.assert_array_equal(ours.images, theirs.images)
        np.testing.assert_array_equal(ours.labels, theirs.labels)


def idx(array):
    return (
        struct.pack(f">HBB{array.ndim}I", 0, 8, array.ndim, *array.shape) + array.astype(np.uint8).tobytes()
    )


def idx_files(packed=False):
    files = {}
    for prefix, part in [("train", TRAIN), ("t10k", TEST)]:
        files |= {
            f"{prefix}-images-idx3-ubyte": idx(part.images[:, 0]),
            f"{prefix}-labels-idx1-ubyte": idx(part.labels),
        }
    return (
        {f"{name}.gz": gzip.compress(content, mtime=0) for name, content in files.items()}
        if packed
        else files
    )


def csv(part, separator=",", header=True, last=False, form=str):
    rows = [["label", *(f"pixel{i}" for i in range(part.images[0].size))]] * header
    rows += [
        [form(v) for v in (label, *image.ravel())]
        for image, label in zip(part.images, part.labels, strict=True)
    ]
    return "".join(separator.join(row[1:] + row[:1] if last else row) + "\n" for row in rows)


def npz(**arrays):
    buffer = io.BytesIO()
    np.savez(buffer, **arrays)
    return buffer.getvalue()


def npy(array):
    buffer = io.BytesIO()
    np.save(buffer, array)
    return buffer.getvalue()


def keras():
    return npz(x_train=TRAIN.images[:, 0], y_train=TRAIN.labels, x_test=TEST.images[:, 0], y_test=TEST.labels)


def python2_pickle(data, labels):
    """What Python 2 wrote for CIFAR: protocol 2, with all text and the pixels as plain byte strings."""

    def text(value):
        return b"T" + struct.pack("<I", len(value)) + value

    def number(value):
        return b"J" + struct.pack("<i", value)

    dtype = (
        b"cnumpy\ndtype\n"
        + text(b"u1")
        + b"K\0K\1\x87R(K\3"
        + text(b"|")
        + b"NNN"
        + number(-1) * 2
        + b"K\0tb"
    )
    array = b"cnumpy.core.multiarray\n_reconstruct\ncnumpy\nndarray\nK\0\x85" + text(b"b") + b"\x87R(K\1"
    array += number(len(data)) + number(3072) + b"\x86" + dtype + b"\x89" + text(data.tobytes()) + b"tb"
    return (
        b"\x80\2}q\1("
        + text(b"data")
        + array
        + text(b"labels")
        + b"]("
        + b"".join(map(number, labels))
        + b"eu."
    )


def cifar_files(form):
    """Binary, Python 2's pickles, or Python 3's in a protocol."""
    files = {}
    for i, name in enumerate([*(f"data_batch_{n}" for n in range(1, 6)), "test_batch"]):
        part = COLOUR[10 * i : 10 * i + 10]
        data, labels = part.images.reshape(10, -1), part.labels.tolist()
        if form == "binary":
            files[f"{name}.bin"] = np.column_stack([labels, data]).astype(np.uint8).tobytes()
        else:
            files[name] = (
                python2_pickle(data, labels)
                if form == "python2"
                else pickle.dumps({b"data": data, b"labels": labels}, form)
            )
    if form == "binary":
        return files | {
            "batches.meta.txt": "\n".join([*CIFAR_CLASSES, "", ""]).encode(),
            "readme.html": b"<html>",
        }
    return files | {"batches.meta": pickle.dumps({b"label_names": [n.encode() for n in CIFAR_CLASSES]}, 2)}


def picture(pixels, kind="PNG", mode=None, **options):
    image, buffer = Image.fromarray(pixels), io.BytesIO()
    (image.convert(mode) if mode else image).save(buffer, kind, **options)
    return buffer.getvalue()


def picture_files():
    return {
        f"{role}/{label}/{i:03}.png": picture(image[0])
        for role, part in [("train", TRAIN), ("test", TEST)]
        for i, (image, label) in enumerate(zip(part.images, part.labels, strict=True))
    }


def by_class(part):
    return part[np.argsort(part.labels, kind="stable")]


def zipped(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in files.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


def tarred(files, compression=""):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode=f"w:{compression}") as archive:
        for name, content in files.items():
            info = tarfile.TarInfo(name)
            info.size = len(content)
            archive.addfile(info, io.BytesIO(content))
    return buffer.getvalue()


def under(folder, files):
    return {f"{folder}/{name}": content for name, content in files.items()}

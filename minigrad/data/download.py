"""The data sets that have a name: fetched once into the user's cache, and checked by their hashes."""

import hashlib
import os
import re
import tempfile
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from minigrad.data.sources import BadData, on_disk
from minigrad.guards.arguments import UsageError

TIMEOUT = 30  # seconds without an answer


@dataclass(frozen=True)
class Remote:
    mirrors: Sequence[str]
    files: dict[str, Sequence[str]]  # the MD5 as published and, where known, of the unpacked content
    classes: Sequence[str] | None = None


_IDX = [f"{part}-{what}-ubyte.gz" for part in ("train", "t10k") for what in ("images-idx3", "labels-idx1")]
_MNIST = [
    ("f68b3c2dcbeaaa9fbdd348bbdeb94873", "6bbc9ace898e44ae57da46a324031adb"),
    ("d53e105ee54ea40749a09fcbcd1e9432", "a25bea736e30d166cdddb491f175f624"),
    ("9fb629c4189551a2d022fa330f9573f3", "2646ac647ad5339dbf082846283269ea"),
    ("ec29112dd5afa0611ce80d1b7f02629c", "27ae3e4e09519cfbb04c329615203637"),
]
_FASHION = [  # the unpacked hashes are those of the files in Debian's dataset-fashion-mnist
    ("8d4fb7e6c68d591d4c3dfef9ec88bf0d", "f4a8712d7a061bf5bd6d2ca38dc4d50a"),
    ("25c81989df183df01b3e8a0aad5dffbe", "9018921c3c673c538a1fc5bad174d6f9"),
    ("bef4ecab320f06d8554ea6380940ec79", "8181f5470baa50b63fa0f6fddb340f0a"),
    ("bb300cfdad3c16e7a12a480ee83cd310", "15d484375f8d13e6eb1aabb0c3f46965"),
]
_CLOTHES = "T-shirt/top, Trouser, Pullover, Dress, Coat, Sandal, Shirt, Sneaker, Bag, Ankle boot"
REMOTES = {
    "mnist": Remote(
        [
            "https://ossci-datasets.s3.amazonaws.com/mnist/",
            "https://storage.googleapis.com/cvdf-datasets/mnist/",
        ],
        dict(zip(_IDX, _MNIST, strict=True)),
    ),
    "fashion-mnist": Remote(
        ["http://fashion-mnist.s3-website.eu-central-1.amazonaws.com/"],
        dict(zip(_IDX, _FASHION, strict=True)),
        _CLOTHES.split(", "),
    ),
    "cifar10": Remote(
        ["https://www.cs.toronto.edu/~kriz/", "https://cave.cs.toronto.edu/kriz/"],
        {"cifar-10-binary.tar.gz": ["c32a1d4ab5d03f1284b67883e8d87530"]},
    ),
}


def fetch(name: str) -> Path:
    """The folder in the cache that holds this data set, after downloading what is missing or damaged.

    MINIGRAD_DATA moves the cache, MINIGRAD_MIRROR replaces the mirrors, and MINIGRAD_OFFLINE=1 forbids
    downloads.
    """
    folder = _cache_of(name)
    for file, hashes in REMOTES[name].files.items():
        if not _is_whole(folder / file, hashes):
            _download(name, folder / file, hashes)
    return folder


def is_cached(name: str) -> bool:
    """Whether `fetch` would have nothing to download."""
    folder = _cache_of(name)
    return all(_is_whole(folder / file, hashes) for file, hashes in REMOTES[name].files.items())


def _cache_of(name: str) -> Path:
    import pooch

    if name not in REMOTES:
        raise UsageError(f"{name}: can only fetch {', '.join(REMOTES)}")
    return Path(os.environ.get("MINIGRAD_DATA") or pooch.os_cache("minigrad")).expanduser() / name


def _download(name: str, path: Path, hashes: Sequence[str]) -> None:
    import pooch

    download = pooch.HTTPDownloader(progressbar=True, timeout=TIMEOUT, chunk_size=1 << 16)
    failures = []
    if os.environ.get("MINIGRAD_OFFLINE", "0").lower() not in ("", "0", "false"):
        failures.append("MINIGRAD_OFFLINE forbids downloads")
    for url in [] if failures else _urls(name, path.name):
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".download-", dir=path.parent) as scratch:
            partial = Path(scratch, path.name)
            try:
                download(url, partial, None)
            except (OSError, ValueError) as error:  # those of requests are OSErrors too
                status = getattr(getattr(error, "response", None), "status_code", None)
                cause = status or getattr(error, "strerror", None) or type(error).__name__
                failures.append(f"{url}: {cause}")
                continue
            if _is_whole(partial, hashes):
                # We write only whole files, so any other is not ours.
                if path.exists() and not _is_whole(path, hashes):
                    aside = Path(tempfile.mkdtemp(prefix=f"{name}-set-aside-", dir=path.parent.parent))
                    path.rename(aside / path.name)
                    warnings.warn(f"{path}: had the wrong hash, and was moved to {aside}", stacklevel=2)
                os.replace(partial, path)
                return
            failures.append(f"{url}: the hash is wrong")
    raise BadData(
        f"{path}: is {'damaged' if path.exists() else 'missing'}, and could not be fetched "
        f"({'; '.join(failures)}). "
        f"Put {', '.join(REMOTES[name].files)} from {REMOTES[name].mirrors[0]} into {path.parent}, "
        f"or pass a folder that you have, as in --data ./{name}"
    )


def _urls(name: str, file: str) -> list[str]:
    """A mirror of the user's holds the files themselves, or a folder for each data set."""
    own = re.findall(r"[^\s,]+", os.environ.get("MINIGRAD_MIRROR", ""))
    bases = [f"{base.rstrip('/')}/{folder}" for folder in ("", f"{name}/") for base in own]
    return [base + file for base in bases or REMOTES[name].mirrors]


def _is_whole(path: Path, hashes: Sequence[str]) -> bool:
    """Some proxies unpack a .gz or pack it anew, so the content's hash counts too."""

    def known(content: bytes) -> bool:
        return hashlib.md5(content, usedforsecurity=False).hexdigest() in hashes

    try:
        return path.is_file() and (
            known(path.read_bytes()) or (len(hashes) > 1 and known(on_disk(path).read()))
        )
    except BadData:
        return False

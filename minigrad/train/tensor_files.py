"""Tensor files, in the safetensors format. They hold arrays and text, and nothing that can run."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from minigrad.backend import Array, to_host
from minigrad.core.tensor import Tensor
from minigrad.files import FORMAT_VERSION, check_version, read_bytes, write_atomically


def save_tensors(path: Path, tensors: Mapping[str, Any], **metadata: str) -> None:
    import safetensors.numpy

    # safetensors writes memory as it lies, so a transposed array would come back scrambled.
    arrays = {
        name: np.asarray(to_host(value.data if isinstance(value, Tensor) else value), order="C")
        for name, value in tensors.items()
    }
    content = safetensors.numpy.save(arrays)
    # It would also write the metadata in a random order, and the same run should give the same bytes.
    header, body = _header_and_body(content)
    header["__metadata__"] = {"format_version": str(FORMAT_VERSION), **metadata}
    text = json.dumps(header, separators=(",", ":")).encode()
    text += b" " * (-len(text) % 8)
    write_atomically(path, len(text).to_bytes(8, "little") + text + body)


def load_tensors(path: Path) -> tuple[dict[str, Array], dict[str, str]]:
    """The arrays and the metadata. A file without a version, such as PyTorch's, counts as version 1."""
    import safetensors.numpy

    content = read_bytes(path)
    try:
        arrays = safetensors.numpy.load(content)
    except (safetensors.SafetensorError, KeyError, TypeError, ValueError) as error:
        raise ValueError(
            f"{path}: is damaged, or no safetensors file that NumPy can read ({error})"
        ) from error
    metadata = _header_and_body(content)[0].get("__metadata__") or {}
    check_version(path, metadata.get("format_version", 1))
    return dict(sorted(arrays.items())), metadata


def _header_and_body(content: bytes) -> tuple[dict[str, Any], memoryview]:
    end = 8 + int.from_bytes(content[:8], "little")
    return json.loads(content[8:end]), memoryview(content)[end:]


def prefixed(prefix: str, tensors: Mapping[str, Any]) -> dict[str, Any]:
    return {f"{prefix}/{name}": value for name, value in tensors.items()}


def grouped(tensors: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
    """Undo `prefixed`: {"a/b": x} -> {"a": {"b": x}}."""
    groups: dict[str, dict[str, Any]] = {}
    for name, value in tensors.items():
        prefix, _, rest = name.partition("/")
        groups.setdefault(prefix, {})[rest] = value
    return groups

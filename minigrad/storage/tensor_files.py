"""Tensor files, in the safetensors format. They hold arrays and text, and nothing that can run."""

import json
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from minigrad.backend import Array, to_host
from minigrad.core.tensor import Tensor
from minigrad.guards.arguments import UsageError
from minigrad.storage import upgrades
from minigrad.storage.files import FORMAT_VERSION, check_version, read_bytes, write_file

_NUMPY_TYPES = {"BOOL", "F16", "F32", "F64", "C64", *(f"{sign}{8 << n}" for sign in "IU" for n in range(4))}
_OTHER_FORMATS = {  # by their first bytes
    (b"PK\3\4", b"\x80\2\x8a\x0a"): "an archive such as PyTorch's .pt or NumPy's .npz",
    (b"\x89HDF",): "an HDF5 file",
    (b"\x93NUMPY",): "a NumPy .npy file",
}


def save_tensors(path: Path, tensors: Mapping[str, Any], **metadata: str) -> None:
    """Write weights. A file that is there is replaced only if it holds weights that we saved."""
    write_file(path, packed(tensors, **metadata), _holds_weights)


def _holds_weights(path: Path) -> bool:
    metadata = metadata_of(path)
    return {"format_version", "layers"} <= metadata.keys() or upgrades.is_unmarked_weights(metadata)


def metadata_of(path: Path) -> dict[str, str]:
    return dict(_header_and_body(read_bytes(path))[0]["__metadata__"])


def packed(tensors: Mapping[str, Any], **metadata: str) -> bytes:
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
    return len(text).to_bytes(8, "little") + text + body


def load_tensors(path: Path) -> tuple[dict[str, Array], dict[str, str]]:
    """The arrays and the metadata. A file without a version, such as PyTorch's, counts as version 1."""
    import safetensors.numpy

    content = read_bytes(path)
    try:
        arrays = safetensors.numpy.load(content)
    except (safetensors.SafetensorError, KeyError, TypeError, AttributeError, ValueError) as error:
        raise UsageError(f"{path}: {_why_unread(content, error)}") from error
    metadata = _header_and_body(content)[0].get("__metadata__") or {}
    check_version(path, metadata.get("format_version", 1))
    upgrades.weights(arrays, metadata.get("format_version"))
    return dict(sorted(arrays.items())), metadata


def _why_unread(content: bytes, error: Exception) -> str:
    """A valid file of another kind is not damaged, and has a way in."""
    way_in = "save its state_dict with `safetensors.torch.save_file(model.float().state_dict(), path)`"
    for starts, kind in _OTHER_FORMATS.items():
        if content.startswith(starts):
            return f"is {kind}, and minigrad reads safetensors. For a PyTorch model, {way_in}"
    with suppress(ValueError, LookupError, TypeError, AttributeError, RecursionError):
        header = _header_and_body(content)[0]
        types = {entry["dtype"] for name, entry in header.items() if name != "__metadata__"}
        if lacking := ", ".join(sorted(types - _NUMPY_TYPES)).replace("BF16", "bfloat16"):
            return f"holds {lacking} tensors, a type that NumPy lacks. In PyTorch, {way_in}"
    return f"is damaged, or no safetensors file ({error})"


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

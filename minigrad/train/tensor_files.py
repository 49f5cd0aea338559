"""Tensor files, in the safetensors format. They hold arrays and text, and nothing that can run."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from minigrad.backend import Array, to_host
from minigrad.core.tensor import Tensor
from minigrad.files import FORMAT_VERSION, check_version, read_bytes, write_atomically
from minigrad.nn.module import Module


def save_tensors(path: Path, tensors: Mapping[str, Any], **metadata: str) -> None:
    import safetensors.numpy

    # safetensors writes memory as it lies, so a transposed array would come back scrambled.
    arrays = {
        name: np.asarray(to_host(value.data if isinstance(value, Tensor) else value), order="C")
        for name, value in tensors.items()
    }
    write_atomically(
        path, safetensors.numpy.save(arrays, {"format_version": str(FORMAT_VERSION), **metadata})
    )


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
    metadata = json.loads(content[8 : 8 + int.from_bytes(content[:8], "little")]).get("__metadata__") or {}
    check_version(path, metadata.get("format_version", 1))
    return dict(sorted(arrays.items())), metadata


def save_weights(model: Module, path: str | Path) -> None:
    """Write a model's `state_dict`. PyTorch reads it with `safetensors.torch.load_file`."""
    save_tensors(Path(path), model.state_dict())


def load_weights(model: Module, path: str | Path, strict: bool = True) -> None:
    """Read a `state_dict` that minigrad or PyTorch wrote into `model`."""
    state, _ = load_tensors(Path(path))
    try:
        model.load_state_dict(state, strict)
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from error


def prefixed(prefix: str, tensors: Mapping[str, Any]) -> dict[str, Any]:
    return {f"{prefix}/{name}": value for name, value in tensors.items()}


def grouped(tensors: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
    """Undo `prefixed`: {"a/b": x} -> {"a": {"b": x}}."""
    groups: dict[str, dict[str, Any]] = {}
    for name, value in tensors.items():
        prefix, _, rest = name.partition("/")
        groups.setdefault(prefix, {})[rest] = value
    return groups

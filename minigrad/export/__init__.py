"""The way out, to PyTorch and ONNX. Their packages are loaded on first use."""

import importlib
import os
from pathlib import Path
from typing import Any

from minigrad import nn
from minigrad.guards.arguments import UsageError
from minigrad.train.run_folders.trained import TrainedModel, load_run

__all__ = ["to_onnx", "to_torch"]


def to_torch(module: nn.Module | TrainedModel) -> Any:
    """A trainable `torch.nn.Module` on the CPU that computes the same, from a copy of the weights.

    It takes any activation, a built-in layer, or a `Sequential` of them. The `state_dict` keys stay, and so
    do dtypes, modes, and what is frozen or shared. A run from `load_run` comes with its scaling: the result
    takes and gives what the run's ONNX file does.
    """
    _require("to_torch", "torch")
    from minigrad.export.layers import converted
    from minigrad.export.runs import Predictor

    return Predictor(module) if isinstance(module, TrainedModel) else converted(module)


def to_onnx(run: str | Path | TrainedModel, path: str | Path) -> None:
    """Write a finished run as one ONNX file, which takes uint8 images or the raw values of a table."""
    if not isinstance(run, (str, os.PathLike, TrainedModel)):
        raise UsageError(f"to_onnx: needs a run, as `experiments.train` writes, not a {type(run).__name__}")
    if Path(path).suffix.lower() in (".pt", ".pth"):
        raise UsageError(f"{path}: this writes ONNX, so name it .onnx. For PyTorch, use `export.to_torch`")
    _require("export to ONNX", "torch", "onnx", "onnxscript")
    from minigrad.export.onnx_file import write_onnx

    write_onnx(run if isinstance(run, TrainedModel) else load_run(run), Path(path))


def _require(caller: str, *packages: str) -> None:
    for package in packages:
        try:
            importlib.import_module(package)
        except ImportError as error:
            raise ImportError(
                f'{caller} needs {package} ({error}). Run pip install ".[export]" in a clone of minigrad, '
                "or with its wheel's name in place of the dot. The minigrad on PyPI is another project"
            ) from error

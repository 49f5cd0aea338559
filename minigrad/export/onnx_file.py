"""A finished run as one ONNX file, by way of PyTorch's exporter."""

import json
import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import onnx
import torch
from google.protobuf.message import DecodeError  # type: ignore[import-untyped]

from minigrad.export.runs import Predictor
from minigrad.guards.arguments import UsageError
from minigrad.storage import upgrades
from minigrad.storage.files import check_file, write_file
from minigrad.train.run_folders.trained import TrainedModel

_MOST_BYTES = 2_000_000_000  # an ONNX file is one protobuf message, and those end at 2 GiB


def write_onnx(trained: TrainedModel, path: Path) -> None:
    check_file(path, _is_export)
    predictor: Any = Predictor(trained).eval()
    if sum(tensor.nbytes for tensor in predictor.state_dict().values()) > _MOST_BYTES:
        raise UsageError(f"{path}: the run's weights take more than the 2 GB that one ONNX file can hold")
    # An example of one row or image would fix N at 1.
    name, example = "images", torch.zeros(2, *trained.preprocess.offset.shape, dtype=torch.uint8)
    metadata: dict[str, Any] = {"classes": list(trained.classes)}
    if columns := trained.columns:
        dtype = torch.float64 if predictor.prepare.needs_digits else torch.float32
        name, example = "rows", torch.zeros(2, len(columns.inputs), dtype=dtype)
        metadata["columns"] = [{"name": c.name, "categories": list(c.categories)} for c in columns.inputs]
        metadata["dates"] = [column.name for column in columns.inputs if column.cycles]
        metadata["target"] = columns.target.name
    with _quietly():
        program: Any = torch.onnx.export(
            predictor,
            (example,),
            input_names=[name],
            output_names=["probabilities" if trained.classes else "answers"],
            dynamic_shapes=[{0: "N"}],
            optimize=False,  # its rewriting breaks some graphs, and a runtime optimises anyway
            verbose=False,
        )
    model = program.model_proto
    for node in model.graph.node:  # the exporter's notes hold stack traces, with the user's paths
        node.ClearField("metadata_props")
    for key, value in metadata.items():
        model.metadata_props.add(key=key, value=json.dumps(value, ensure_ascii=False))
    model.producer_name = "minigrad"
    write_file(path, model.SerializeToString(), _is_export)


def _is_export(path: Path) -> bool:
    try:
        model = onnx.load_from_string(path.read_bytes())
    except DecodeError:
        return False
    names = [value.name for value in (*model.graph.input, *model.graph.output)]
    keys = [entry.key for entry in model.metadata_props]
    return model.producer_name == "minigrad" or upgrades.is_unmarked_export(names, keys)


@contextmanager
def _quietly() -> Iterator[None]:
    """The exporter warns about its own insides, which a user can do nothing about."""
    former = logging.root.manager.disable
    logging.disable(max(former, logging.WARNING))
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(former)

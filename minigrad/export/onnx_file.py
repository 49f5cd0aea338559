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

from minigrad.data.preprocess import CONTRAST
from minigrad.export.layers import converted
from minigrad.files import check_file, write_file
from minigrad.train.run_folders.folder import RunFolder
from minigrad.train.run_folders.trained import TrainedModel, load_run

_MOST_BYTES = 2_000_000_000  # an ONNX file is one protobuf message, and those end at 2 GiB


class Classifier(torch.nn.Module):
    """`TrainedModel.predict` in PyTorch."""

    def __init__(self, trained: TrainedModel) -> None:
        super().__init__()
        self.model, preprocess = converted(trained.model), trained.preprocess
        self.offset, self.spread = torch.tensor(preprocess.offset), torch.tensor(preprocess.spread)
        self.whitening = None if preprocess.whitening is None else torch.tensor(preprocess.whitening)

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        x = images.float() if self.whitening is None else _normalize_contrast(images.float())
        x = (x - self.offset) / self.spread
        if self.whitening is not None:
            x = (x.flatten(1) @ self.whitening).reshape(images.shape)
        return self.model(x).softmax(1)


def _normalize_contrast(x: torch.Tensor) -> torch.Tensor:
    """n·x - Σx is n times the centred image, in whole numbers. So a flat image is exactly 0, and stays so."""
    centred = x.shape[1:].numel() * x - x.sum((1, 2, 3), keepdim=True)
    return CONTRAST * centred / centred.square().sum((1, 2, 3), keepdim=True).sqrt().clamp(min=1)


def write_onnx(run: Path, path: Path) -> None:
    trained, folder = load_run(run), RunFolder(run)
    if trained.columns:
        raise ValueError(f"{run}: was trained on a table, and ONNX export takes images; use export.to_torch")
    check_file(path, _is_export)
    if folder.model.stat().st_size + folder.preprocessing.stat().st_size > _MOST_BYTES:
        raise ValueError(f"{run}: its weights take more than the 2 GB that one ONNX file can hold")
    images = torch.zeros(2, *trained.preprocess.offset.shape, dtype=torch.uint8)  # one image would fix N at 1
    with _quietly():
        program: Any = torch.onnx.export(
            Classifier(trained).eval(),
            (images,),
            input_names=["images"],
            output_names=["probabilities"],
            dynamic_shapes=[{0: "N"}],
            verbose=False,
        )
    model = program.model_proto
    for node in model.graph.node:  # the exporter's notes hold stack traces, with the user's paths
        node.ClearField("metadata_props")
    model.metadata_props.add(key="classes", value=json.dumps(list(trained.classes), ensure_ascii=False))
    model.producer_name = "minigrad"
    write_file(path, model.SerializeToString(), _is_export)


def _is_export(path: Path) -> bool:
    try:
        model = onnx.load_from_string(path.read_bytes())
    except DecodeError:
        return False
    names = [value.name for value in (*model.graph.input, *model.graph.output)]
    keys = [entry.key for entry in model.metadata_props]  # with the names, they show an export of version 2
    return model.producer_name == "minigrad" or (names == ["images", "probabilities"] and "classes" in keys)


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

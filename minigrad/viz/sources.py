"""What a picture is drawn from: a layer, a model, or the folder of a finished run."""

from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

from minigrad import nn
from minigrad.guards.arguments import UsageError
from minigrad.guards.layers import check_is_module
from minigrad.train.curves import LayerShapes, capture
from minigrad.train.run_folders.folder import RunFolder
from minigrad.train.run_folders.trained import TrainedModel, load_run

Source: TypeAlias = nn.Module | TrainedModel | str | Path


def model_of(source: Source) -> nn.Module:
    source = load_run(source) if isinstance(source, (str, PathLike)) else source
    model = source.model if isinstance(source, TrainedModel) else source
    check_is_module("viz", model)
    return model


def shapes_of(caller: str, source: nn.Module | str | Path, inputs: Any, most: int) -> list[LayerShapes]:
    """The sampled activations of a run folder, or of a model on these inputs."""
    if isinstance(source, (str, PathLike)):
        return RunFolder(source).load_shapes()
    check_is_module(f"viz.{caller}", source)
    if inputs is None:
        raise UsageError(f"viz.{caller}: a model needs a batch of inputs, to show what each layer receives")
    if not (layers := capture(source, inputs, most)):
        raise UsageError(f"viz.{caller}: the model calls no activation module, such as nn.Fourier or nn.ReLU")
    return layers


def learned_layers(caller: str, source: Source) -> dict[str, nn.LearnedActivation]:
    """Each learned activation, under a title."""
    layers = {
        f"Layer {name}: " * bool(name) + type(layer).__name__: layer
        for name, layer in model_of(source).named_modules()
        if isinstance(layer, nn.LearnedActivation)
    }
    if not layers:
        raise UsageError(
            f"viz.{caller}: the model has no learned activation of the class nn.LearnedActivation"
        )
    return layers

"""What a picture is drawn from: a layer, a model, or the folder of a finished run."""

from pathlib import Path
from typing import Any, TypeAlias

from minigrad import nn
from minigrad.train.curves import LayerShapes, capture
from minigrad.train.run_folders.folder import RunFolder
from minigrad.train.run_folders.trained import TrainedModel, load_run

Source: TypeAlias = nn.Module | TrainedModel | str | Path


def model_of(source: Source) -> nn.Module:
    if isinstance(source, nn.Module):
        return source
    return (source if isinstance(source, TrainedModel) else load_run(source)).model


def shapes_of(caller: str, source: nn.Module | str | Path, inputs: Any, most: int) -> list[LayerShapes]:
    """The sampled activations of a run folder, or of a model on these inputs."""
    if not isinstance(source, nn.Module):
        return RunFolder(source).load_shapes()
    if inputs is None:
        raise ValueError(f"viz.{caller}: a model needs a batch of inputs, to show what each layer receives")
    if not (layers := capture(source, inputs, most)):
        raise ValueError(f"viz.{caller}: the model calls no activation module, such as nn.Fourier or nn.ReLU")
    return layers


def learned_layers(caller: str, source: Source) -> dict[str, nn.BasisActivation]:
    """Each learned activation, under a title."""
    layers = {
        f"Layer {name}: " * bool(name) + type(layer).__name__: layer
        for name, layer in model_of(source).named_modules()
        if isinstance(layer, nn.BasisActivation)
    }
    if not layers:
        raise ValueError(f"viz.{caller}: the model has no learned activation, such as nn.Fourier")
    return layers

"""A model's weights in a file, with the settings of the layers that they belong to."""

import copy
import inspect
import json
import warnings
from pathlib import Path
from typing import Any

import numpy as np

from minigrad import backend, nn
from minigrad.nn.activations import FIXED
from minigrad.nn.basis import Placement
from minigrad.nn.hand_over import replace_modules
from minigrad.nn.learned import LEARNED
from minigrad.nn.module import layer_settings
from minigrad.nn.running import first_parameter
from minigrad.nn.state import Settings, StateDict
from minigrad.train.tensor_files import load_tensors, save_tensors

_BUILT_IN: dict[str, Any] = {kind.__name__: kind for kind in (*FIXED.values(), *LEARNED.values())}
_MOST_START_VALUES = 20_000  # a starting shape is text in the file's header, so a larger one is left out


def save_weights(model: nn.Module, path: str | Path) -> None:
    """Write a model's `state_dict`. PyTorch reads it with `safetensors.torch.load_file`."""
    if isinstance(model, dict):
        raise TypeError("save_weights: pass the model itself, not its state_dict")
    state = model.state_dict()
    starts = {
        name: [array.tolist() for array in start]
        for name, start in getattr(state, "starts", {}).items()
        if start is not None and start[0].size <= _MOST_START_VALUES
    }
    save_tensors(Path(path), state, layers=json.dumps(layer_settings(model)), starts=json.dumps(starts))


def load_weights(model: nn.Module, path: str | Path, strict: bool = True) -> None:
    """Read weights that minigrad or PyTorch wrote into `model`, or change nothing and say what differs.

    Where the file has one of our learned activations and the model still has a fixed one, the learned one
    is built in its place. Make the optimiser after that. Without `strict`, no layer is replaced.
    """
    state, version = read_weights(Path(path))
    modules, like = dict(model.named_modules()), first_parameter(model)
    swaps: dict[int, Any] = {}
    try:
        for name, old in modules.items():
            if strict and name and (new := _rebuilt(name, old, state)):
                swaps[id(old)] = new.astype(like.dtype).to(like.device)
            elif version == "1" and isinstance(old, nn.BasisActivation):  # it knew no axis and no base
                if old._placement.axis != 1 and name:
                    swaps[id(old)] = _along_axis_1(name, old, state)
                state.settings[name] = {**swaps.get(id(old), old)._saved_settings(), "base": None, "axis": 1}
        replace_modules(model, swaps).load_state_dict(state, strict)
    except ValueError as error:
        replace_modules(model, {id(swaps[id(old)]): old for old in modules.values() if id(old) in swaps})
        raise ValueError(f"{path}: {error}") from error


def read_weights(path: Path) -> tuple[StateDict, str | None]:
    """The tensors with all that the file says about them, and its format version. PyTorch's has none."""
    tensors, metadata = load_tensors(path)
    state = StateDict(tensors)
    try:
        for name, layer in json.loads(metadata.get("layers", "{}")).items():
            state.settings[name] = dict(layer)
        for name, (weights, scale) in json.loads(metadata.get("starts", "{}")).items():
            state.starts[name] = np.array(weights, np.float32), np.array(scale, np.float32)
    except (ValueError, TypeError, AttributeError, RecursionError) as error:
        raise ValueError(f"{path}: its layers' settings are damaged ({error})") from error
    return state, metadata.get("format_version")


def _rebuilt(name: str, old: nn.Module, state: StateDict) -> nn.Module | None:
    """The learned activation that the file has in the place of a fixed one. It must be one of ours."""
    saved = state.settings.get(name, {})
    if "axis" not in saved or "units" not in saved or old.parameters():
        return None
    kind: Any = _BUILT_IN.get(str(saved.get("class")))
    if kind not in LEARNED.values():
        raise ValueError(f"layer '{name}' is a {saved.get('class')} of your own; call swap_activations first")
    shape = np.shape(state.get(f"{name}.{kind.weights_name}", ()))
    sizes = [saved[key] for key in ("order", "size", "degree", "hinges") if key in saved]
    try:
        if not shape or list(shape[:-1]) != saved["units"] or max(sizes, default=0) > shape[-1]:
            raise TypeError(f"they do not fit its weights {shape}")
        base = saved["base"]
        if base is not None:
            base = old if base == old._saved_settings() else _built(_BUILT_IN[base["class"]], base)
        with backend.seeded(0):  # loading leaves the user's random numbers alone
            return _built(kind, {**saved, "base": base}).train(old.training)
    except (TypeError, KeyError, ArithmeticError) as error:
        raise ValueError(f"layer '{name}' cannot be built from its saved settings: {error}") from error


def _along_axis_1(name: str, layer: nn.BasisActivation, state: StateDict) -> nn.BasisActivation:
    """A copy with its functions along axis 1, and as many of them as the file has."""
    warnings.warn(f"load_weights: the file has the functions of layer '{name}' along axis 1", stacklevel=3)
    new = copy.deepcopy(layer)
    new._placement = Placement(1, layer._placement.base)
    new.units = np.shape(state.get(f"{name}.scale", layer.scale))
    new.weights.unit_axes = len(new.units)
    for tensor, shape in [(new.scale, new.units), (new.weights, (*new.units, layer.weights.shape[-1]))]:
        tensor.data = backend.like(np.ones(shape), tensor)
    return new


def _built(kind: Any, settings: Settings) -> Any:
    return kind(**{key: settings[key] for key in inspect.signature(kind).parameters if key in settings})

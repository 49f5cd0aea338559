"""A model's weights in a file, with the settings of the layers that they belong to."""

import inspect
import json
from pathlib import Path
from typing import Any

import numpy as np

from minigrad import backend, nn
from minigrad.guards.arguments import UsageError
from minigrad.guards.layers import check_is_module
from minigrad.nn.activations import FIXED
from minigrad.nn.hand_over import frozen, replace_modules
from minigrad.nn.module import layer_settings
from minigrad.nn.named import LEARNED
from minigrad.nn.running import first_parameter
from minigrad.nn.state import Settings, StateDict
from minigrad.storage import upgrades
from minigrad.storage.tensor_files import load_tensors, save_tensors

_BUILT_IN: dict[str, Any] = {kind.__name__: kind for kind in (*FIXED.values(), *LEARNED.values())}
_MOST_START_VALUES = 20_000  # a starting shape is text in the file's header, so a larger one is left out


def save_weights(model: nn.Module, path: str | Path) -> None:
    """Write a model's `state_dict`. PyTorch reads it with `safetensors.torch.load_file`."""
    if isinstance(model, dict):
        raise TypeError("save_weights: pass the model itself, not its state_dict")
    check_is_module("save_weights", model)
    state = model.state_dict()
    starts = {
        name: [array.tolist() for array in start]
        for name, start in getattr(state, "starts", {}).items()
        if start and start[0].size <= _MOST_START_VALUES
    }
    save_tensors(Path(path), state, layers=json.dumps(layer_settings(model)), starts=json.dumps(starts))


def load_weights(model: nn.Module, path: str | Path, strict: bool = True) -> None:
    """Read weights that minigrad or PyTorch wrote into `model`, or change nothing and say what differs.

    Where the file has one of our learned activations and the model still has a fixed one, the learned one
    is built in its place. Make the optimiser after that. Without `strict`, no layer is replaced.
    """
    check_is_module("load_weights", model)
    state, version = read_weights(Path(path))
    modules, like = dict(model.named_modules()), first_parameter(model)
    swaps = upgrades.learned_layers(modules, state, version)
    try:
        for name, old in modules.items():
            if strict and name and (new := _rebuilt(name, old, state)):
                swaps[id(old)] = new._convert(like.dtype, like.device)
        replace_modules(model, swaps).load_state_dict(state, strict)
    except ValueError as error:
        replace_modules(model, {id(swaps[id(old)]): old for old in modules.values() if id(old) in swaps})
        raise UsageError(f"{path}: {error}") from error


def read_weights(path: Path) -> tuple[StateDict, str | None]:
    """The tensors with all that the file says about them, and its format version. PyTorch's has none."""
    tensors, metadata = load_tensors(path)
    state = StateDict(tensors)
    try:
        for name, layer in json.loads(metadata.get("layers", "{}")).items():
            state.settings[name] = upgrades.settings(dict(layer))
        for name, arrays in json.loads(metadata.get("starts", "{}")).items():
            state.starts[name] = [np.array(array, np.float32) for array in arrays]
    except (ValueError, TypeError, AttributeError, RecursionError) as error:
        raise UsageError(f"{path}: its layers' settings are damaged ({error})") from error
    return state, metadata.get("format_version")


def _rebuilt(name: str, old: nn.Module, state: StateDict) -> nn.Module | None:
    """The learned activation that the file has in the place of a fixed one. It must be one of ours."""
    saved = state.settings.get(name, {})
    if "axis" not in saved or "units" not in saved or old.parameters():
        return None
    try:
        with backend.seeded(0):  # loading leaves the user's random numbers alone
            return _learned_from(saved, name, old, state).train(old.training)
    except (TypeError, KeyError, ArithmeticError) as error:
        raise UsageError(f"layer '{name}' cannot be built from its saved settings: {error}") from error


def _learned_from(saved: Settings, name: str, old: nn.Module, state: StateDict) -> nn.LearnedActivation:
    kind: Any = _BUILT_IN.get(str(saved.get("class")))
    if kind not in LEARNED.values():
        raise UsageError(
            f"layer '{name}' is a {saved.get('class')} of your own; call swap_activations first, "
            "once for each swap that the saved model had"
        )
    shape = np.shape(state.get(f"{name}.{kind.weights_name}", ()))
    sizes = [saved[key] for key in ("order", "size", "degree", "hinges") if key in saved]
    if not shape or list(shape[:-1]) != saved["units"] or max(sizes, default=0) > shape[-1]:
        raise TypeError(f"they do not fit its weights {shape}")
    new, base = _built(kind, saved, axis=saved["axis"], init="random"), saved["base"]
    vars(new)["boundary"] = saved["boundary"]
    if base is not None and "units" in base:
        new._build_on(frozen(_learned_from(base, f"{name}.base", old, state)))
    elif base is not None:
        new.base = old if base == old._saved_settings() else _built(_BUILT_IN[base["class"]], base)
    elif f"{name}.fitted_weights" in state:
        new._learn_a_change("fitted_weights")
    return new


def _built(kind: Any, settings: Settings, **more: Any) -> Any:
    known = {key: settings[key] for key in inspect.signature(kind).parameters if key in settings}
    return kind(**known | more)

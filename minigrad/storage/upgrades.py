"""All that minigrad knows of its earlier formats. The rest of the package sees only today's.

Most functions take plain dicts and arrays, as a file holds them. docs/files.md lists the formats.
"""

import copy
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from minigrad import backend, nn

_TABLE: dict[str, Any] = {
    "model.members": 1,
    "model.steps": 0,
    "model.curves": 8,
    "model.dense_dropout": 0,
    "train.epochs": 80,
    "train.lr": 0.008,
    "train.beta2": 0.999,
    "train.weight_decay": 0.7,
    "train.activation_weight_decay": 1,
    "train.bootstrap": False,
    "train.refit": False,
}
_ADDITIVE = _TABLE | {"model.curves": 4, "train.epochs": 60, "train.lr": 0.01, "train.weight_decay": 0.1}
_ADDITIVE |= {"train.activation_weight_decay": 0.5}


def built_in(name: str | None, version: int) -> Mapping[str, Any]:
    """The settings in which a built-in recipe differed, for a file that is based on it."""
    return {"table": _TABLE, "additive": _ADDITIVE}.get(name or "", {}) if version < 4 else {}


def recipe(settings: Mapping[str, Any], version: int, base: Mapping[str, Any]) -> dict[str, Any]:
    """A file's settings, between those that its version implied. Later keys win.

    `base` has the settings of the recipe that the file is based on, under dotted keys. It may be empty.
    """
    implied = {"stage2.hand_over": "fit", "train.pick": "lowest"} if version < 3 and not base else {}
    inherited, table = {**base, **implied}, settings.get("stage2")
    own = {f"stage2.{key}": value for key, value in table.items()} if isinstance(table, Mapping) else {}
    chosen = {**inherited, **settings, **own}
    hand_over = str(chosen.get("stage2.hand_over")).lower()
    no_gain = {"stage2.shape_step": 0}
    if version < 3 and hand_over == "exact" and inherited["stage2.hand_over"] != "exact":
        return {**implied, **no_gain, **settings}
    if version < 4 and hand_over == "fit" and chosen.get("stage2.epochs") != 0:
        return {**implied, **settings, **no_gain}
    return {**implied, **settings}


def metrics(values: dict[str, Any]) -> None:
    """Fill in what a run's metrics lack."""
    for stage in values["stages"]:
        stage.setdefault("lowest_epoch", stage["best_epoch"])  # up to format 2
    if columns := values["data"].get("columns"):
        if columns.pop("decimal_commas", False):  # format 2
            columns.update(decimal=",", separator=";")
        columns.setdefault("ranked_by_model", True)  # up to format 3
        for column in (columns["target"], *columns["inputs"]):  # format 3 has no ranges and no dates
            column.setdefault("low", column["mean"] - 10 * column["spread"])
            column.setdefault("high", column["mean"] + 10 * column["spread"])
            column.setdefault("cycles", {})
    if effects := values.get("effects"):  # format 3 has a bar for each of the first 30 panels
        bars = {panel["column"]: panel["importance"] for panel in effects["panels"][:30]}
        effects.setdefault("importance", bars)


def shapes(layers: Sequence[dict[str, Any]]) -> list[dict[str, Any]]:
    """Format 3 also sampled the curves of a table's columns, which are no activations."""
    return [layer for layer in layers if b".shapes: Polyline" not in layer["title"].tobytes()]


def belongs_to_unmarked_run(metadata: Mapping[str, str], listed: bool | None, agrees: bool | None) -> bool:
    """Up to format 3, a run's files have no mark. Two witnesses stand in, and None is one that is missing.

    `listed`: the folder's list has the file. `agrees`: the checkpoint has the same data and weights.
    """
    is_users = "starts" in metadata or "format_version" not in metadata  # by `save_weights` or PyTorch
    return is_users or bool(listed or agrees) or (listed is None and agrees is None)


def is_unmarked_export(names: Sequence[str], metadata_keys: Sequence[str]) -> bool:
    """An ONNX file of format 2 does not name its producer. `names` are those of its inputs and outputs."""
    return list(names) == ["images", "probabilities"] and "classes" in metadata_keys


def is_unmarked_picture(content: bytes, suffix: str) -> bool:
    """Formats 1 and 2 left neither a list of files nor a mark, only their settings of matplotlib."""
    if suffix == ".gif":  # a row of panels, each of 351 by 288 pixels
        width, height = (int.from_bytes(content[i : i + 2], "little") for i in (6, 8))
        return content.startswith(b"GIF") and (width % 351, height) == (0, 288)
    # 130 dots per inch, TrueType fonts, and text that stays text
    traces = {".png": b"pHYs\0\0\x13\xfe", ".pdf": b"/CIDFontType2", ".svg": b"</text>"}
    return b"Matplotlib" in content and traces[suffix] in content


def is_unmarked_weights(metadata: Mapping[str, str]) -> bool:
    """`save_weights` of format 1 wrote nothing but the version."""
    return metadata == {"format_version": "1"}


def weights(arrays: dict[str, Any], version: str | None) -> None:
    """Beside an `origin`, format 3 holds a learned activation's whole weights, and not their change."""
    for key in [key for key in arrays if version == "3" and key.endswith("origin")]:
        layer, origin = key.removesuffix("origin"), arrays[key]
        beside = [name for name in arrays if name.startswith(layer) and "." not in name[len(layer) :]]
        alike = [name for name in beside if name != key and arrays[name].shape == origin.shape]
        if alike and f"{layer}scale" in beside and arrays[f"{layer}scale"].shape == origin.shape[:-1]:
            name = f"{layer}coefficients" if f"{layer}coefficients" in alike else alike[0]
            arrays[name], arrays[f"{layer}origin_weights"] = arrays[name] - origin, arrays.pop(key)


def settings(layer: dict[str, Any]) -> dict[str, Any]:
    """Up to format 3, every Fourier series has edges, and every sine the frequency 1."""
    if isinstance(layer.get("base"), dict):
        layer["base"] = settings(layer["base"])
    if layer.get("class") == "Sine":
        return {"frequency": 1} | layer
    return {"edges": True} | layer if {"half_period", "tail", "smoothing"} <= layer.keys() else layer


def learned_layers(layers: Mapping[str, nn.Module], state: Any, version: str | None) -> dict[int, Any]:
    """Format 1 knew no base, and only axis 1. Returns a copy along that axis of each other layer, by id."""
    copies = {}
    for name, layer in layers.items():
        if version != "1" or not isinstance(layer, nn.LearnedActivation):
            continue
        if layer.axis != 1 and name:
            warnings.warn(f"load_weights: the file has the functions of '{name}' along axis 1", stacklevel=3)
            copies[id(layer)] = layer = copy.deepcopy(layer)
            layer.axis, vars(layer)["units"] = 1, np.shape(state.get(f"{name}.scale", layer.scale))
            if layer.base is None:
                layer._learn_whole_weights()
            layer.weights.unit_axes = len(layer.units)
            layer.weights.data = backend.like(np.ones((*layer.units, layer.weights.shape[-1])), layer.weights)
            layer.scale.data = backend.like(np.ones(layer.units), layer.scale)
        state.settings[name] = {**layer._saved_settings(), "base": None, "axis": 1}
    return copies

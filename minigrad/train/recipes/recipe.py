"""Recipes: every setting of a run, read from and written to TOML. docs/recipes.md explains each."""

import difflib
import json
import tomllib
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from minigrad.data.preprocess import METHODS
from minigrad.guards.arguments import UsageError
from minigrad.nn.activations import FIXED
from minigrad.nn.hand_over import HAND_OVERS, SHAPE_STEP
from minigrad.nn.named import LEARNED
from minigrad.nn.starts import STARTS
from minigrad.storage.files import FORMAT_VERSION, check_version, read_bytes
from minigrad.train.history import PICKS
from minigrad.train.recipes.settings import setting, updated

ACTIVATIONS = (*LEARNED, *FIXED)
_SHARING = ("filter", "unit", "layer")
_BUILT_IN = Path(__file__).parent / "built_in"


@dataclass(frozen=True)
class DataSettings:
    preprocess: str = setting("standardize", choices=METHODS)
    resize: tuple[int, ...] = setting((), least=1)
    validation: float = setting(0.1, below=1)
    test: float = setting(0.2, below=1)
    split_seed: int = 0
    limit: int = 0
    flip: bool = False
    crop: int = 0
    warp: float = setting(0.0, below=1)


@dataclass(frozen=True)
class ModelSettings:
    channels: tuple[int, ...] = setting((32, 64), least=1)
    kernel: int = setting(5, least=1)
    padding: int = 2
    pool: int = setting(2, least=1)
    pool_stride: int = setting(2, least=1)
    hidden: tuple[int, ...] = setting((256,), least=1)
    conv_activation: str = setting("relu", choices=ACTIVATIONS)
    dense_activation: str = setting("fourier", choices=ACTIVATIONS)
    sharing: str = setting("filter", choices=_SHARING)
    batch_norm: bool = False
    input_dropout: float = setting(0.0, below=1)
    conv_dropout: tuple[float, ...] = setting((0.0,), below=1)
    dense_dropout: tuple[float, ...] = setting((0.25,), below=1)
    whitening: int = setting(0, below=9)
    blocks: str = setting("single", choices=("single", "pooled", "double"))
    global_pool: bool = False
    mirror: bool = False
    base: str = setting("none", choices=("none", *FIXED))
    ranks: bool = False
    curves: int = setting(0, below=1025)

    @property
    def wants_ranks(self) -> bool:
        return self.ranks or self.curves > 0


@dataclass(frozen=True)
class FourierSettings:
    order: int = setting(5, least=1)
    half_period: float = 4.0
    tail: float = 1.0
    smoothing: float = 0.0
    init: str = setting("tanh", choices=STARTS)


@dataclass(frozen=True)
class KAFSettings:
    size: int = setting(20, least=2)
    boundary: float = 3.0
    gamma: float = 0.0
    init: str = setting("tanh", choices=STARTS)


@dataclass(frozen=True)
class PolynomialSettings:
    degree: int = setting(5, least=1)
    boundary: float = 3.0
    clipped: bool = False
    orthogonal: bool = False
    init: str = setting("tanh", choices=STARTS)


@dataclass(frozen=True)
class APLSettings:
    hinges: int = setting(5, least=1)
    boundary: float = 3.0
    init: str = setting("relu", choices=STARTS)


@dataclass(frozen=True)
class SplineSettings:
    size: int = setting(11, least=4)
    boundary: float = 3.0
    init: str = setting("tanh", choices=STARTS)


@dataclass(frozen=True)
class SnakeSettings:
    frequency: float = setting(1.0, below=1e6)


@dataclass(frozen=True)
class RationalSettings:
    degree: int = setting(2, least=1, below=6)
    init: str = setting("relu", choices=STARTS)


@dataclass(frozen=True)
class TrainSettings:
    epochs: int = setting(8, least=1)
    batch_size: int = 64
    optimizer: str = setting("adamw", choices=("sgd", "adam", "adamw", "muon"))
    lr: float = 0.001
    activation_lr_factor: float = 1.0
    momentum: float = setting(0.9, below=1)
    weight_decay: float = 0.0
    activation_weight_decay: float = 0.0
    schedule: str = setting("cosine", choices=("cosine", "step", "constant", "inverse_time", "linear"))
    warmup: float = setting(0.05, below=1)
    max_norm: float = 4.0
    activation_max_norm: float = 30.0
    patience: int = 0
    label_smoothing: float = setting(0.0, below=1)
    end_factor: float = setting(0.0, below=1)
    pick: str = setting("steady", choices=PICKS)
    norm_bias_lr_factor: float = 1.0


@dataclass(frozen=True)
class MuonSettings:
    lr: float = setting(0.08, below=1e38)
    momentum: float = setting(0.85, below=1)
    steps: int = setting(3, least=1, below=100)
    max_norm: float = setting(1.0, below=1e38)


@dataclass(frozen=True)
class SecondStageSettings:
    epochs: int = 4
    activation: str = setting("fourier", choices=(*LEARNED, "keep"))
    hand_over: str = setting("exact", choices=HAND_OVERS)
    train: str = setting("all", choices=("all", "activations"))
    lr_factor: float = 0.5
    shape_step: float = setting(SHAPE_STEP, below=1e6)


@dataclass(frozen=True)
class Recipe:
    """Every setting of a run, in tables as its TOML file has them."""

    seed: int = 0
    data: DataSettings = DataSettings()
    model: ModelSettings = ModelSettings()
    fourier: FourierSettings = FourierSettings()
    kaf: KAFSettings = KAFSettings()
    train: TrainSettings = TrainSettings()
    stage2: SecondStageSettings = SecondStageSettings()
    polynomial: PolynomialSettings = PolynomialSettings()
    apl: APLSettings = APLSettings()
    muon: MuonSettings = MuonSettings()
    spline: SplineSettings = SplineSettings()
    snake: SnakeSettings = SnakeSettings()
    rational: RationalSettings = RationalSettings()

    def updated(self, values: Mapping[str, Any]) -> "Recipe":
        """A copy with other values, as in `recipe.updated({"train.lr": 0.01})`."""
        return updated(self, values)

    def with_activation(self, name: str) -> "Recipe":
        """A learned activation takes the place of the recipe's learned ones; a fixed one, of all."""
        if (name := name.lower()) not in ACTIVATIONS:
            raise UsageError(f"the activation must be one of {', '.join(ACTIVATIONS)}, not {name!r}")
        layers = {
            "model.conv_activation": self.model.conv_activation,
            "model.dense_activation": self.model.dense_activation,
        }
        if name in FIXED:
            return self.updated(
                {**dict.fromkeys(layers, name), "stage2.activation": "keep", "stage2.train": "all"}
            )
        places = [key for key, now in layers.items() if now in LEARNED]
        swaps = self.stage2.activation in LEARNED
        places = places if places or (swaps and self.stage2.epochs) else list(layers)
        return self.updated(dict.fromkeys(places + ["stage2.activation"] * swaps, name))

    def first_stage(self) -> "Recipe":
        """The same run without its second stage."""
        return replace(self, stage2=SecondStageSettings(epochs=0))

    def to_dict(self) -> dict[str, Any]:
        return {"format_version": FORMAT_VERSION, **asdict(self)}

    def to_toml(self) -> str:
        import tomli_w

        return tomli_w.dumps(self.to_dict())


def built_in_recipes() -> list[str]:
    return sorted(path.stem for path in _BUILT_IN.glob("*.toml"))


def load_recipe(source: str | Path = "default") -> Recipe:
    """A built-in recipe by name, or a TOML file. What a file leaves out keeps its default.

    A file may start with `based_on = NAME`, and then takes what it leaves out from that built-in recipe.
    """
    path = _BUILT_IN / f"{source}.toml" if source in built_in_recipes() else Path(source)
    if not path.exists():
        raise UsageError(f"{source}: no such recipe file; {_built_in_like(source)}")
    content = read_bytes(path)
    try:  # Windows editors and shells may write a byte order mark, or UTF-16
        values = tomllib.loads(content.decode(json.detect_encoding(content)))
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{path}: is not valid TOML in UTF-8: {error}") from error
    if not values:
        raise UsageError(f"{path}: holds no settings")
    return recipe_from_dict(values, path)


def recipe_from_dict(values: Mapping[str, Any], source: Any) -> Recipe:
    check_version(source, values.get("format_version", 1))
    base = values.get("based_on")
    if base is not None and base not in built_in_recipes():
        raise UsageError(
            f"{source}: based_on must name a built-in recipe, not {base!r}; {_built_in_like(base)}"
        )
    own = {key: value for key, value in values.items() if key not in ("format_version", "based_on")}
    # A file of an earlier version keeps the defaults of its day.
    version = int(values.get("format_version", FORMAT_VERSION))
    is_old = version < 3
    try:
        defaults = Recipe().updated({"stage2.hand_over": "fit", "train.pick": "lowest"} if is_old else {})
        start = defaults if base is None else load_recipe(base)
        recipe = start.updated(own)
        if is_old and recipe.stage2.hand_over == "exact" and start.stage2.hand_over != "exact":
            recipe = start.updated({"stage2.shape_step": 0}).updated(own)
        if version < 4 and recipe.stage2.epochs and recipe.stage2.hand_over == "fit":  # it had no gain
            recipe = recipe.updated({"stage2.shape_step": 0})
        return recipe
    except ValueError as error:
        raise UsageError(f"{source}: {error}") from error


def _built_in_like(name: Any) -> str:
    if close := difflib.get_close_matches(str(name), built_in_recipes(), 2):
        return f"did you mean {' or '.join(close)}?"
    return "`minigrad train --help` lists those that are built in"

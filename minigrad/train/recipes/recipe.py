"""Recipes: every setting of a run, read from and written to TOML.

The tables of docs/recipes.md, and the limits in docs/files.md, are generated from the settings here.
"""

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
from minigrad.storage import upgrades
from minigrad.storage.files import FORMAT_VERSION, check_version, read_bytes
from minigrad.train.history import PICKS
from minigrad.train.recipes.settings import flattened, setting, updated

ACTIVATIONS = (*LEARNED, *FIXED)
_SCHEDULES = ("cosine", "step", "constant", "inverse_time", "linear")
_BUILT_IN = Path(__file__).parent / "built_in"

# The limits that several settings share
_PIXELS, _UNITS, _TERMS, _FACTOR = (0, 8192), (0, 1_000_000), (0, 4096), (0, 1e38)
_REACH, _WIDTH, _FLOAT32 = (1e-6, 1_000_000), (1e-38, 1_000_000), (1e-38, 1e38)


@dataclass(frozen=True)
class DataSettings:
    preprocess: str = setting("standardize", "How pixels are scaled", choices=METHODS)
    resize: tuple[int, ...] = setting((), "Stretch to a side, or height and width", least=1, limits=_PIXELS)
    validation: float = setting(0.1, "The share to hold out, if the data has no validation part", below=1)
    test: float = setting(0.2, "The share to split off, if the data has no test part", below=1)
    split_seed: int = setting(0, "Of those splits, so that runs with different seeds share them")
    limit: int = setting(0, "If above 0, the most training images to use, and the most test images")
    flip: bool = setting(False, "Mirror half of the training images")
    crop: int = setting(0, "Shift training images by up to this many pixels", limits=_PIXELS)
    warp: float = setting(0.0, "Turn, stretch and shear them at random; 0.15 turns up to about 9°", below=1)


@dataclass(frozen=True)
class ModelSettings:
    channels: tuple[int, ...] = setting((32, 64), "Each block's filters; [] for MLPs", least=1, limits=_UNITS)
    kernel: int = setting(5, "Of every convolution", least=1, limits=_PIXELS)
    padding: int = setting(2, "Of every convolution", limits=_PIXELS)
    pool: int = setting(2, "Of every max-pooling", least=1, limits=_PIXELS)
    pool_stride: int = setting(2, "Of every max-pooling", least=1, limits=_PIXELS)
    hidden: tuple[int, ...] = setting((256,), "Each dense layer's units", least=1, limits=_UNITS)
    conv_activation: str = setting("relu", "In stage 1", choices=ACTIVATIONS)
    dense_activation: str = setting("fourier", "In stage 1", choices=ACTIVATIONS)
    sharing: str = setting("filter", "What has a function of its own", choices=("filter", "unit", "layer"))
    batch_norm: bool = setting(False, "Before every activation")
    input_dropout: float = setting(0.0, "The chance to drop an input", below=1)
    conv_dropout: tuple[float, ...] = setting((0.0,), "One chance for all layers, or one each", below=1)
    dense_dropout: tuple[float, ...] = setting((0.25,), "One chance for all layers, or one each", below=1)
    whitening: int = setting(0, "If above 0, the side of a frozen first convolution that whitens", below=9)
    blocks: str = setting("single", "The layers of a block", choices=("single", "pooled", "double"))
    global_pool: bool = setting(False, "Keep only each filter's maximum after the last block")
    mirror: bool = setting(False, "Outside training, average the logits of an image and of its mirror image")
    base: str = setting("none", "Stage 1's learned activations add to it", choices=("none", *FIXED))
    ranks: bool = setting(False, "For a table: add each numeric column's rank")
    curves: int = setting(0, "For a table: the ranks, and this many learned functions of each", below=1025)
    steps: int = setting(0, "For a table: steps at the sharp ones of so many splits of a tree", below=1025)
    members: int = setting(1, "For a table: above 1, a committee of so many networks", least=1, below=101)
    waves: int = setting(12, "The order of a committee's curves, which are Fourier series", least=1, below=25)

    @property
    def wants_ranks(self) -> bool:
        return self.ranks or self.curves > 0 or self.steps > 0 or self.members > 1


@dataclass(frozen=True)
class FourierSettings:
    order: int = setting(5, "k, the highest frequency", least=1, limits=_TERMS)
    half_period: float = setting(4.0, "L, half a period", limits=_REACH)
    tail: float = setting(1.0, "T", limits=_WIDTH)
    smoothing: float = setting(0.0, "ε", limits=_WIDTH)
    edges: bool = setting(True, "Constant tails. Without them, the series repeats and is smooth")
    init: str = setting("tanh", "The start in stage 1", choices=STARTS)


@dataclass(frozen=True)
class KAFSettings:
    size: int = setting(20, "D, the number of bumps", least=2, limits=_TERMS)
    boundary: float = setting(3.0, "R, the outermost bump", limits=_REACH)
    gamma: float = setting(0.0, "γ; 0 stands for 1/(6Δ²)", limits=_FLOAT32)
    init: str = setting("tanh", "The start in stage 1", choices=STARTS)


@dataclass(frozen=True)
class PolynomialSettings:
    degree: int = setting(5, "The highest power", least=1, limits=_TERMS)
    boundary: float = setting(3.0, "The range that the start is fitted on", limits=_REACH)
    clipped: bool = setting(False, "Constant tails")
    orthogonal: bool = setting(False, "Chebyshev's polynomials in place of powers")
    init: str = setting("tanh", "The start in stage 1", choices=STARTS)


@dataclass(frozen=True)
class APLSettings:
    hinges: int = setting(5, "How many", least=1, limits=_TERMS)
    boundary: float = setting(3.0, "The range that the hinges start in", limits=_REACH)
    init: str = setting("relu", "The start in stage 1", choices=STARTS)


@dataclass(frozen=True)
class SplineSettings:
    size: int = setting(11, "How many B-splines", least=4, limits=_TERMS)
    boundary: float = setting(3.0, "Beyond it, their sum is constant", limits=_REACH)
    init: str = setting("tanh", "The start in stage 1", choices=STARTS)


@dataclass(frozen=True)
class SnakeSettings:
    frequency: float = setting(1.0, "At the start", below=1_000_000)


@dataclass(frozen=True)
class RationalSettings:
    degree: int = setting(2, "k, which sets the powers", least=1, below=6)
    init: str = setting("relu", "The start in stage 1", choices=STARTS)


@dataclass(frozen=True)
class TrainSettings:
    epochs: int = setting(8, "Of stage 1", least=1)
    batch_size: int = setting(64, "For a table, 0 means a fortieth of the training rows, from 32 to 1,024")
    optimizer: str = setting("adamw", "What takes the steps", choices=("sgd", "adam", "adamw", "muon"))
    lr: float = setting(0.001, "The weights' learning rate", limits=_FACTOR)
    activation_lr_factor: float = setting(1.0, "Multiplies `train.lr` for activations", limits=_FACTOR)
    momentum: float = setting(0.9, "SGD's momentum, or Adam's β₁", below=1)
    beta2: float = setting(0.999, "Adam's β₂", below=1)
    bootstrap: bool = setting(False, "Each member draws its own sample of the rows, with repeats")
    refit: bool = setting(False, "For a table: train a second model, with the validation rows too")
    weight_decay: float = setting(0.0, "0.05 suits `adamw`; `sgd` and `adam` need far less", limits=_FACTOR)
    activation_weight_decay: float = setting(0.0, "The decay of the activations' weights", limits=_FACTOR)
    schedule: str = setting("cosine", "It starts again in each stage", choices=_SCHEDULES)
    warmup: float = setting(0.05, "The share of steps over which `cosine` and `linear` rise", below=1)
    max_norm: float = setting(4.0, "The weights' max-norm radius; 0 for none", limits=_FLOAT32)
    activation_max_norm: float = setting(30.0, "The activations' radius; 0 for none", limits=_FLOAT32)
    patience: int = setting(0, "If above 0, end a stage after this many epochs without better validation")
    label_smoothing: float = setting(0.0, "The share of a label that is spread over all classes", below=1)
    end_factor: float = setting(0.0, "The share of the rates at which stage 1 ends", below=1)
    pick: str = setting("steady", "Which epoch is kept", choices=PICKS)
    norm_bias_lr_factor: float = setting(1.0, "Multiplies `train.lr` for batch norm biases", limits=_FACTOR)


@dataclass(frozen=True)
class MuonSettings:
    lr: float = setting(0.08, "For the filters, in place of `train`'s", below=1e38)
    momentum: float = setting(0.85, "For the filters, in place of `train`'s", below=1)
    steps: int = setting(3, "Newton-Schulz steps in each update", least=1, below=100)
    max_norm: float = setting(1.0, "For the filters, in place of `train`'s", below=1e38)


@dataclass(frozen=True)
class SecondStageSettings:
    epochs: int = setting(4, "0 for one stage")
    activation: str = setting("fourier", "What replaces the fixed ones", choices=(*LEARNED, "keep"))
    hand_over: str = setting("exact", "How the new functions start", choices=HAND_OVERS)
    train: str = setting("all", "What learns", choices=("all", "activations"))
    lr_factor: float = setting(0.5, "Multiplies stage 1's learning rates", limits=_FACTOR)
    shape_step: float = setting(SHAPE_STEP, "The shapes' step; 0 for no gain", below=1_000_000)


@dataclass(frozen=True)
class Recipe:
    """Every setting of a run, in tables as its TOML file has them."""

    seed: int = setting(0, "Starting weights, shuffling, dropout and augmentation")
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
    own = dict(values)
    version, base = own.pop("format_version", FORMAT_VERSION), own.pop("based_on", None)
    check_version(source, version)
    if base is not None and base not in built_in_recipes():
        raise UsageError(
            f"{source}: based_on must name a built-in recipe, not {base!r}; {_built_in_like(base)}"
        )
    start = Recipe() if base is None else load_recipe(base).updated(upgrades.built_in(base, int(version)))
    try:
        return start.updated(upgrades.recipe(own, int(version), flattened(start) if base else {}))
    except ValueError as error:
        raise UsageError(f"{source}: {error}") from error


def _built_in_like(name: Any) -> str:
    if close := difflib.get_close_matches(str(name), built_in_recipes(), 2):
        return f"did you mean {' or '.join(close)}?"
    return "`minigrad train --help` lists those that are built in"

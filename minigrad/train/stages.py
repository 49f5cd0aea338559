"""Two-stage training: first with fixed activations, then with learned ones in their place."""

import inspect
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from minigrad import nn
from minigrad.backend import Array
from minigrad.data.dataset import Dataset, Split
from minigrad.optim.optimizers import Optimizer
from minigrad.ranks import ALONE
from minigrad.train import guards
from minigrad.train.curves import LayerShapes, capture
from minigrad.train.history import History
from minigrad.train.loop import fit

_PROBE_EXAMPLES, _PROBE_VALUES = 512, 1 << 19


def stages(model: nn.Module, hand_over: Callable[[], Any], first: int = 1) -> Iterator[int]:
    """Yields 1, hands over, and yields 2. The caller trains each stage. A resumed run may begin at 2."""
    if first == 1:
        modes = [(layer, layer.training) for layer in model.modules()]
        yield 1
        for layer, mode in modes:  # so that both stages find the same layers frozen
            layer.training = mode
        hand_over()
    yield 2


def fit_two_stages(
    model: nn.Module,
    data: Dataset,
    optimizer: Callable[[list[nn.Parameter]], Optimizer],
    epochs: tuple[int, int] = (10, 5),
    *,
    activation: Callable[..., nn.LearnedActivation] = nn.Fourier,
    train: str = "all",
    **options: Any,
) -> tuple[History, History]:
    """`fit`, then `nn.swap_activations`, then `fit` again. The model is changed in place.

    `optimizer(parameters)` makes each stage's optimiser. Stage 2 trains "all" parameters, or the
    "activations" alone, in which case batch norm's statistics still follow them. The `options` that `fit` has
    go to both of its calls. All others go to the swap, such as `hand_over`, `shape_step` or `order`.
    """
    for_swap = {name: options.pop(name) for name in options.keys() - inspect.signature(fit).parameters}
    data = data.with_validation(options.get("validation", 0.1))
    inputs = for_swap.setdefault("inputs", probe_inputs(data.train))
    swap, histories = partial(nn.swap_activations, activation=activation, **for_swap), []
    guards.check_stages(model, optimizer, epochs, train, swap)
    for stage in stages(model, partial(swap, model)):
        alone = stage == 2 and train == "activations"
        own = optimizer(nn.activation_parameters(model) if alone else model.parameters())
        histories.append(fit(model, data, own, epochs[stage - 1], title=f"stage {stage}", **options))
    if options.get("progress", True) and options.get("ranks", ALONE).leads:
        print(how_far_moved(capture(model, inputs)))
    return histories[0], histories[1]


def how_far_moved(layers: Sequence[LayerShapes]) -> str:
    """A sentence on the learned shapes' change since their start. It is empty if there are none."""
    shares = [_share_moved(layer) for layer in layers if not layer.title.endswith("fixed")]
    known = sorted(share for share in shares if np.isfinite(share))
    if not known:
        return ""
    least, most = (f"{share:.2%}" for share in (known[0], known[-1]))
    span = most if least == most else f"between {least} and {most}"
    return f"The learned shapes moved by {span} of their size."


@np.errstate(all="ignore")
def _share_moved(layer: LayerShapes) -> float:
    """The root mean square of the change over that of the start, both where the inputs are."""
    points, bins = layer.xs.shape[1], layer.histogram.shape[1]
    density = layer.histogram[:, np.arange(points) * bins // points].astype(np.float64)
    return np.sqrt((density * (layer.learned - layer.start) ** 2).sum() / (density * layer.start**2).sum())


def probe_inputs(part: Split) -> Array:
    """A fixed, random few hundred examples, or fewer large ones, to see what each layer receives."""
    count = min(_PROBE_EXAMPLES, max(16, _PROBE_VALUES // part.inputs[0].size))
    return part[np.random.default_rng(0).permutation(len(part))[:count]].inputs

"""Two-stage training: first with fixed activations, then with learned ones in their place."""

import copy
import inspect
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from minigrad import nn
from minigrad.backend import Array
from minigrad.data.dataset import Dataset, Split
from minigrad.guards.arguments import UsageError, check_counts
from minigrad.optim.optimizers import Optimizer
from minigrad.ranks import ALONE
from minigrad.train.curves import LayerShapes, capture
from minigrad.train.history import History
from minigrad.train.loop import fit

_PROBE_EXAMPLES, _PROBE_VALUES = 512, 1 << 19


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
    if train not in ("all", "activations"):
        raise UsageError(f"fit_two_stages: train must be 'all' or 'activations', not {train!r}")
    check_counts("fit_two_stages", **{f"epochs[{stage}]": epochs[stage] for stage in (0, 1)})
    swap = {
        name: options.pop(name) for name in list(options) if name not in inspect.signature(fit).parameters
    }
    data = data.with_validation(options.get("validation", 0.1))
    inputs = probe_inputs(data.train)
    trial = copy.deepcopy(model)  # so that a swap that cannot work fails before stage 1
    with warnings.catch_warnings(action="ignore"):
        nn.swap_activations(trial, activation, inputs[:8], **swap)

    modes = [(layer, layer.training) for layer in model.modules()]
    first = fit(model, data, optimizer(model.parameters()), epochs[0], title="stage 1", **options)
    for layer, mode in modes:  # so that both stages find the same layers frozen
        layer.training = mode
    nn.swap_activations(model, activation, inputs, **swap)
    parameters = model.parameters() if train == "all" else nn.activation_parameters(model)
    second = fit(model, data, optimizer(parameters), epochs[1], title="stage 2", **options)
    if options.get("progress", True) and options.get("ranks", ALONE).leads:
        print(how_far_moved(capture(model, inputs)))
    return first, second


def how_far_moved(layers: Sequence[LayerShapes]) -> str:
    """A sentence on the learned shapes' change since their start. It is empty if there are none."""
    shares = [_share_moved(layer) for layer in layers if not layer.title.endswith("fixed")]
    known = sorted(share for share in shares if np.isfinite(share))
    if not known:
        return ""
    least, most = (f"{share:.2%}" for share in (known[0], known[-1]))
    span = most if least == most else f"{least} to {most}"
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

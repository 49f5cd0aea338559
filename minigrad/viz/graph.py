"""A drawing of a small autodiff graph."""

from collections.abc import Mapping

import numpy as np

from minigrad.core.engine import grad
from minigrad.core.tensor import Tensor
from minigrad.guards.arguments import UsageError
from minigrad.viz.style import BLUE, DARK, LIGHT, ORANGE, Axes, Figure, as_text, figure_of, new_figure

_MOST_NODES = 60


def graph(y: Tensor, ax: Axes | None = None, *, names: Mapping[str, Tensor] | None = None) -> Figure:
    """The ops that made `y`, from left to right, each with its value and, for a scalar `y`, its gradient.

    Call it before `backward`, which frees the graph. `names` labels tensors, as in {"x": x}.
    """
    if not y.parents:
        raise UsageError(
            "viz.graph: this tensor has no graph; draw it before backward(), or pass retain_graph=True"
        )
    depths = _depths(y)
    differentiable = [node for node in depths if node.requires_grad] if y.size == 1 else []
    found = grad(y, differentiable, retain_graph=True) if differentiable else ()
    gradients = dict(zip(differentiable, found, strict=True))
    labels = {node: name for name, node in (names or {}).items()}

    columns = {depth: [node for node in depths if depths[node] == depth] for depth in depths.values()}
    places: dict[Tensor, tuple[float, float]] = {}
    for depth, nodes in columns.items():
        places |= {node: (-depth, (len(nodes) - 1) / 2 - i) for i, node in enumerate(nodes)}
    height = max(map(len, columns.values()))
    ax = ax or new_figure(1.9 * len(columns), 1.1 * height + 0.8).subplots()
    boxes = {}
    for node, place in places.items():
        leaf = "input" if node.requires_grad else "constant"
        lines = [" = ".join(filter(None, [labels.get(node), node.op])) or leaf, f"value {_brief(node)}"]
        if node in gradients:
            lines.append(f"grad {_brief(gradients[node])}")
        colour = BLUE if node.op else ORANGE if node.requires_grad else LIGHT
        box = {"boxstyle": "round,pad=0.4", "facecolor": "white", "edgecolor": colour, "linewidth": 1.6}
        text = as_text("\n".join(lines))
        boxes[node] = ax.text(*place, text, ha="center", va="center", fontsize=8, bbox=box)
    for node in places:
        for position, parent in enumerate(node.parents):
            skips, repeats = depths[parent] - depths[node] > 1, id(parent) in map(id, node.parents[:position])
            bend = 0.3 * skips + 0.15 * repeats
            arrow = {"arrowstyle": "-|>", "color": DARK, "connectionstyle": f"arc3,rad={bend}"}
            ends = {"patchA": boxes[parent].get_bbox_patch(), "patchB": boxes[node].get_bbox_patch()}
            ax.annotate("", places[node], places[parent], arrowprops=arrow | ends)
    ax.set(xlim=(0.5 - len(columns), 0.5), ylim=(-height / 2 - 0.35, height / 2 + 0.1))
    ax.set_axis_off()
    return figure_of(ax)


def _depths(y: Tensor) -> dict[Tensor, int]:
    """Each node's longest path to `y`, so that every arrow points to the right."""
    depths, waiting = {y: 0}, [y]
    for node in waiting:
        for parent in node.parents:
            if depths.get(parent, 0) <= depths[node]:
                depths[parent] = depths[node] + 1
                waiting.append(parent)
        if len(depths) > _MOST_NODES:
            raise UsageError(f"viz.graph: draws up to {_MOST_NODES} tensors, and this graph has more")
    return depths


def _brief(value: Tensor) -> str:
    if value.size > 3 or value.ndim > 1:
        return f"of shape {value.shape}"
    return np.array2string(value.numpy(), separator=", ", formatter={"float_kind": "{:.3g}".format})

"""A loss curve that keeps its shape, and a bounded size, however long the run."""

from typing import NamedTuple

import numpy as np

MOST_POINTS = 300
_STRETCHES = 64  # each keeps four points


class Point(NamedTuple):
    step: int
    train_loss: float
    test_loss: float
    test_error: float


def thinned(curve: list[Point], handed_over: int | None) -> list[Point]:
    """Each stretch of steps keeps its first point, and then those that the line would miss by most.

    The stretches are shorter near the start, where most happens. The last point stays too, and so do those
    before and after a hand-over, which share its step.
    """
    steps, *losses, _ = np.array(curve).T
    heights = np.log(np.maximum(losses, 1e-9))  # (2, points), as on the plot's axis
    stretches = (_STRETCHES * np.sqrt(steps / (steps[-1] + 1))).astype(int)
    firsts = np.unique(stretches, return_index=True)[1]
    kept = steps == handed_over
    kept[firsts] = kept[-1] = True
    for _ in range(3):  # enough for a peak and its two feet
        lines = [np.interp(steps, steps[kept], height[kept]) for height in heights]
        misses = np.where(kept, 0, abs(heights - lines).max(0))
        worst = np.array([each.argmax() for each in np.split(misses, firsts[1:])])
        kept[firsts + worst] = True
    return [point for point, stays in zip(curve, kept, strict=True) if stays]

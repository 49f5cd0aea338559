"""Central differences, (f(x + h) - f(x - h)) / 2h, that know how far they can be trusted.

Rounding spoils a small step, and curvature a large one. So we measure the rounding, and then try ever
larger steps for as long as they do better.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from minigrad.backend import Array

_ULPS = 1e-15  # a few of float64's smallest steps, beside 1


class Slopes(NamedTuple):
    """Each output's slope is `value`, give or take `doubt`. At a kink the two sides are `value` ± `kink`."""

    value: Array
    doubt: Array
    kink: Array


def rounding(f: Callable[[float], Array], step: float) -> Array:
    """A bound on each output's rounding. Over a few small steps f is a parabola, and the rest is noise."""
    places = np.sqrt([0.1, 0.5, 2, 3, 7, 11, 13, 19])  # uneven, since even steps can all round alike
    values = np.array([f(step * place) for place in places])
    changes, powers = values - values[0], np.vander(places, 3)
    noise = 16 * abs(changes - powers @ np.linalg.pinv(powers) @ changes).max(0) + _ULPS * abs(values).max(0)
    return np.where(noise > 0, noise, _ULPS)


def clear_step(f: Callable[[float], Array], step: float) -> float:
    """The step, or a shorter one if f has kinks within it, as a network with many ReLUs has.

    Kinks look like noise, but they fade as the step shrinks. Rounding does not, for as long as f still moves.
    """
    noise = rounding(f, step).max(initial=0)
    for _ in range(2):
        shorter = step / 30
        finer = rounding(f, shorter).max(initial=0)
        if not 20 * finer < min(noise, abs(f(shorter) - f(0)).max(initial=0)):
            break
        step, noise = shorter, finer
    return step


def slopes(
    f: Callable[[float], Array], centre: Array, noise: Array, step: float, longest: float
) -> Iterator[Slopes]:
    """Ever better slopes of f at 0, where its value is `centre`."""

    def differences(h: float) -> tuple[Array, Array]:
        right, left = (f(h) - centre) / h, (centre - f(-h)) / h
        return (right + left) / 2, (right - left) / 2

    slope, bend = differences(step)
    yield Slopes(slope, noise / step, 0 * slope)
    best, improving = Slopes(slope, np.full_like(slope, np.inf), 0 * slope), np.ones(len(slope), bool)
    with suppress(ValueError, ArithmeticError, AssertionError):  # a long step may leave f's domain
        while improving.any() and 10 * step <= longest:
            # An output that stands still may have lost its change beside a 1, as ln(1 + tiny) does.
            still = (slope == 0) & (bend == 0)
            growth = 100 if still.all() and 100 * step <= longest else 10
            next_slope, next_bend = differences(growth * step)
            # Curvature bends in proportion to the step. What is left at a step of 0 is a kink, or rounding.
            kink = abs(growth * bend - next_bend) / (growth - 1)
            kink[kink < noise / step] = 0
            doubt = (noise + _ULPS * still) / step + 2 * abs(next_slope - slope)
            improving &= doubt + kink < best.doubt + best.kink
            best = Slopes(*np.where(improving, (slope, doubt, kink), best))
            yield best
            slope, bend, step = next_slope, next_bend, growth * step

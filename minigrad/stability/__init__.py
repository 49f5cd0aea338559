"""Measuring what the two papers bound: how much one example moves SGD, and the generalisation gap."""

from minigrad.stability.bound import bounded_loss, hardt_bound
from minigrad.stability.constants import hessian_vector_product, lipschitz, smoothness
from minigrad.stability.gap import Gap, GapCurve, gap_curve, generalisation_gap
from minigrad.stability.guyon import guyon
from minigrad.stability.twins import Twins, twin_runs

__all__ = [
    "Gap",
    "GapCurve",
    "Twins",
    "bounded_loss",
    "gap_curve",
    "generalisation_gap",
    "guyon",
    "hardt_bound",
    "hessian_vector_product",
    "lipschitz",
    "smoothness",
    "twin_runs",
]

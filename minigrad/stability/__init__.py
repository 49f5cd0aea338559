"""Measuring what the two papers bound: how much one example moves SGD, and the generalisation gap."""

from minigrad.core.public import publish as _publish
from minigrad.stability.bound import bounded_loss as bounded_loss
from minigrad.stability.bound import hardt_bound as hardt_bound
from minigrad.stability.constants import hessian_vector_product as hessian_vector_product
from minigrad.stability.constants import lipschitz as lipschitz
from minigrad.stability.constants import smoothness as smoothness
from minigrad.stability.gap import Gap as Gap
from minigrad.stability.gap import GapCurve as GapCurve
from minigrad.stability.gap import gap_curve as gap_curve
from minigrad.stability.gap import generalisation_gap as generalisation_gap
from minigrad.stability.guyon import guyon as guyon
from minigrad.stability.twins import Twins as Twins
from minigrad.stability.twins import twin_runs as twin_runs

_publish(globals())

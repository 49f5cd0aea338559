"""The learned activations under the names that recipes and commands use."""

from minigrad.nn.fourier import Fourier
from minigrad.nn.kaf import KAF
from minigrad.nn.learned import LearnedActivation
from minigrad.nn.other_bases import APL, Polynomial, PReLU
from minigrad.nn.rational import Rational
from minigrad.nn.snake import Snake
from minigrad.nn.spline import Spline

LEARNED: dict[str, type[LearnedActivation]] = {
    kind.__name__.lower(): kind for kind in (Fourier, KAF, Spline, Snake, Rational, Polynomial, PReLU, APL)
}

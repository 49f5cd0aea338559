"""Layers, learned activations, and the hand-over from fixed activations to learned ones."""

from minigrad.guards import habits as _habits
from minigrad.nn.activations import (
    ELU,
    GELU,
    Abs,
    Activation,
    LeakyReLU,
    ReLU,
    Sigmoid,
    SiLU,
    Sine,
    Softmax,
    Softplus,
    Tanh,
)
from minigrad.nn.basis import BasisActivation
from minigrad.nn.columns import ColumnCurves
from minigrad.nn.fourier import Fourier, fourier_order
from minigrad.nn.hand_over import swap_activations
from minigrad.nn.kaf import KAF
from minigrad.nn.layers import (
    AdaptiveAvgPool2d,
    AvgPool2d,
    BatchNorm1d,
    BatchNorm2d,
    Conv2d,
    CrossEntropyLoss,
    Dropout,
    Embedding,
    Flatten,
    Identity,
    LayerNorm,
    Linear,
    MaxPool2d,
    MSELoss,
)
from minigrad.nn.learned import LearnedActivation, activation_parameters, weight_parameters
from minigrad.nn.module import Buffer, Module, Parameter
from minigrad.nn.other_bases import APL, Polynomial, PReLU
from minigrad.nn.probe import layer_inputs
from minigrad.nn.rational import Rational
from minigrad.nn.sequential import Sequential
from minigrad.nn.snake import Snake
from minigrad.nn.spline import Spline

__getattr__ = _habits.refuser(__name__, _habits.NN)

__all__ = [
    "APL",
    "ELU",
    "GELU",
    "KAF",
    "Abs",
    "Activation",
    "AdaptiveAvgPool2d",
    "AvgPool2d",
    "BasisActivation",
    "BatchNorm1d",
    "BatchNorm2d",
    "Buffer",
    "ColumnCurves",
    "Conv2d",
    "CrossEntropyLoss",
    "Dropout",
    "Embedding",
    "Flatten",
    "Fourier",
    "Identity",
    "LayerNorm",
    "LeakyReLU",
    "LearnedActivation",
    "Linear",
    "MSELoss",
    "MaxPool2d",
    "Module",
    "PReLU",
    "Parameter",
    "Polynomial",
    "Rational",
    "ReLU",
    "Sequential",
    "SiLU",
    "Sigmoid",
    "Sine",
    "Snake",
    "Softmax",
    "Softplus",
    "Spline",
    "Tanh",
    "activation_parameters",
    "fourier_order",
    "layer_inputs",
    "swap_activations",
    "weight_parameters",
]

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
from minigrad.nn.basis import BasisActivation, activation_parameters, weight_parameters
from minigrad.nn.hand_over import swap_activations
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
from minigrad.nn.learned import KAF, Fourier, fourier_order
from minigrad.nn.module import Buffer, Module, Parameter
from minigrad.nn.other_bases import APL, Polynomial, PReLU
from minigrad.nn.probe import layer_inputs
from minigrad.nn.sequential import Sequential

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
    "Conv2d",
    "CrossEntropyLoss",
    "Dropout",
    "Embedding",
    "Flatten",
    "Fourier",
    "Identity",
    "LayerNorm",
    "LeakyReLU",
    "Linear",
    "MSELoss",
    "MaxPool2d",
    "Module",
    "PReLU",
    "Parameter",
    "Polynomial",
    "ReLU",
    "Sequential",
    "SiLU",
    "Sigmoid",
    "Sine",
    "Softmax",
    "Softplus",
    "Tanh",
    "activation_parameters",
    "fourier_order",
    "layer_inputs",
    "swap_activations",
    "weight_parameters",
]

"""Data sets: reading them, splitting them, and preparing their batches. It knows arrays, never tensors."""

from minigrad.data.batches import augment, batches
from minigrad.data.dataset import Dataset, Split, from_arrays
from minigrad.data.download import fetch
from minigrad.data.loading import load
from minigrad.data.preprocess import Preprocessor
from minigrad.data.tables import load_table

__all__ = [
    "Dataset",
    "Preprocessor",
    "Split",
    "augment",
    "batches",
    "fetch",
    "from_arrays",
    "load",
    "load_table",
]

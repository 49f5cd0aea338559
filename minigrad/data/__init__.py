"""Data sets: reading them, splitting them, and preparing their batches. It knows arrays, never tensors."""

from minigrad.core.public import publish as _publish
from minigrad.data.augmentation import augment as augment
from minigrad.data.dataset import Dataset as Dataset
from minigrad.data.dataset import Split as Split
from minigrad.data.dataset import batches as batches
from minigrad.data.dataset import from_arrays as from_arrays
from minigrad.data.download import fetch as fetch
from minigrad.data.loading import load as load
from minigrad.data.preprocess import Preprocessor as Preprocessor
from minigrad.data.tables.loading import load_table as load_table

_publish(globals())

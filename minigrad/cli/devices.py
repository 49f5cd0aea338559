"""Say what this machine has to compute on, and what to install to use it."""

import argparse

from minigrad.backend import DeviceError
from minigrad.train import devices


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """It has none."""


def run() -> None:
    try:
        gpus = devices.describe_gpus()
    except DeviceError as error:
        gpus = f"not usable: {error}"
    print(f"cpu   {devices.describe_cpu()}\ncuda  {gpus}\nmpi   {devices.describe_mpi()}")

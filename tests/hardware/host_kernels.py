"""Our CUDA source, compiled by g++ behind `host_shim.h` and run on NumPy arrays."""

import ctypes
import functools
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pytest

_FOLDER = tempfile.TemporaryDirectory()
_GUARD = 64  # elements on both sides of each array


def kernel_names(source):
    return re.findall(r"__global__ void (\w+)", source)


@functools.cache
def _library(source, options):
    if not shutil.which("g++"):
        pytest.skip("running the CUDA kernels on a CPU needs g++")
    path = Path(_FOLDER.name, f"{_library.cache_info().currsize}.so")
    shim = Path(__file__).with_name("host_shim.h")
    text = source + "".join(f"\nEXPORT({name})" for name in kernel_names(source))
    flags = [
        "-std=c++17",
        "-O1",
        "-shared",
        "-fPIC",
        "-fno-gnu-unique",
        "-Wall",
        "-Wno-unknown-pragmas",
        "-Werror",
    ]
    command = ["g++", *flags, *options, "-include", shim, "-x", "c++", "-", "-o", path]
    subprocess.run(command, input=text.encode(), check=True)
    return ctypes.CDLL(str(path))


def run(source, name, options, grid, block, arguments, backwards=False):
    """Arguments must have the kernel's types. Reading past an array gives NaN, and writing there fails."""
    assert 0 < grid[0] < 2**31 and 0 < block[0] <= 1024
    library = _library(source, options)
    signature = getattr(library, f"signature_of_{name}")
    signature.restype = ctypes.c_char_p
    given = [a.dtype.str[1:] + "*" * isinstance(a, np.ndarray) for a in arguments]
    assert given == signature().decode().split(), name

    guarded, values = {}, []
    for argument in arguments:
        if isinstance(argument, np.ndarray):
            assert argument.flags.c_contiguous
            poison = np.nan if argument.dtype.kind == "f" else -(2**30)
            copy = np.pad(argument.ravel(), _GUARD, constant_values=poison)
            _, copy, _ = guarded.setdefault(id(argument), (argument, copy, copy.copy()))
            argument = np.uint64(copy[_GUARD:].ctypes.data)
        values.append(np.array(argument))
    addresses = (ctypes.c_void_p * len(values))(*(value.ctypes.data for value in values))
    getattr(library, f"launch_{name}")(grid[0], block[0], ctypes.c_bool(backwards), addresses)
    for array, copy, before in guarded.values():
        for edge in (slice(_GUARD), slice(-_GUARD, None)):
            assert copy[edge].tobytes() == before[edge].tobytes(), f"{name} wrote outside an array"
        if copy.tobytes() != before.tobytes():
            array[...] = copy[_GUARD:-_GUARD].reshape(array.shape)

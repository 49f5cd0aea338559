"""Reading a pickle of plain values and arrays, without calling anything that it names.

`pickle.load` imports and calls whatever a file asks for. Here NumPy's few names get stand-ins that only
note their arguments, and we make the arrays from the bytes ourselves.
"""

import io
import pickle
import pickletools
import re
import warnings
from collections import UserDict
from dataclasses import dataclass
from typing import Any

import numpy as np

from minigrad.data.sources import File
from minigrad.guards.arguments import UsageError

_NAMES = re.compile(
    r"numpy\._?core\.(multiarray\.(_reconstruct|scalar)|numeric\._frombuffer)"
    r"|numpy\.(ndarray|dtype)|_codecs\.encode"
)
_MOST_OPCODES = 5_000_000
# Hashing a deeply nested tuple hangs or crashes Python. So sets are refused, and each dict is made by
# `persistent_load`. EXT would get around `find_class`, and a false FRAME around our checks.
_REFUSED = ("EMPTY_SET", "FROZENSET", "EXT1", "EXT2", "EXT4")
_REPLACED = {
    "EMPTY_DICT": pickle.EMPTY_TUPLE + pickle.BINPERSID,
    "DICT": pickle.TUPLE + pickle.BINPERSID,
    "FRAME": b"",
}


@dataclass
class _StandIn:
    name: str
    args: Any = None
    state: Any = None

    def __call__(self, *args: Any) -> "_StandIn":
        return _StandIn(self.name, args)

    def __setstate__(self, state: Any) -> None:
        self.state = state


class _TextKeys(UserDict[str, Any]):
    def __setitem__(self, key: Any, value: Any) -> None:
        self.data[_bytes(key).decode("latin-1")] = value


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> _StandIn:
        if not _NAMES.fullmatch(f"{module}.{name}"):
            raise UsageError(f"it asks to call {module}.{name}, and only arrays and plain values are allowed")
        return _StandIn(name)

    def persistent_load(self, items: Any) -> _TextKeys:
        return _TextKeys(zip(items[::2], items[1::2], strict=True))


def load(file: File) -> dict[str, Any]:
    """The pickled dict, with text for its keys."""
    content = file.read()
    try:
        with warnings.catch_warnings(action="ignore"):
            found = _Unpickler(_checked(content), encoding="latin-1").load()
        if not isinstance(found, _TextKeys):
            raise UsageError(f"it holds a {type(found).__name__}, not a dict")
        return {
            key: [_value(v) for v in item] if isinstance(item, (list, tuple)) else _value(item)
            for key, item in found.items()
        }
    except (pickle.PickleError, ValueError, TypeError, LookupError, AttributeError, OverflowError) as error:
        raise file.error(f"is a pickle that is cut short, damaged or not CIFAR's: {error}") from error


def _checked(content: bytes) -> io.BytesIO:
    """The unpickler reserves memory for any length or memo index that a file states, so check them first."""
    stream, checked = io.BytesIO(content), bytearray()
    arg: Any
    for count, (opcode, arg, start) in enumerate(pickletools.genops(stream)):  # raises at a false length
        if count > _MOST_OPCODES:
            raise UsageError(f"it has over {_MOST_OPCODES:,} opcodes, which is the limit")
        if opcode.name in _REFUSED or (opcode.name.endswith("PUT") and arg > count):
            raise UsageError(f"its {opcode.name} at byte {start} belongs to no array or plain value")
        checked += _REPLACED.get(opcode.name, content[start : stream.tell()])
    return io.BytesIO(checked)


def _value(item: Any) -> Any:
    if isinstance(item, (list, tuple, _TextKeys)):
        return None  # CIFAR nests nothing this deep
    if not isinstance(item, _StandIn):
        return item
    if item.name == "encode":
        return _bytes(item)
    if item.name == "scalar":
        (dtype, content), shape, order = item.args, [], "C"
    elif item.name == "_frombuffer":
        content, dtype, shape, order = item.args[:4]
    else:
        _, shape, dtype, fortran, content = item.state
        order = "F" if fortran else "C"
    code = _bytes(dtype.state[1]).decode() + _bytes(dtype.args[0]).decode()
    if not re.fullmatch(r"[<>|=](b1|[ui][1248]|f[48])", code):
        raise UsageError(f"it holds an array of type {code!r}, and only numbers are allowed")
    return np.frombuffer(_bytes(content), code).reshape(shape, order="F" if order == "F" else "C")


def _bytes(item: Any) -> bytes:
    """Python 2 wrote bytes as text, and Python 3 in the old protocols as a call of `encode`."""
    item = item.args[0] if isinstance(item, _StandIn) and item.name == "encode" else item
    if not isinstance(item, (str, bytes, bytearray)):
        raise UsageError(f"it has a {type(item).__name__} where text belongs")
    return item.encode("latin-1") if isinstance(item, str) else bytes(item)

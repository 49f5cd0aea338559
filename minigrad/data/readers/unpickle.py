"""Reading a pickle of plain values and arrays, without Python's unpickler.

That one imports and calls whatever a file names. This walks the opcodes itself, and knows only those
that build numbers, text, lists and dicts. NumPy's few names stand for arrays that we make from the bytes.
"""

import pickletools
import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np

from minigrad.data.sources import File

_LITERALS = {"NONE": None, "NEWTRUE": True, "NEWFALSE": False}
_VALUES = (
    "INT",
    "INT1",
    "INT2",
    "LONG",
    "LONG1",
    "FLOAT",
    "STRING",
    "UNICODE",
    "UNICODE8",
    "BYTES",
    "BYTES8",
    "BYTEARRAY8",
)
_NAMES = {
    *(
        f"numpy.{core}.{name}"
        for core in ("core", "_core")
        for name in ("multiarray._reconstruct", "multiarray.scalar", "numeric._frombuffer")
    ),
    *("numpy.ndarray", "numpy.dtype", "_codecs.encode"),
}
_MOST_OPCODES = 5_000_000


@dataclass
class _Call:
    """A call that the pickle asks for. It is only noted."""

    name: str
    args: Any = None
    state: Any = None


def load(file: File) -> dict[str, Any]:
    """The pickled dict, with text for its keys."""
    content = file.read()
    try:
        with warnings.catch_warnings(action="ignore"):
            found = _parse(content)
        if not isinstance(found, dict):
            raise ValueError(f"it holds a {type(found).__name__}, not a dict")
        return {
            key: [_value(v) for v in item] if isinstance(item, list) else _value(item)
            for key, item in found.items()
        }
    except (ValueError, TypeError, LookupError, AttributeError, OverflowError, SyntaxError) as error:
        raise file.error(f"is a pickle that is cut short, damaged or not CIFAR's: {error}") from error


def _parse(content: bytes) -> Any:
    stack: list[Any] = []
    marks: list[int] = []
    memo: dict[int, Any] = {}

    def pop(count: int | None = None) -> list[Any]:
        """The top `count` items, or all since the last mark."""
        start = marks.pop() if count is None else len(stack) - count
        items, stack[start:] = stack[start:], []
        return items

    arg: Any
    for count, (opcode, arg, _) in enumerate(pickletools.genops(content)):
        op = opcode.name.removeprefix("SHORT_").removeprefix("LONG_").removeprefix("BIN")
        if count > _MOST_OPCODES:
            raise ValueError(f"it has over {_MOST_OPCODES:,} opcodes, which is the limit")
        if op in _VALUES or op in _LITERALS:
            stack.append(_LITERALS.get(op, arg))
        elif op == "MARK":
            marks.append(len(stack))
        elif op in ("PUT", "MEMOIZE"):
            memo[len(memo) if arg is None else arg] = stack[-1]
        elif op == "GET":
            stack.append(memo[arg])
        elif op in ("EMPTY_LIST", "EMPTY_TUPLE", "LIST", "TUPLE", "TUPLE1", "TUPLE2", "TUPLE3"):
            stack.append([] if "EMPTY" in op else pop(int(op[-1]) if op[-1].isdigit() else None))
        elif op in ("APPEND", "APPENDS"):
            items = pop(1 if op == "APPEND" else None)
            stack[-1].extend(items)
        elif op in ("EMPTY_DICT", "DICT", "SETITEM", "SETITEMS"):
            items = [] if op == "EMPTY_DICT" else pop(2 if op == "SETITEM" else None)
            if "DICT" in op:
                stack.append({})
            stack[-1].update(
                zip((_bytes(key).decode("latin-1") for key in items[::2]), items[1::2], strict=True)
            )
        elif op in ("GLOBAL", "STACK_GLOBAL"):
            name = ".".join(arg.split(" ") if arg else pop(2))
            if name not in _NAMES:
                raise ValueError(f"it asks to call {name}, and only arrays and plain values are allowed")
            stack.append(_Call(name.rpartition(".")[2]))
        elif op == "REDUCE":
            function, args = pop(2)
            stack.append(_Call(function.name, args))
        elif op == "BUILD":
            state = stack.pop()
            stack[-1].state = state
        elif op not in ("PROTO", "FRAME", "STOP", "READONLY_BUFFER"):
            raise ValueError(f"it uses {opcode.name}, and only arrays and plain values are allowed")
    return stack.pop()


def _value(item: Any) -> Any:
    if isinstance(item, (list, dict)):
        return None  # CIFAR nests nothing this deep
    if not isinstance(item, _Call):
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
    if code[1:] not in ("b1", "u1", "u2", "u4", "u8", "i1", "i2", "i4", "i8", "f4", "f8"):
        raise ValueError(f"it holds an array of type {code!r}, and only numbers are allowed")
    return np.frombuffer(_bytes(content), code).reshape(shape, order="F" if order == "F" else "C")


def _bytes(item: Any) -> bytes:
    """Python 2 wrote bytes as text, and Python 3 in the old protocols as a call of `encode`."""
    item = item.args[0] if isinstance(item, _Call) and item.name == "encode" else item
    if not isinstance(item, (str, bytes, bytearray)):
        raise ValueError(f"it has a {type(item).__name__} where text belongs")
    return item.encode("latin-1") if isinstance(item, str) else bytes(item)

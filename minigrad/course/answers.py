"""Taking a student's answers out of their files, without running the lessons around them."""

import ast
import dis
import json
import linecache
import re
import sys
import tokenize
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from types import CodeType, ModuleType, SimpleNamespace
from typing import Any, NamedTuple

_DEFINITIONS = (ast.Import, ast.ImportFrom, ast.FunctionDef, ast.ClassDef, ast.Assign, ast.AnnAssign)
_LESSON = SimpleNamespace(exercise=lambda answer: answer, device="cpu", seed=0)  # stands in for the real one


class _Statement(NamedTuple):
    code: CodeType
    defines: set[str]
    uses: set[str]


def exercise_in(file: Path, name: str) -> Any:
    """The function or class of this name in a script or a notebook, or None.

    Only its definition runs, with the imports, helpers and constants that it uses.
    """
    statements = [
        s for number, cell in enumerate(_cells(file)) for s in _statements(file, number, cell, name)
    ]
    needed, known = {name, "*"}, set[str]()
    while needed != known:
        known = set(needed)
        needed |= {used for s in statements if s.defines & known for used in s.uses} - {"lesson"}
    space = {"__name__": "answers", "lesson": _LESSON}
    for statement in statements:
        if name in statement.defines:
            exec(statement.code, space)
        elif statement.defines & needed:
            with suppress(Exception):  # if the answer needs it, that will show
                exec(statement.code, space)
    return space.get(name)


def engine_from(files: Mapping[str, Path]) -> SimpleNamespace:
    """Import the workshop's steps from these files, in order. Returns all their names together."""
    names: dict[str, Any] = {}
    for step, file in files.items():
        sys.modules[step] = module = ModuleType(step)
        module.__file__ = str(file)
        exec(compile(file.read_bytes(), file, "exec"), vars(module))
        names = {**vars(module), **names}
    return SimpleNamespace(**names)


def _cells(file: Path) -> list[str]:
    """Each is parsed alone, so that a syntax error spoils no other answer."""
    if file.suffix.lower() == ".py":
        with tokenize.open(file) as script:
            return re.split(r"^(?=# ?%%|@lesson\.exercise)", script.read(), flags=re.MULTILINE)
    cells = [
        "".join(cell["source"])
        for cell in json.loads(file.read_bytes())["cells"]
        if cell["cell_type"] == "code"
    ]
    return [re.sub(r"^[%!].*", "", cell, flags=re.MULTILINE) for cell in cells]  # without Jupyter's commands


def _statements(file: Path, number: int, cell: str, wanted: str) -> Iterator[_Statement]:
    label = f"{file.name}, cell {number + 1}"
    linecache.cache[label] = (len(cell), None, cell.splitlines(True), label)  # so that errors can quote it
    try:
        nodes = [node for node in ast.parse(cell, label).body if isinstance(node, _DEFINITIONS)]
        codes = [compile(ast.Module([node], []), label, "exec") for node in nodes]
    except SyntaxError:
        if re.search(rf"^(def|class) {wanted}\b", cell, re.MULTILINE):
            raise
        return
    for node, code in zip(nodes, codes, strict=True):
        stored = {i.argval for i in dis.get_instructions(code) if i.opname == "STORE_NAME"}
        imported = {alias.name for alias in node.names} if isinstance(node, ast.ImportFrom) else set()
        yield _Statement(code, stored | (imported & {"*"}), _globals_used(code))


def _globals_used(code: CodeType) -> set[str]:
    own = {i.argval for i in dis.get_instructions(code) if i.opname in ("LOAD_GLOBAL", "LOAD_NAME")}
    return own.union(*(_globals_used(inner) for inner in code.co_consts if isinstance(inner, CodeType)))

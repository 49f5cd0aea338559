"""Taking a student's answers out of their files, without running the lessons around them."""

import ast
import builtins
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
    node: ast.stmt
    code: CodeType
    defines: set[str]
    uses: set[str]


def exercise_in(file: Path, name: str) -> Any:
    """The function or class of this name in a script or a notebook, or None."""
    space = {"__name__": "answers", "lesson": _LESSON}
    for statement in statements_for(file, name):
        if name in statement.defines:
            exec(statement.code, space)
        else:
            with suppress(Exception):  # if the answer needs it, that will show
                exec(statement.code, space)
    return space.get(name)


def statements_for(file: Path, name: str) -> list[_Statement]:
    """The definition of this name, with the imports, helpers and constants that it uses."""
    (statements, broken), needed, known = statements_in(file), {name, "*"}, set[str]()
    while needed != known:
        known = set(needed)
        needed |= {used for s in statements if s.defines & known for used in s.uses} - {"lesson"}
    lacking = needed.difference(dir(builtins), *(s.defines for s in statements))
    for cell, fault in broken.items():  # a syntax error spoils only the answers that need its cell
        if lacking & set(re.findall(r"\w+", cell)) or re.search(rf"^(def|class) {name}\b", cell, re.M):
            raise fault
    return [statement for statement in statements if statement.defines & needed]


def statements_in(file: Path) -> tuple[list[_Statement], dict[str, SyntaxError]]:
    """A file's definitions. Each cell is parsed alone, and those that cannot be come with their errors."""
    statements, broken = list[_Statement](), {}
    for label, cell in _cells(file):
        try:
            nodes = ast.parse(cell, label).body
            statements += [_statement(node, label) for node in nodes if isinstance(node, _DEFINITIONS)]
        except SyntaxError as error:
            broken[cell] = error
    return statements, broken


def engine_from(files: Mapping[str, Path]) -> SimpleNamespace:
    """Import the workshop's steps from these files, in order. Returns all their names together."""
    names: dict[str, Any] = {}
    for step, file in files.items():
        sys.modules[step] = module = ModuleType(step)
        module.__file__ = str(file)
        exec(compile(source_of(file), file, "exec"), vars(module))
        names = {**vars(module), **names}
    return SimpleNamespace(**names)


def source_of(file: Path) -> str:
    """All the code of a script or a notebook."""
    if file.suffix.lower() == ".ipynb":
        return _quotable(str(file), "\n".join(cell for _, cell in _cells(file)))
    with tokenize.open(file) as script:
        return script.read()


def _cells(file: Path) -> Iterator[tuple[str, str]]:
    """Each cell's code, with the name that an error gives it."""
    if file.suffix.lower() == ".ipynb":
        cells = [cell for cell in json.loads(file.read_bytes())["cells"] if cell["cell_type"] == "code"]
        for number, cell in enumerate(cells, 1):
            code = re.sub(r"^[%!].*", "", "".join(cell["source"]), flags=re.M)  # without Jupyter's commands
            yield (label := f"{file.name}, code cell {number}"), _quotable(label, code)
        return
    above = ""  # an empty line for each earlier one, so that an error has the file's own line number
    for cell in re.split(r"^(?=# ?%%|@lesson\.exercise)", source_of(file), flags=re.M):
        yield str(file), above + cell
        above += "\n" * cell.count("\n")


def _quotable(label: str, code: str) -> str:
    linecache.cache[label] = (len(code), None, code.splitlines(True), label)
    return code


def _statement(node: ast.stmt, label: str) -> _Statement:
    code = compile(ast.Module([node], []), label, "exec")
    stored = {i.argval for i in dis.get_instructions(code) if i.opname == "STORE_NAME"}
    imported = {alias.name for alias in node.names} if isinstance(node, ast.ImportFrom) else set()
    return _Statement(node, code, stored | (imported & {"*"}), _globals_used(code))


def _globals_used(code: CodeType) -> set[str]:
    own = {i.argval for i in dis.get_instructions(code) if i.opname in ("LOAD_GLOBAL", "LOAD_NAME")}
    return own.union(*(_globals_used(inner) for inner in code.co_consts if isinstance(inner, CodeType)))

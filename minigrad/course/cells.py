"""Reading a script or a notebook as top-level statements, each of which can run alone."""

import __future__

import ast
import dis
import functools
import json
import linecache
import re
import tokenize
from collections.abc import Iterator
from pathlib import Path
from types import CodeType
from typing import NamedTuple

# How IPython spells a cell under `%%time`, and under the other magics that only watch their cell run.
_WRAPPED = re.compile(r"get_ipython\(\)\.run_cell_magic\('(time|capture|prun)',")


class Statement(NamedTuple):
    """A cell that is neither Python nor IPython is one `pass`, with the names that it seems to define."""

    node: ast.stmt
    code: CodeType
    defines: set[str]
    uses: set[str]
    error: Exception | None = None  # that of such a cell


def statements_in(file: Path) -> list[Statement]:
    """A syntax error spoils only its own cell. A script's cells start at `# %%` and at each exercise."""
    source, flags = source_of(file), ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
    if re.search(r"^from __future__ import .*annotations", source, re.M):  # it holds for the later statements
        flags |= __future__.annotations.compiler_flag
    if file.suffix.lower() == ".ipynb":
        return [item for label, cell in _cells(file) for item in _read(cell, label, flags)]
    whole = _read(source, str(file), flags)
    if not any(statement.error for statement in whole):
        return whole
    items, above = [], ""  # an empty line for each earlier one, so that an error has the file's line number
    for cell in re.split(r"^(?=# ?%%|@lesson\.exercise)", source, flags=re.M):
        items += _read(above + cell, str(file), flags)
        above += "\n" * cell.count("\n")
    return items


def source_of(file: Path) -> str:
    """All the code of a script or a notebook."""
    if file.suffix.lower() == ".ipynb":
        return "\n".join(cell for _, cell in _cells(file))
    with tokenize.open(file) as script:
        return script.read()


def _cells(notebook: Path) -> Iterator[tuple[str, str]]:
    """Each cell's code, with the name that an error gives it."""
    cells = [cell for cell in json.loads(notebook.read_bytes())["cells"] if cell["cell_type"] == "code"]
    for number, cell in enumerate(cells, 1):
        label, code = f"{notebook.name}, code cell {number}", "".join(cell["source"])
        linecache.cache[label] = (len(code), None, code.splitlines(True), label)  # for tracebacks
        yield label, code


@functools.cache
def _read(cell: str, label: str, flags: int) -> list[Statement]:
    try:
        return [_statement(node, label, flags) for node in _parse(cell, label)]
    except (SyntaxError, ValueError) as error:
        names = re.findall(r"^ *(?:def|class) (\w+)|^(\w+) *=|\bimport (.*)", cell, re.M)
        nothing = _statement(ast.Pass(lineno=1, col_offset=0), label, flags)
        return [nothing._replace(defines=set(re.findall(r"\w+", str(names))), error=error)]


def _parse(cell: str, label: str) -> Iterator[ast.stmt]:
    try:
        nodes = ast.parse(cell, label).body
    except SyntaxError:
        from IPython.core.inputtransformer2 import TransformerManager

        # A cell magic must come first, and IPython drops the empty lines above it.
        above = re.match(r"([ \t]*(#.*)?\r?\n)*", cell)[0]  # type: ignore[index]
        nodes = ast.parse(above + TransformerManager().transform_cell(cell[len(above) :]), label).body
    for node in nodes:
        match node:
            case ast.Expr(ast.Call(args=[_, _, ast.Constant(str(body))])) if _WRAPPED.match(
                ast.unparse(node)
            ):
                yield from _parse("\n" * node.lineno + body, label)
            case _:
                yield node


def _statement(node: ast.stmt, label: str, flags: int) -> Statement:
    code = compile(ast.Module([node], []), label, "exec", flags)
    stored = {i.argval for i in dis.get_instructions(code) if i.opname == "STORE_NAME"}
    imported = {alias.name for alias in node.names} if isinstance(node, ast.ImportFrom) else set()
    return Statement(node, code, stored | (imported & {"*"}), _globals_used(code))


def _globals_used(code: CodeType) -> set[str]:
    own = {i.argval for i in dis.get_instructions(code) if i.opname in ("LOAD_GLOBAL", "LOAD_NAME")}
    return own.union(*(_globals_used(inner) for inner in code.co_consts if isinstance(inner, CodeType)))

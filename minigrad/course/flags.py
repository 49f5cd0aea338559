"""What a teacher should look at: a copy of our solution, or a library that does the student's task."""

import ast
import re
from collections.abc import Iterable
from pathlib import Path

from minigrad.course.answers import definitions_for, on_import
from minigrad.course.cells import source_of, statements_in
from minigrad.course.copies import LESSONS, STEPS, solution_of, stub_of

_LIBRARIES = {"minigrad", "torch", "jax", "autograd", "tensorflow"}
_COPIED = 0.8  # the share of our answers that makes a copy
# Up to this many nodes, honest answers may have the words or the shape of ours.
_SAME_WORDS, _SAME_SHAPE = 80, 160


def flags_of(file: Path, unit: str, exercise: str | None) -> list[str]:
    """Those of one exercise of a lesson, or of a whole step."""
    libraries = _libraries(file, exercise) - _libraries(solution_of(unit), exercise)
    flags = [f"imports {library}" for library in sorted(libraries)]
    return flags + ["looks like a copy of our solution"] * _is_copy(file, unit)


def _code(file: Path, exercise: str | None) -> list[ast.stmt]:
    """What the check runs. Under `if __name__ == ...`, a student may compare their work with a library's."""
    return [s.node for s in (definitions_for({exercise}, file) if exercise else on_import(file))]


def _libraries(file: Path, exercise: str | None) -> set[str]:
    """Also those that a helper's file imports."""
    modules = _imports(_code(file, exercise))
    helpers = [helper for name in modules - set(STEPS) for helper in file.parent.glob(f"{name}.py")]
    return _LIBRARIES & modules.union(*(_imports(_code(helper, None)) for helper in helpers))


def _imports(code: Iterable[ast.AST]) -> set[str]:
    nodes = [node for statement in code for node in ast.walk(statement)]
    names = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    names += [node.module or "" for node in nodes if isinstance(node, ast.ImportFrom)]
    return {name.partition(".")[0] for name in names}


def _is_copy(file: Path, unit: str) -> bool:
    """The whole unit is compared, since honest answers to one exercise are often alike."""
    if unit == "hunt":  # each hunt has its ops in an order of its own
        theirs, our = (re.findall(r"^def (\w+)", source_of(f), re.M) for f in (file, solution_of(unit)))
        return theirs == our
    given = stub_of(unit) if unit in STEPS else source_of(LESSONS[int(unit[-2:])])
    solution = source_of(solution_of(unit))
    ours = _shapes([ast.parse(solution)]) - _shapes([ast.parse(given)])
    if (size := sum(map(len, ours))) <= _SAME_SHAPE:
        text = "".join(source_of(file).split())
        return size > _SAME_WORDS and all(body in text for body in _bodies(solution) - _bodies(given))
    return sum(map(len, ours & _shapes(s.node for s in statements_in(file)))) > _COPIED * size


def _bodies(source: str) -> set[str]:
    """The text of each function below its docstring, with its comments and without white space."""
    lines, nodes = source.splitlines(), ast.walk(ast.parse(source))
    functions = [node for node in nodes if isinstance(node, ast.FunctionDef)]
    runs = [(f.body[0].end_lineno if ast.get_docstring(f) else f.lineno, f.end_lineno) for f in functions]
    return {"".join("".join(lines[start:end]).split()) for start, end in runs}


def _shapes(code: Iterable[ast.AST]) -> set[tuple[str, ...]]:
    """Each function as a row of the kinds of its nodes. Names, comments and layout leave no trace in it."""
    functions = [node for top in code for node in ast.walk(top) if isinstance(node, ast.FunctionDef)]
    bodies = [f.body[1:] if ast.get_docstring(f) else f.body for f in functions]
    return {tuple(type(node).__name__ for line in body for node in ast.walk(line)) for body in bodies}

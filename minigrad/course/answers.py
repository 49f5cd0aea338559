"""Taking a student's answers out of their files, without running the lessons around them.

At first only the definitions that an answer uses are run. That is quick, and no leftover can spoil it.
If the answer then fails, all that the student wrote is run, since any statement may have a part in it.
"""

import ast
import asyncio
import inspect
import re
import shutil
import sys
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from types import ModuleType, SimpleNamespace
from typing import Any

import numpy as np

from minigrad.course.cells import Statement, source_of, statements_in
from minigrad.course.checks import CORRECT, WRONG, Verdict, failure

_DECLARATIONS = (ast.Import, ast.ImportFrom, ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_UNDEFINED = re.compile(r"(?:Error: name|SimpleNamespace' object has no attribute) '(\w+)'")
_MAGICS = {"time", "prun", "run", "writefile", "env", "sx", "pwd"}  # those that an answer may depend on
_LESSON = SimpleNamespace(  # stands in for the real one
    exercise=lambda answer: answer,
    pick=lambda quick, usual, full: usual,
    quick=False,
    full=False,
    device="cpu",
    seed=0,
    rng=np.random.default_rng(0),
)


class Answers:
    """The names that a student's files define. A statement that fails is skipped, as a cell would be."""

    def __init__(self, file: Path, whole: bool) -> None:
        sys.path.append(str(file.parent))  # for helpers in files of their own
        for helper in file.parent.glob("*.py") if whole else []:  # `%run` looks in the current folder
            with suppress(OSError):
                shutil.copyfile(helper, helper.name)
        self.names: dict[str, Any] = {}
        self._faults: dict[str, Verdict] = {}  # for each name whose latest definition failed

    def run(self, file: Path, name: str, items: list[Statement]) -> None:
        """Run these statements of a file as the module of this name."""
        sys.modules[name] = module = ModuleType(name)
        vars(module).update(__file__=str(file), lesson=_LESSON, display=print)
        if any("get_ipython" in item.uses for item in items):
            _start_ipython(module)
        for item in items:
            try:
                if item.error:
                    raise item.error
                if inspect.iscoroutine(result := eval(item.code, vars(module))):  # it has an `await`
                    asyncio.run(result)
                self._faults = {key: fault for key, fault in self._faults.items() if key not in item.defines}
            except BaseException as error:
                self._faults |= dict.fromkeys(item.defines, self.cause_of(unloaded(file, failure(error))))
        self.names = {**vars(module), **self.names}

    def cause_of(self, verdict: Verdict, name: str = "") -> Verdict:
        """If an answer fails for want of a definition, this is why that definition failed."""
        wanted = [name, *_UNDEFINED.findall(verdict.details.partition("\n")[0])]
        faults = [self._faults[key] for key in wanted if key in self._faults]
        return faults[0] if faults and verdict.status != CORRECT else verdict


def unloaded(file: Path, verdict: Verdict) -> Verdict:
    """The verdict on a failure at a file's top level."""
    details = f"loading {file.name} fails: {verdict.details}"
    return Verdict(WRONG, details) if verdict.status == WRONG else verdict


def definitions_for(names: set[str], file: Path) -> list[Statement]:
    """The definitions of these names, with the imports, helpers and constants that they use."""
    items = statements_in(file)
    if items and all(item.error for item in items):
        raise items[0].error  # type: ignore[misc]
    return _needed(names, items, [])


def own_work(name: str, file: Path, lesson: Path) -> list[Statement]:
    """An exercise and all that the student has added to the lesson, with what those use of the lesson."""
    items, ours = statements_in(file), {ast.dump(s.node) for s in statements_in(lesson)}
    added = [s for s in items if ast.dump(s.node) not in ours and "lesson" not in s.defines]
    return _needed({name}, items, added)


def on_import(file: Path) -> list[Statement]:
    """All that runs when a step is imported."""
    return [item for item in statements_in(file) if not _is_main_guard(item.node)]


def declared_in(files: Iterable[Path]) -> set[str]:
    """The functions and classes of these files, and what they import."""
    statements = [statement for file in files for statement in statements_in(file)]
    return {name for s in statements if isinstance(s.node, _DECLARATIONS) for name in s.defines}


def adds_to(more: Iterable[Statement], fewer: list[Statement]) -> bool:
    """Might an answer fare otherwise with the first of these than with the second?"""

    def acts(node: ast.stmt) -> bool:
        decorators = set(map(ast.unparse, getattr(node, "decorator_list", []))) - {"lesson.exercise"}
        return bool(decorators) or not isinstance(node, ast.FunctionDef)

    return any(acts(statement.node) for statement in more if statement not in fewer)


def engine_from(files: Mapping[str, Path]) -> SimpleNamespace:
    """Import the workshop's steps from these scripts, in order. Returns all their names together."""
    names: dict[str, Any] = {}
    for step, file in files.items():
        sys.modules[step] = module = ModuleType(step)
        module.__file__ = str(file)
        exec(compile(source_of(file), file, "exec"), vars(module))
        names = {**vars(module), **names}
    return SimpleNamespace(**names)


def _needed(names: set[str], items: list[Statement], added: list[Statement]) -> list[Statement]:
    """Those that are `added`, and the definitions that they or these names lead to, in the file's order."""
    definitions = [s for s in items if _is_definition(s.node)]
    needed, known = names.union("*", *(statement.uses for statement in added)), set[str]()
    while needed != known:
        known = needed - {"lesson"}
        needed = known.union(*(s.uses for s in definitions if s.defines & known)) - {"lesson"}
    kept = [*added, *(s for s in definitions if s.defines & needed)]
    return [item for item in items if item.error or item in kept]


def _is_definition(node: ast.stmt) -> bool:
    if isinstance(node, (ast.Try, ast.If)) and not _is_main_guard(node):  # as for a missing import
        return any(isinstance(inner, _DECLARATIONS) for inner in ast.walk(node))
    return isinstance(node, (*_DECLARATIONS, ast.Assign, ast.AnnAssign))


def _is_main_guard(node: ast.stmt) -> bool:
    return isinstance(node, ast.If) and "__name__" in ast.unparse(node.test) and not node.orelse


def _start_ipython(module: ModuleType) -> None:
    """Give the module a `get_ipython`. `%pip`, `!wget` and their like do nothing there."""
    from IPython.core.interactiveshell import InteractiveShell
    from traitlets.config import Config

    def skip(*_: Any, **__: Any) -> None:
        pass

    InteractiveShell.clear_instance()
    shell: Any = InteractiveShell.instance(
        user_module=module, config=Config(HistoryManager={"enabled": False})
    )
    line, cell = shell.find_line_magic, shell.find_cell_magic
    shell.find_line_magic = lambda name: line(name) if name in _MAGICS else skip
    shell.find_cell_magic = lambda name: cell(name) if name in _MAGICS else skip
    shell.system = skip

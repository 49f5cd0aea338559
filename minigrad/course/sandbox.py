"""A process for one student's code. It contains accidents, and is no protection against an attack."""

import os
import sys
import tempfile
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

from minigrad.course.checks import WRONG, Verdict, failure, places
from minigrad.threads import VARIABLES
from minigrad.workers import pool_for

Run: TypeAlias = Callable[[Callable[[], Any]], Any]  # gives a task's result, or the verdict on its failure

_ENVIRONMENT = {**dict.fromkeys(VARIABLES, "1"), "PYTHONUNBUFFERED": "1", "PYTHONIOENCODING": "utf-8"}
_WAITING = 4  # code that sleeps, or waits for a busy core, may take this many times as long by the clock
_TOO_SLOW = "it was still running after {:g} s. Is there an endless loop?"


@contextmanager
def sandbox(seconds: float) -> Iterator[Run]:
    """Runs tasks in a scratch folder, each with `seconds` of the processor. A lost process is replaced."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch, ExitStack() as process:
        printed, last_words = Path(scratch, ".printed"), Path(scratch, ".last-words")
        work, submit = partial(_guarded, seconds, printed, last_words), None

        def run(task: Callable[[], Any]) -> Any:
            nonlocal submit
            if submit is None:
                submit = process.enter_context(pool_for(work, 1, _ENVIRONMENT))
                last_words.write_text("")
                submit(int).result()  # its start does not count against an answer's time
            try:
                result = submit(task).result(_WAITING * seconds + 2)  # a loop in C keeps `_watch` silent
            except (TimeoutError, BrokenExecutor) as error:
                process.close()
                why = _TOO_SLOW.format(seconds) if type(error) is TimeoutError else "it ended Python itself"
                submit, result = None, Verdict(WRONG, last_words.read_text("utf-8") or why)
            if not isinstance(result, Verdict) or result.status != WRONG:
                return result
            lines = printed.read_bytes()[-10_000:].decode(errors="replace").splitlines()[-5:]
            return Verdict(WRONG, result.details + "".join(f"\n    printed: {line[:200]}" for line in lines))

        yield run


def _guarded(seconds: float, printed: Path, last_words: Path, task: Callable[[], Any]) -> Any:
    """Runs in the student's process."""
    sys.dont_write_bytecode = True
    os.chdir(printed.parent)
    with open(os.devnull) as nothing, open(printed, "w") as output:  # `input()` must not wait for ever
        for stream, file in enumerate([nothing, output, output]):
            os.dup2(file.fileno(), stream)
    if sys.platform == "linux":
        import resource

        with suppress(ValueError):  # the teacher's own limits may be lower already
            resource.setrlimit(resource.RLIMIT_DATA, (2 << 30, 2 << 30))  # bytes of memory
            resource.setrlimit(resource.RLIMIT_FSIZE, (100 << 20, 100 << 20))  # and of one file
    threading.Thread(target=_watch, args=(seconds, last_words, done := threading.Event())).start()
    try:
        return task()
    except BaseException as error:  # the file is damaged, or its own top level fails
        return failure(error)
    finally:
        done.set()


def _watch(seconds: float, last_words: Path, done: threading.Event) -> None:
    """When a task's time is up, say where it is, and end the process."""
    start, deadline = time.process_time(), time.monotonic() + _WAITING * seconds
    while not done.wait(0.1):
        frames = traceback.extract_stack(sys._current_frames()[threading.main_thread().ident or 0])
        if any("importlib" in frame.filename for frame in frames):  # a large library takes seconds to load
            start = time.process_time()
        if time.process_time() > start + seconds or time.monotonic() > deadline:
            last_words.write_text(_TOO_SLOW.format(seconds) + places(frames), "utf-8")
            os._exit(1)

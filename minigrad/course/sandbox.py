"""A process for one student's code, with limits on its time, its memory and its files.

Tasks go there as pickles. Results come back as JSON, since a pickle could run the student's code here.
"""

import json
import os
import pickle
import signal
import subprocess
import sys
import tempfile
import threading
import time
import traceback
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO, Any, NamedTuple, TypeAlias

from minigrad.core.threads import VARIABLES
from minigrad.course.checks import WRONG, Verdict, failure, places
from minigrad.course.confinement import confine, software

Run: TypeAlias = Callable[[Callable[[], Any]], Any]  # gives a task's result, or the verdict on its failure

_ENVIRONMENT = {**dict.fromkeys(VARIABLES, "1"), "PYTHONIOENCODING": "utf-8", "MPLBACKEND": "agg"}
_OWN_FOLDERS = ["HOME", "TMPDIR", "XDG_CACHE_HOME", "MPLCONFIGDIR", "IPYTHONDIR"]  # where libraries write
_WAITING = 4  # code that sleeps, or waits for a busy core, may take this many times as long by the clock
_TOO_SLOW = "it was still running after {:g} s. Is there an endless loop?"


class Reach(NamedTuple):
    """The paths that a student's code may use besides its scratch folder, and those that it may not."""

    writable: Iterable[Path] = ()
    readable: Iterable[Path] = ()
    hidden: Iterable[Path] = ()


@contextmanager
def sandbox(seconds: float, reach: Reach) -> Iterator[Run]:
    """Runs tasks in a scratch folder, each with `seconds` of the processor. A lost process is replaced."""
    with (
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch,
        tempfile.TemporaryFile(buffering=0) as printed,
        ExitStack() as running,
    ):
        writable, readable, hidden = ({path.resolve() for path in paths} for paths in reach)
        hidden.add(Path(scratch).resolve().parent)  # it has the other students' scratch folders
        settings = seconds, scratch, Reach([Path(scratch), *writable], software() | readable, hidden)
        process: Any = None

        def run(task: Callable[[], Any]) -> Any:
            nonlocal process
            process = process or running.enter_context(_started(settings, printed))
            printed.truncate(printed.seek(0))
            kind, result = _ask(process, task, seconds)
            if kind == "value":
                return result
            if kind == "last words":
                running.close()
                process = None
            status, details = result
            lines = _last_lines(printed) if status == WRONG else []
            return Verdict(status, details + "".join(f"\n    printed: {line[:200]}" for line in lines))

        yield run


@contextmanager
def _started(settings: Any, printed: IO[bytes]) -> Iterator[Any]:
    """The process never has a console. On Windows, `print` would fail once that was redirected."""
    command = [sys.executable, "-uBPc", f"import {__name__} as sandbox; sandbox._serve()"]
    environment = os.environ | _ENVIRONMENT | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}
    pipes: Any = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": printed}
    process: Any = subprocess.Popen(command, env=environment, start_new_session=True, **pipes)
    with suppress(BrokenPipeError), process:
        try:
            _send(process, settings)
            if not any(line.endswith(b"ready\n") for line in process.stdout):
                raise OSError(f"grade: cannot start a process for the answers: {_last_lines(printed)[-1:]}")
            yield process
        finally:
            _kill(process)


def _ask(process: Any, task: Callable[[], Any], seconds: float) -> Any:
    timer = threading.Timer(_WAITING * seconds + 2, _kill, [process])  # a loop in C keeps `_watch` silent
    deadline = time.monotonic() + timer.interval
    timer.start()
    try:
        _send(process, task)
        return json.loads(process.stdout.readline())
    except ValueError:
        why = _TOO_SLOW.format(seconds) if time.monotonic() >= deadline else "it ended Python itself"
        return "last words", (WRONG, why)
    finally:
        timer.cancel()


def _send(process: Any, message: Any) -> None:
    with suppress(OSError):  # if it has ended, the lack of a reply will show that
        process.stdin.write(pickle.dumps(message))
        process.stdin.flush()


def _kill(process: Any) -> None:
    """With all that the student's code has started, where the system has groups of processes."""
    with suppress(OSError):
        process.kill() if sys.platform == "win32" else os.killpg(process.pid, signal.SIGKILL)


def _last_lines(printed: IO[bytes]) -> list[str]:
    printed.seek(max(0, printed.seek(0, os.SEEK_END) - 10_000))
    return printed.read().decode(errors="replace").splitlines()[-5:]


def _serve() -> None:
    """The student's process. It keeps the pipes for itself: `input` finds nothing, and `print` a file."""
    with open(os.dup(0), "rb") as tasks, open(os.dup(1), "wb", buffering=0) as replies:
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
        seconds, scratch, reach = pickle.load(tasks)
        _limit(scratch, reach)
        replies.write(b"ready\n")

        def reply(kind: str, result: Any) -> None:
            replies.write(f"{json.dumps([kind, result])}\n".encode())

        while tasks.peek():
            task, done = pickle.load(tasks), threading.Event()
            os.makedirs(scratch, exist_ok=True)
            os.chdir(scratch)
            # An earlier task may have closed or replaced this.
            sys.stdout = open(2, "w", 1, "utf-8", "replace", closefd=False)  # noqa: SIM115
            (watch := threading.Thread(target=_watch, args=(seconds, reply, done))).start()
            try:
                result = task()
            except BaseException as error:  # such as a damaged file
                result = failure(error)
            done.set()
            watch.join()
            with suppress(ValueError, OSError, AttributeError):
                sys.stdout.flush()
            reply("verdict" if isinstance(result, Verdict) else "value", result)


def _limit(scratch: str, reach: Reach) -> None:
    os.environ.update(dict.fromkeys(_OWN_FOLDERS, scratch))
    tempfile.tempdir = scratch
    known = [path for path in sys.path if any(map(Path(path).resolve().is_relative_to, reach.readable))]
    sys.path[:] = [*known, scratch]
    if sys.platform == "linux":
        import resource

        with suppress(ValueError):  # the teacher's own limits may be lower already
            resource.setrlimit(resource.RLIMIT_DATA, (2 << 30, 2 << 30))  # bytes of memory
            resource.setrlimit(resource.RLIMIT_FSIZE, (100 << 20, 100 << 20))  # and of one file
    confine(reach.writable, reach.readable, set(reach.hidden))


def _watch(seconds: float, reply: Callable[[str, Any], None], done: threading.Event) -> None:
    """When a task's time is up, say where it is, and end the process."""
    start, deadline = time.process_time(), time.monotonic() + _WAITING * seconds
    while not done.wait(0.1):
        frames = traceback.extract_stack(sys._current_frames()[threading.main_thread().ident or 0])
        if any("importlib" in frame.filename for frame in frames):  # a large library takes seconds to load
            start = time.process_time()
        if time.process_time() > start + seconds or time.monotonic() > deadline:
            with suppress(OSError):  # `grade` itself may have been stopped
                reply("last words", (WRONG, _TOO_SLOW.format(seconds) + places(frames)))
            os._exit(1)

"""A pool's processes end with it, and keep to their threads."""

import os
import shutil
import subprocess
import sys
import threading
import time

import psutil
import pytest

from minigrad.core import threads
from minigrad.experiments.jobs import run_jobs
from minigrad.experiments.workers import pool_for
from minigrad.train import devices


def has_ended(process):
    """An orphan stays a zombie in a container that has no init."""
    for _ in range(600):
        try:
            if process.status() == psutil.STATUS_ZOMBIE:
                return True
        except psutil.NoSuchProcess:
            return True
        time.sleep(0.05)
    process.kill()
    return False


def test_a_stuck_worker_dies_where_there_is_no_pgrep(monkeypatch):
    monkeypatch.setenv("PATH", "")
    with pool_for(lambda count: sum(range(count)) or os.getpid(), 1) as submit:
        worker = psutil.Process(submit(0).result())
        submit(10**13)
    assert has_ended(worker)


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere it ends once it is back in Python")
def test_a_worker_in_a_loop_of_c_dies_with_its_parent():
    program = """
import os
from minigrad.experiments.workers import pool_for
with pool_for(lambda count: print(os.getpid(), flush=True) or sum(range(count)), 1) as submit:
    submit(10**13).result()
"""
    with subprocess.Popen([sys.executable, "-c", program], stdout=subprocess.PIPE) as parent:
        worker = psutil.Process(int(parent.stdout.readline()))
        parent.kill()
        assert has_ended(worker)


def test_a_thread_that_a_task_leaves_running_holds_no_pool_open(tmp_path):
    with pool_for(lambda file: threading.Timer(30, file.touch).start(), 1) as submit:
        submit(tmp_path / "waited").result()
    assert not (tmp_path / "waited").exists()


def test_jobs_start_with_the_variables_of_every_blas(monkeypatch):
    monkeypatch.setenv("VECLIB_MAXIMUM_THREADS", "8")
    found = dict(run_jobs(lambda name: os.environ.get(name), threads.VARIABLES, processes=2))
    assert found["VECLIB_MAXIMUM_THREADS"] == "1" and set(found.values()) == {"1"}


@pytest.mark.parametrize("has_mpi4py", [False, True])
@pytest.mark.parametrize(("system", "package"), [("win32", "impi-rt"), ("darwin", "mpich")])
def test_the_advice_on_mpi_suits_the_system(system, package, has_mpi4py, monkeypatch):
    monkeypatch.setattr(shutil, "which", lambda name: None)
    monkeypatch.setattr("importlib.util.find_spec", lambda name: has_mpi4py)
    monkeypatch.setattr(sys, "platform", system)
    assert f" {package}`" in devices.describe_mpi()

import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import minigrad as mg
from minigrad import functional as F
from minigrad import nn
from minigrad.core.threads import _blas, blas_on_one_thread, limited_to, thread_count
from minigrad.kernels import parallel

LIKE = np.zeros(1)
needs_blas_control = pytest.mark.skipif(not _blas(), reason="threadpoolctl cannot steer this BLAS")


def blas_threads():
    return [pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"]


@needs_blas_control
@pytest.mark.parametrize("limit", [1, 3])
def test_the_users_thread_limit_is_kept_and_given_back(limit):
    def work(_):
        time.sleep(0.002)
        return threading.get_ident()

    with threadpool_limits(limit):
        before = blas_threads()
        assert len(set(parallel.each(work, range(40), LIKE))) <= limit
        assert blas_threads() == before


def test_an_error_in_any_block_reaches_the_caller_and_leaves_blas_as_it_was():
    before = blas_threads()
    with pytest.raises(ZeroDivisionError):
        parallel.each(lambda i: 1 / (i - 30), range(60), LIKE)
    assert blas_threads() == before
    assert parallel.each(lambda i: i * i, range(50), LIKE) == [i * i for i in range(50)]


def network():
    first = [nn.Conv2d(3, 32, 5, padding=2), nn.Fourier(32), nn.MaxPool2d(3, 2)]
    second = [
        nn.Conv2d(32, 32, 5, padding=2),
        nn.KAF(32),
        nn.MaxPool2d(2),
        nn.Flatten(),
        nn.Linear(32 * 49, 10),
    ]
    return nn.Sequential(*first, *second)


def gradients(model, loss):
    return [g.numpy().tobytes() for g in mg.grad(loss, model.parameters())]


@pytest.mark.parametrize("threads", [1, 2, 5])
def test_a_step_repeats_bit_for_bit(threads):
    model, x = network(), mg.randn(48, 3, 32, 32)
    with threadpool_limits(threads):
        runs = [gradients(model, F.square(model(x)).mean()) for _ in range(3)]
    assert runs[0] == runs[1] == runs[2]


def test_two_live_graphs_share_no_scratch_memory():
    model, batches = network(), [mg.randn(48, 3, 32, 32) for _ in range(2)]
    alone = [gradients(model, F.square(model(x)).mean()) for x in batches]
    losses = [F.square(model(x)).mean() for x in batches]
    assert [gradients(model, loss) for loss in losses] == alone


def test_user_threads_can_train_side_by_side():
    model, x, results = network(), mg.randn(24, 3, 32, 32), []
    expected, before = mg.grad(model(x).sum(), model.parameters()), blas_threads()
    threads = [
        threading.Thread(target=lambda: results.append(mg.grad(model(x).sum(), model.parameters())))
        for _ in range(3)
    ]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert len(results) == 3 and blas_threads() == before
    for result in results:
        for ours, theirs in zip(result, expected, strict=True):
            np.testing.assert_allclose(ours.numpy(), theirs.numpy(), atol=1e-4 * abs(theirs.numpy()).max())


@needs_blas_control
def test_after_ctrl_c_in_a_kernels_clean_up_the_next_kernel_gives_blas_its_threads_back(monkeypatch):
    def interrupt(count):
        raise KeyboardInterrupt

    def work(_):
        monkeypatch.setattr(_blas()[0], "set_num_threads", interrupt)

    with threadpool_limits(3):
        before = blas_threads()
        with pytest.raises(KeyboardInterrupt):
            parallel.each(work, range(2), LIKE)
        monkeypatch.undo()
        assert mg.core.threads.thread_count() == 3
        parallel.each(abs, range(2), LIKE)
        assert blas_threads() == before


def test_a_thread_can_train_after_the_main_thread_has_ended():
    program = """
import threading, minigrad as mg
def train():
    threading.main_thread().join()
    layer = mg.nn.Fourier(8)
    layer(mg.randn(200_000, 8)).sum().backward()
    print(layer.weights.grad[0, 0].item())
threading.Thread(target=train).start()
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "200000.0"


def test_with_a_blas_that_cannot_be_steered_the_limits_still_hold(monkeypatch):
    monkeypatch.setattr(mg.core.threads, "_blas", list)
    monkeypatch.setenv("OMP_NUM_THREADS", "5")
    assert mg.core.threads.thread_count() == 5
    with mg.core.threads.limited_to(1):
        assert set(parallel.each(lambda _: threading.get_ident(), range(40), LIKE)) == {threading.get_ident()}


@needs_blas_control
def test_two_threads_are_always_the_same_two():
    """Spare ones would take turns, and malloc would keep freed memory for each."""
    code = """
import threading, numpy as np
from minigrad.kernels import parallel
from minigrad.core.threads import limited_to
with limited_to(2):
    for _ in range(2000):
        parallel.each(abs, [1, 2], np.zeros(1))
print(threading.active_count())
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "2"


class PerThreadBlas(threading.local):
    """As threadpoolctl describes MKL and the builds on OpenMP."""

    num_threads, threading_layer = 3, "openmp"

    def set_num_threads(self, count):
        self.num_threads = count


@pytest.fixture
def two_threads():
    """Each runs what it is given, and stays alive in between."""
    with ThreadPoolExecutor(1) as first, ThreadPoolExecutor(1) as second:
        yield [lambda *call, pool=pool: pool.submit(*call).result() for pool in (first, second)]


@pytest.mark.parametrize("blas", [pytest.param("real", marks=needs_blas_control), "per thread", "unsteered"])
@pytest.mark.parametrize("first_to_leave", [0, 1])
@pytest.mark.parametrize("limits", [(None, None), (None, 2), (2, None), (2, 1)])
def test_blas_has_its_threads_back_after_two_threads_overlap(
    limits, first_to_leave, blas, two_threads, monkeypatch
):
    libraries = {"real": _blas(), "per thread": [PerThreadBlas()], "unsteered": []}[blas]
    monkeypatch.setattr(mg.core.threads, "_blas", lambda: libraries)
    monkeypatch.setenv("OMP_NUM_THREADS", "3")
    blocks, last = [ExitStack(), ExitStack()], 1 - first_to_leave

    def counts():
        return {library.num_threads for library in libraries}

    with threadpool_limits(3):
        for run, block, limit in zip(two_threads, blocks, limits, strict=True):
            run(block.enter_context, limited_to(limit) if limit else blas_on_one_thread())
        two_threads[first_to_leave](blocks[first_to_leave].close)
        meanwhile = two_threads[last](counts), two_threads[last](thread_count)
        two_threads[last](blocks[last].close)
        assert meanwhile[0] <= {limits[last] or 1} and meanwhile[1] == (limits[last] or 3)
        assert all(run(counts) <= {3} and run(thread_count) == 3 for run in two_threads)


@needs_blas_control
def test_after_a_kernel_any_thread_can_set_a_limit(two_threads):
    def under_a_limit():
        with threadpool_limits(5):
            return set(blas_threads())

    two_threads[0](parallel.each, abs, range(2), LIKE)
    assert two_threads[1](under_a_limit) == {5}


@needs_blas_control
def test_a_limit_that_ends_during_another_threads_kernel_stays_ended(two_threads):
    with threadpool_limits(5), ExitStack() as kernel:
        with threadpool_limits(2):
            two_threads[0](kernel.enter_context, blas_on_one_thread())
        two_threads[0](kernel.close)
        assert set(blas_threads()) == {5}


def test_helpers_hold_a_blas_that_counts_per_thread(monkeypatch):
    blas, all_three = PerThreadBlas(), threading.Barrier(3, timeout=30)
    monkeypatch.setattr(mg.core.threads, "_blas", lambda: [blas])
    assert parallel.each(lambda _: (all_three.wait(), blas.num_threads)[1], range(3), LIKE) == [1, 1, 1]
    assert blas.num_threads == 3


def test_each_block_runs_once_where_an_iterator_is_not_safe_to_share(monkeypatch):
    class Unsafe:
        """As in free-threaded Python, where another thread may come between reading and counting."""

        def __init__(self, items):
            self.items, self.position = items, 0

        def __iter__(self):
            return self

        def __next__(self):
            if (position := self.position) >= len(self.items):
                raise StopIteration
            time.sleep(0.0002)
            self.position = position + 1
            return self.items[position]

    done = []
    monkeypatch.setattr(parallel, "iter", Unsafe, raising=False)
    with limited_to(4):
        parallel.each(lambda item: (time.sleep(0.0002), done.append(item)), range(100), LIKE)
    assert sorted(done) == [*range(100)]

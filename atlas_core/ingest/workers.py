"""Runs calls on this machine's cores or on a Dask cluster, and returns their results in order."""

import gc
import os
import pickle
import signal
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any, TypeVar

from atlas_core.errors import AtlasError, UsageError
from atlas_core.ingest.source_hash import source_hash

T = TypeVar("T")
R = TypeVar("R")
Submit = Callable[[Callable[[], Any]], Any]  # returns a future
_CONNECT_S = 15


def raise_gc_threshold() -> None:
    """Parsing makes millions of objects and no cycles. By default, looking for cycles takes a third of the time."""
    gc.set_threshold(200_000, 50, 100)


def _start_worker(parent: int) -> None:
    def exit_with_parent() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent answers Ctrl-C
    raise_gc_threshold()
    if sys.platform != "win32":
        os.nice(10)  # pages, and the writer that they wait for, come first
        threading.Thread(target=exit_with_parent, daemon=True).start()


@contextmanager
def _ctrl_c_ignored() -> Iterator[None]:
    """Interrupting the pool's shutdown would leave workers that Python then waits for, for ever."""
    with ExitStack() as stack:
        if threading.current_thread() is threading.main_thread() and (handler := signal.getsignal(signal.SIGINT)):
            stack.callback(signal.signal, signal.SIGINT, handler)
            signal.signal(signal.SIGINT, signal.SIG_IGN)
        yield


def _watch_for_cut_reply(pool: Any, stopped: threading.Event) -> None:
    """If a worker is killed halfway through a reply, the pool waits for the rest until the pipe has no writer left."""
    workers, replies, dead = pool._processes, pool._result_queue, False
    while not stopped.wait(0.5):
        was_dead, dead = dead, any(worker.exitcode for worker in list(workers.values()))
        if was_dead and dead:  # in any other case the pool has noticed by now
            for worker in list(workers.values()):
                worker.terminate()
            replies._writer.close()
            return


@contextmanager
def _processes(count: int) -> Iterator[Submit]:
    # Not the standard pool, which runs a user's script again in each worker unless it guards against that.
    import loky

    def submit(call: Callable[[], Any]) -> Any:
        with ExitStack() as stack:
            if sys.platform != "win32":  # a worker inherits this, so Ctrl-C cannot reach one that is still starting
                mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
                stack.callback(signal.pthread_sigmask, signal.SIG_SETMASK, mask)
            return pool.submit(call)

    pool = loky.ProcessPoolExecutor(count, timeout=60, initializer=_start_worker, initargs=(os.getpid(),))
    finished, stopped = False, threading.Event()
    threading.Thread(target=_watch_for_cut_reply, args=(pool, stopped), daemon=True).start()
    try:
        yield submit
        finished = True
    except loky.BrokenProcessPool:
        raise AtlasError(
            "A worker process was killed, perhaps because memory ran out. What was finished is stored: "
            "run the command again, with fewer --workers."
        ) from None
    finally:
        with _ctrl_c_ignored():
            pool.shutdown(kill_workers=not finished)
            stopped.set()


def _on_cluster(call: bytes, expected: str) -> Any:
    if source_hash() != expected:
        raise AtlasError("A Dask worker has another version of Agent Atlas. Install this one on every worker.")
    return pickle.loads(call)()


@contextmanager
def _cluster(address: str) -> Iterator[tuple[Submit, int]]:
    try:
        from distributed import Client, KilledWorker
    except ImportError:
        raise UsageError('--scheduler needs Dask. Install it with: pip install ".[cluster]"') from None
    try:
        client = Client(address, timeout=_CONNECT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise UsageError(f"No Dask scheduler answers at {address} ({error}). Check the address.") from None
    with client:
        try:
            client.wait_for_workers(1, timeout=_CONNECT_S)
        except TimeoutError:
            raise UsageError(f"The Dask scheduler at {address} has no workers. Start some.") from None
        try:
            # Pickled here, or Dask would search every argument for futures.
            yield (
                lambda call: client.submit(_on_cluster, pickle.dumps(call), source_hash(), pure=False),
                sum(client.nthreads().values()),
            )
        except (KilledWorker, ModuleNotFoundError) as error:
            raise AtlasError(
                f"The Dask workers could not do their work ({error}). Check their memory, and that each has "
                "Agent Atlas installed. What was finished is stored: run the command again."
            ) from None


def _in_order(calls: Iterable[tuple[T, Callable[[], R]]], submit: Submit, width: int) -> Iterator[tuple[T, R]]:
    """Only a few calls are under way at a time, so memory does not grow with the input."""
    waiting: deque[tuple[T, Any]] = deque()
    for tag, call in calls:
        waiting.append((tag, submit(call)))
        if len(waiting) > 2 * width + 2:
            tag, future = waiting.popleft()
            yield tag, future.result()
    while waiting:
        tag, future = waiting.popleft()
        yield tag, future.result()


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@dataclass(frozen=True)
class Workers:
    count: int | None = None  # None: one for each core
    scheduler: str | None = None  # a Dask cluster's address

    def __post_init__(self) -> None:
        if self.count is not None and self.count < 1:
            raise UsageError(f"--workers cannot be {self.count}. Give 1 or more.")

    def results(self, calls: Iterable[tuple[T, Callable[[], R]]]) -> Iterator[tuple[T, R]]:
        """Takes (tag, call) pairs and yields (tag, result) in the same order. Only the calls have to pickle."""
        calls = iter(calls)
        first = list(islice(calls, self.count or _cores()))
        if self.scheduler and first:
            with _cluster(self.scheduler) as (submit, width):
                yield from _in_order(chain(first, calls), submit, width)
        elif len(first) > 1:
            with _processes(len(first)) as submit:
                yield from _in_order(chain(first, calls), submit, len(first))
        else:
            yield from ((tag, call()) for tag, call in chain(first, calls))

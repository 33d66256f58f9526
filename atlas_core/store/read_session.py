"""One connection for a series of reads, so that they see one revision and share their temporary tables."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from pathlib import Path
from typing import Any

from duckdb import DuckDBPyConnection as Connection

from atlas_core.store.locking import writer_is_waiting

_POLL_SECONDS = 0.02
_MAX_IDLE_SECONDS = 5.0  # other programs do not use the lock files, so they cannot ask for the database
_MAX_HOLD_SECONDS = 20.0  # new readers queue behind a waiting writer, so one slow page must not hold it for ever


class ReadSession:
    """Keeps a connection, its file lock and its query cache from one read to the next.

    Other writers wait for its end, unless it has long been idle or open: a background thread then releases all three
    between reads. So whatever the session's own thread waits for outside `read`, it cannot block a writer for good.
    """

    def __init__(self, path: Path, connect: Callable[[], AbstractContextManager[Connection]]) -> None:
        self._path, self._connect = path, connect
        self._mutex = threading.RLock()  # held for the whole of a read
        self._resources = ExitStack()
        self._connection: Connection | None = None
        self._reading = False
        self._opened = self._last_read = time.monotonic()
        self._connections = 0
        self._gave_way = False
        self._giving_way_to: set[int] = set()  # threads
        self._closed = threading.Event()
        self.query_cache: dict[Any, Any] = {}
        self._watcher = threading.Thread(target=self._watch, name="atlas-read-session", daemon=True)
        self._watcher.start()

    @property
    def was_interrupted(self) -> bool:
        """True if another writer may have come between two of its reads, although it never gave way."""
        return self._connections > 1 and not self._gave_way

    def _must_release(self) -> bool:
        overdue = time.monotonic() - self._opened > _MAX_HOLD_SECONDS
        return bool(self._giving_way_to) or (overdue and writer_is_waiting(self._path))

    def _watch(self) -> None:
        while not self._closed.wait(_POLL_SECONDS):
            with self._mutex:
                if time.monotonic() - self._last_read > _MAX_IDLE_SECONDS or self._must_release():
                    self._release()

    @contextmanager
    def giving_way(self) -> Iterator[None]:
        """Holds nothing between reads meanwhile. For a write by the session's owner, who expects a new revision."""
        self._gave_way = True
        self._giving_way_to.add(threading.get_ident())
        if self._mutex.acquire(blocking=False):  # else its thread is reading, and the watcher releases it afterwards
            try:
                self._release()
            finally:
                self._mutex.release()
        try:
            yield
        finally:
            self._giving_way_to.discard(threading.get_ident())

    def _release(self) -> None:
        """Closes the connection, unless a read is using it. The next read opens another."""
        with self._mutex:
            if not self._reading:
                self._connection, self.query_cache = None, {}
                self._resources.close()

    def close(self) -> None:
        self._closed.set()
        self._watcher.join()
        self._release()

    @contextmanager
    def read(self) -> Iterator[Connection]:
        with self._mutex:
            if self._reading and self._connection is not None:  # a read inside a read
                yield self._connection
                return
            if self._must_release():
                self._release()
            if self._connection is None:
                self._connection = self._resources.enter_context(self._connect())
                self._opened, self._connections = time.monotonic(), self._connections + 1
            self._reading = True
            try:
                yield self._connection
            except BaseException:
                self._connection, self.query_cache = None, {}
                with self._resources:  # closes the connection, and turns a file error into a StoreError
                    raise
            finally:
                self._reading, self._last_read = False, time.monotonic()

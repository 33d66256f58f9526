"""One connection for a series of reads, since opening one costs more than most queries."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from pathlib import Path
from typing import Any

from duckdb import DuckDBPyConnection as Connection

from atlas_core.store.locking import writer_is_waiting

_POLL_SECONDS = 0.02
_MAX_IDLE_SECONDS = 2.0  # other programs do not use the lock files, so they cannot ask for the database


class ReadSession:
    """Keeps a connection, its file lock and its query cache from one read to the next.

    Between reads, a background thread releases all three as soon as a writer waits. So whatever the session's own
    thread does or waits for outside `read`, such as another thread's cache entry, it cannot block a writer.
    """

    def __init__(self, path: Path, connect: Callable[[], AbstractContextManager[Connection]]) -> None:
        self._path, self._connect = path, connect
        self._mutex = threading.RLock()  # held for the whole of a read
        self._resources = ExitStack()
        self._connection: Connection | None = None
        self._reading = False
        self._last_read = time.monotonic()
        self._closed = threading.Event()
        self.query_cache: dict[Any, Any] = {}
        self._watcher = threading.Thread(target=self._watch, name="atlas-read-session", daemon=True)
        self._watcher.start()

    def _watch(self) -> None:
        while not self._closed.wait(_POLL_SECONDS):
            with self._mutex:
                idle = time.monotonic() - self._last_read > _MAX_IDLE_SECONDS
                if self._connection is not None and (idle or writer_is_waiting(self._path)):
                    self.release()

    def release(self) -> None:
        """Closes the connection, unless a read is using it. The next read opens another."""
        with self._mutex:
            if not self._reading:
                self._connection, self.query_cache = None, {}
                self._resources.close()

    def close(self) -> None:
        self._closed.set()
        self._watcher.join()
        self.release()

    @contextmanager
    def read(self) -> Iterator[Connection]:
        with self._mutex:
            if self._reading and self._connection is not None:  # a read inside a read
                yield self._connection
                return
            if writer_is_waiting(self._path):
                self.release()
            if self._connection is None:
                self._connection = self._resources.enter_context(self._connect())
            self._reading = True
            try:
                yield self._connection
            except BaseException:
                self._connection, self.query_cache = None, {}
                with self._resources:  # closes the connection, and turns a file error into a StoreError
                    raise
            finally:
                self._reading, self._last_read = False, time.monotonic()

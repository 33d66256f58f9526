"""A database whose reads share a connection for a moment, since opening one costs more than most queries."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

import duckdb
from duckdb import DuckDBPyConnection as Connection

from atlas_core.store.database import Database
from atlas_core.store.migrations import current_format

LONGEST_SECONDS = 3.0  # after which the next read lets waiting writers go first


class LingeringDatabase(Database):
    """Inside `lingering`, the thread may reach the file through this object alone, or it would wait for itself."""

    def __init__(self, database: Database) -> None:
        super().__init__(database.path, database.read_only)
        self.memory: dict[Any, Any] = {}  # for what holds as long as the connection does
        self._held = ExitStack()
        self._connection: Connection | None = None
        self._thread: int | None = None
        self._since = 0.0

    @contextmanager
    def lingering(self) -> Iterator[None]:
        self._thread = threading.get_ident()
        try:
            yield
        finally:
            self._let_go()
            self._thread = None

    def holds(self, connection: Connection) -> bool:
        return connection is self._connection

    def _let_go(self) -> None:
        if self._thread == threading.get_ident():
            self._connection, self.memory = None, {}
            self._held.close()

    def check_writable(self) -> None:
        """Every write, download, upload and call to a judge comes by here first."""
        self._let_go()
        super().check_writable()

    def prepare(self, fill: Callable[[Connection], None], refresh: Callable[[Connection], None]) -> None:
        if self.exists():
            with self.read() as connection, suppress(duckdb.ProgrammingError):
                if connection.execute("SELECT format_version FROM atlas_meta").fetchall() == [(current_format(),)]:
                    return
        self._let_go()
        super().prepare(fill, refresh)

    @contextmanager
    def read(self) -> Iterator[Connection]:
        if self._thread != threading.get_ident():
            with super().read() as connection:
                yield connection
            return
        if self._connection is None or time.monotonic() - self._since > LONGEST_SECONDS:
            self._let_go()
            self._connection, self._since = self._held.enter_context(super().read()), time.monotonic()
        try:
            yield self._connection
        except BaseException:
            self._connection, self.memory = None, {}
            with self._held:  # which closes it, and words the error
                raise

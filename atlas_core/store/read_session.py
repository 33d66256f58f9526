"""A database whose reads share a connection until a writer comes, since opening one costs more than most queries."""

import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import duckdb
from duckdb import DuckDBPyConnection as Connection

from atlas_core.store.database import Database
from atlas_core.store.schema import current_format


def _awaited(database: Path) -> bool:
    """Whether someone stands in the gate, as a waiting writer does."""
    if sys.platform == "win32":  # where readers wait for each other too
        return True
    import fcntl

    try:
        with open(f"{database}.gate", "rb") as gate:
            fcntl.flock(gate, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, BlockingIOError)  # a read-only folder has no gate
    return False


class ReadSession(Database):
    """Inside `lingering`, the thread may reach the file through this object alone, or it would wait for itself."""

    def __init__(self, path: str | os.PathLike[str], read_only: bool = False) -> None:
        super().__init__(path, read_only)
        self._memory: dict[Any, Any] = {}
        self._held = ExitStack()
        self._connection: Connection | None = None
        self._thread: int | None = None

    @contextmanager
    def lingering(self) -> Iterator[None]:
        self._thread = threading.get_ident()
        try:
            yield
        finally:
            self._let_go()
            self._thread = None

    def query_cache(self, connection: Connection) -> dict[Any, Any]:
        """A place for what holds as long as this connection does."""
        return self._memory if connection is self._connection else {}

    def _let_go(self) -> None:
        if self._thread == threading.get_ident():
            self._connection, self._memory = None, {}
            self._held.close()

    def check_writable(self) -> None:
        """Every write, download, upload and call to a judge comes by here first. Those take long, so sharing ends."""
        if self._thread == threading.get_ident():
            self._let_go()
            self._thread = None
        super().check_writable()

    def prepare(self, fill: Callable[[Connection], None], refresh: Callable[[Connection], None]) -> None:
        if self._thread == threading.get_ident() and self.exists():
            with self.read() as connection, suppress(duckdb.ProgrammingError):
                if connection.execute("SELECT format_version FROM atlas_meta").fetchall() == [(current_format(),)]:
                    return
        self._let_go()
        super().prepare(fill, refresh)

    @contextmanager
    def read(self, users_sql: bool = False) -> Iterator[Connection]:
        if users_sql or self._thread != threading.get_ident():
            self._let_go()
            with super().read(users_sql) as connection:
                yield connection
            return
        if self._connection is None or _awaited(self.path):
            self._let_go()
            self._connection = self._held.enter_context(super().read())
        try:
            yield self._connection
        except BaseException:
            self._connection, self._memory = None, {}
            with self._held:  # which closes it, and words the error
                raise

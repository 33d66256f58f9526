"""Short connections to one database file, which is created or upgraded on first use."""

import os
import shutil
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any

import duckdb
from duckdb import DuckDBPyConnection as Connection

from atlas_core.errors import StoreError
from atlas_core.store.connections import connected, copy_database
from atlas_core.store.locking import file_lock
from atlas_core.store.read_session import ReadSession
from atlas_core.store.schema import create_schema, current_format, migrate

_DISK_ERRORS = (OSError, duckdb.IOException, duckdb.TransactionException, duckdb.FatalException)


def is_damage(error: Exception) -> bool:
    """True if the error means that the database file is corrupt."""
    phrases = ("corrupt", "checksum", "could not read enough bytes", "could not read all bytes")
    return isinstance(error, duckdb.SerializationException) or (
        isinstance(error, duckdb.Error)
        and not isinstance(error, duckdb.ProgrammingError | duckdb.DataError)
        and any(phrase in str(error).lower() for phrase in phrases)
    )


def _remove(*paths: str | Path) -> None:
    for path in paths:
        with suppress(FileNotFoundError):
            os.remove(path)


class Database:
    """With `read_only`, nothing is created, upgraded or written, and no query reaches another file."""

    def __init__(self, path: str | os.PathLike[str], read_only: bool = False) -> None:
        self.path = Path(path).expanduser().resolve()
        self.read_only = read_only
        self._shown = self.path.name if read_only else self.path  # visitors to a dashboard read the messages
        self._sessions: dict[int, ReadSession] = {}  # by thread

    def _cause(self, error: Exception) -> str:
        first_line = (getattr(error, "strerror", None) or str(error)).partition("\n")[0]
        return first_line.replace(str(self.path), str(self._shown))

    def exists(self) -> bool:
        return self.path.exists() and self.path.stat().st_size > 0

    def backups(self) -> tuple[str, ...]:
        """The names of the copies that upgrades have left beside the file."""
        copies = (Path(f"{self.path}.format-{found}.bak") for found in range(1, current_format()))
        return tuple(copy.name for copy in copies if copy.exists())

    def check_writable(self) -> None:
        """Raises if read-only. Call it early where reading files, downloading or paying comes before the write."""
        if self.read_only:
            raise StoreError("This database is open read-only, so nothing can be imported, fetched, judged or changed.")

    @contextmanager
    def _connected(self, path: Path, write: bool, reusable: bool = True) -> Iterator[Connection]:
        with ExitStack() as stack:
            try:
                connection = stack.enter_context(connected(path, write, self.read_only, reusable))
            except duckdb.Error as error:
                message = str(error).lower().replace(str(path).lower(), "")
                if "lock" in message.replace("block", "") or "file handle conflict" in message:
                    raise StoreError(
                        f"{self._shown} is held open by another program. Close it there and try again."
                    ) from None
                if (
                    is_damage(error)
                    or isinstance(error, duckdb.OutOfMemoryException)
                    or "no space" in message
                    or "permission denied" in message
                    or "read-only" in message
                ):
                    raise
                raise StoreError(
                    f"{self._shown} cannot be opened as a database ({self._cause(error)}). "
                    "It was left untouched; name another file with --db."
                ) from None
            yield connection

    @contextmanager
    def _transaction(self, path: Path) -> Iterator[Connection]:
        """Closing without the commit, as any error does, discards every change."""
        with self._connected(path, write=True) as connection:
            connection.begin()
            yield connection
            connection.execute("UPDATE atlas_meta SET revision = uuid()")
            connection.commit()

    @contextmanager
    def _locked(self, write: bool) -> Iterator[None]:
        if write:
            self.check_writable()
        try:
            with self._sessions_giving_way() if write else nullcontext(), file_lock(self.path, write):
                yield
        except (OSError, duckdb.Error) as error:
            if isinstance(error, duckdb.OutOfMemoryException):
                raise StoreError(
                    f"Memory ran out while using {self._shown}. What was stored before is safe. "
                    "Select fewer runs, or allow more memory (see `ulimit -v`)."
                ) from None
            if is_damage(error):
                raise StoreError(
                    f"{self._shown} is damaged ({self._cause(error)}). It was left untouched; restore it from a copy."
                ) from None
            if not isinstance(error, _DISK_ERRORS):
                raise
            raise StoreError(
                f"{self._shown} cannot be used ({self._cause(error)}). What was stored before is safe. "
                "Check its folder's permissions and free space, and try again."
            ) from None

    def _stored_format(self, connection: Connection) -> int:
        try:
            found: int = connection.execute("SELECT format_version FROM atlas_meta").fetchall()[0][0]
        except (duckdb.ProgrammingError, IndexError):
            raise StoreError(
                f"{self._shown} is not an Agent Atlas database. It was left untouched; name another file with --db."
            ) from None
        if found > current_format():
            raise StoreError(
                f"{self._shown} has format {found}, and this Agent Atlas knows formats up to {current_format()}. "
                "It was left untouched; upgrade Agent Atlas."
            )
        return found

    def prepare(self, fill: Callable[[Connection], None], refresh: Callable[[Connection], None]) -> None:
        """Creates or upgrades the file if needed. `fill` runs on a new database, `refresh` on an upgraded one."""
        if self.exists():
            with self.read() as connection:
                if self._stored_format(connection) == current_format():
                    return
        if self.read_only:
            problem = "has an older format" if self.exists() else "does not exist"
            raise StoreError(
                f"{self._shown} {problem}. Open it once without --read-only, or name another file with --db."
            )
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise StoreError(f"{self.path.parent}: {error.strerror}. Name another file with --db.") from None
        with self._locked(write=True):
            if not self.exists():
                self._create(fill)
                return
            with self._connected(self.path, write=False) as connection:
                found = self._stored_format(connection)  # again: another process may have upgraded it meanwhile
            if found < current_format():
                self._upgrade(found, refresh)

    @contextmanager
    def _temporary(self, ending: str) -> Iterator[Path]:
        path = Path(f"{self.path}.{ending}")
        _remove(path, f"{path}.wal")
        try:
            yield path
        finally:
            _remove(path, f"{path}.wal")

    @contextmanager
    def _draft(self, target: Path) -> Iterator[Path]:
        """A temporary file that is renamed to `target` when complete, so an interruption leaves no partial file."""
        with self._temporary("new") as draft:
            yield draft
            draft.replace(target)

    def _checkpoint(self, path: Path) -> None:
        """Merges the write-ahead log into the file. Closing does so too, but reports no error on a full disk."""
        with self._connected(path, write=True) as connection:
            connection.execute("CHECKPOINT")

    def _create(self, fill: Callable[[Connection], None]) -> None:
        _remove(f"{self.path}.wal")
        with self._draft(self.path) as draft:
            with self._transaction(draft) as connection:
                create_schema(connection)
                fill(connection)
            self._checkpoint(draft)

    def _upgrade(self, found: int, refresh: Callable[[Connection], None]) -> None:
        self._checkpoint(self.path)
        with self._draft(Path(f"{self.path}.format-{found}.bak")) as draft:
            shutil.copy2(self.path, draft)
        with self._transaction(self.path) as connection:
            migrate(connection, found)
            refresh(connection)

    @contextmanager
    def read_session(self) -> Iterator[ReadSession]:
        """Inside it, this thread's reads share a connection and a query cache, until this object writes."""
        thread = threading.get_ident()
        if thread in self._sessions:
            yield self._sessions[thread]
            return
        self._sessions[thread] = ReadSession(self.path, self._open_for_reading)
        try:
            yield self._sessions[thread]
        finally:
            self._sessions.pop(thread).close()

    def query_cache(self) -> dict[Any, Any]:
        """For use inside `read`: a place for results that are valid as long as its connection is open."""
        session = self._sessions.get(threading.get_ident())
        return session.query_cache if session else {}

    @contextmanager
    def _sessions_giving_way(self) -> Iterator[None]:
        """Those of every thread: a page may wait for an import that it started in another."""
        with ExitStack() as stack:
            for session in list(self._sessions.values()):
                stack.enter_context(session.giving_way())
            yield

    @contextmanager
    def _open_for_reading(self, reusable: bool = True) -> Iterator[Connection]:
        with self._locked(write=False), self._connected(self.path, write=False, reusable=reusable) as connection:
            yield connection

    def read(self, users_sql: bool = False) -> AbstractContextManager[Connection]:
        """Writers wait until it ends, so keep it short. A user's own SQL, which may change settings, is kept apart."""
        if users_sql:
            with self._sessions_giving_way():  # or a writer between the two connections would wait for this thread
                return self._open_for_reading(reusable=False)
        session = self._sessions.get(threading.get_ident())
        return session.read() if session else self._open_for_reading()

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """One transaction: all of it is stored, or none."""
        with self._locked(write=True), self._transaction(self.path) as connection:
            yield connection

    @contextmanager
    def rewrite(self) -> Iterator[Connection]:
        """Like `write`, but what it deletes does not stay in the file.

        DuckDB only marks rows as deleted. So the change is made in a copy, whose remaining rows fill a new file.
        """
        with self._locked(write=True), self._draft(self.path) as draft, self._temporary("copy") as copy:
            self._checkpoint(self.path)
            copy.touch(0o600)
            shutil.copyfile(self.path, copy)
            with self._transaction(copy) as connection:
                yield connection
            with self._connected(copy, write=True, reusable=False) as connection:
                copy_database(connection, draft, access_of=self.path)

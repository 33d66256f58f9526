"""Short connections to one database file, which is created or upgraded on first use."""

import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import duckdb
from duckdb import DuckDBPyConnection as Connection

from atlas_core.errors import StoreError
from atlas_core.store.engines import connected
from atlas_core.store.locking import turn
from atlas_core.store.schema import create_schema, current_format, migrate

_DISK_TROUBLE = (OSError, duckdb.IOException, duckdb.TransactionException, duckdb.FatalException)


def is_damage(error: Exception) -> bool:
    signs = ("corrupt", "checksum", "could not read enough bytes", "could not read all bytes")
    return isinstance(error, duckdb.SerializationException) or (
        isinstance(error, duckdb.Error)
        and not isinstance(error, duckdb.ProgrammingError | duckdb.DataError)
        and any(sign in str(error).lower() for sign in signs)
    )


def _first_line(error: Exception) -> str:
    return (getattr(error, "strerror", None) or str(error)).partition("\n")[0]


def _remove(*paths: str | Path) -> None:
    for path in paths:
        with suppress(FileNotFoundError):
            os.remove(path)


class Database:
    """With `read_only`, nothing is created, upgraded or written, and no query reaches another file."""

    def __init__(self, path: str | os.PathLike[str], read_only: bool = False) -> None:
        self.path = Path(path).expanduser().resolve()
        self.read_only = read_only

    def exists(self) -> bool:
        return self.path.exists() and self.path.stat().st_size > 0

    def check_writable(self) -> None:
        """Also for work that reads a file, downloads or pays before it writes."""
        if self.read_only:
            raise StoreError("This database is open read-only, so nothing can be imported, fetched, judged or changed.")

    @contextmanager
    def _connected(self, path: Path, write: bool, reusable: bool = True) -> Iterator[Connection]:
        with ExitStack() as stack:
            try:
                connection = stack.enter_context(connected(path, write, self.read_only, reusable))
            except duckdb.Error as error:
                said = str(error).lower().replace(str(path).lower(), "")
                if "lock" in said.replace("block", "") or "file handle conflict" in said:
                    raise StoreError(f"{path} is held open by another program. Close it there and try again.") from None
                if is_damage(error) or "no space" in said or "permission denied" in said or "read-only" in said:
                    raise
                raise StoreError(
                    f"{path} cannot be opened as a database ({_first_line(error)}). "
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
    def _turn(self, write: bool) -> Iterator[None]:
        if write:
            self.check_writable()
        try:
            with turn(self.path, write):
                yield
        except (OSError, duckdb.Error) as error:
            if is_damage(error):
                raise StoreError(
                    f"{self.path} is damaged ({_first_line(error)}). It was left untouched; restore it from a copy."
                ) from None
            if not isinstance(error, _DISK_TROUBLE):
                raise
            raise StoreError(
                f"{self.path} cannot be used ({_first_line(error)}). What was stored before is safe. "
                "Check its folder's permissions and free space, and try again."
            ) from None

    def _format(self) -> int:
        with self._connected(self.path, write=False) as connection:
            try:
                found: int = connection.execute("SELECT format_version FROM atlas_meta").fetchall()[0][0]
            except (duckdb.ProgrammingError, IndexError):
                raise StoreError(
                    f"{self.path} is not an Agent Atlas database. It was left untouched; name another file with --db."
                ) from None
        if found > current_format():
            raise StoreError(
                f"{self.path} has format {found}, and this Agent Atlas knows formats up to {current_format()}. "
                "It was left untouched; upgrade Agent Atlas."
            )
        return found

    def prepare(self, fill: Callable[[Connection], None], refresh: Callable[[Connection], None]) -> None:
        """Makes sure that the file exists in today's format. `fill` furnishes a new one, `refresh` an upgraded one."""
        if self.exists():
            with self._turn(write=False):
                if self._format() == current_format():
                    return
        if self.read_only:
            lack = "has an older format" if self.exists() else "does not exist"
            raise StoreError(f"{self.path} {lack}. Open it once without --read-only, or name another file with --db.")
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise StoreError(f"{self.path.parent}: {error.strerror}. Name another file with --db.") from None
        with self._turn(write=True):
            if not self.exists():
                self._create(fill)
            elif (found := self._format()) < current_format():
                self._upgrade(found, refresh)

    @contextmanager
    def _draft(self, target: Path) -> Iterator[Path]:
        """Built aside and moved into place, so that an interruption leaves no half of a database."""
        draft = Path(f"{self.path}.new")
        _remove(draft, f"{draft}.wal")
        try:
            yield draft
            draft.replace(target)
        finally:
            _remove(draft, f"{draft}.wal")

    def _checkpoint(self, path: Path) -> None:
        """Puts everything in the one file. Closing does so too, but keeps quiet if the disk is full."""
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
    def read(self, users_sql: bool = False) -> Iterator[Connection]:
        """A user's own SQL may change settings, which must not outlast it."""
        with self._turn(write=False), self._connected(self.path, write=False, reusable=not users_sql) as connection:
            yield connection

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """One transaction: all of it is stored, or none."""
        with self._turn(write=True), self._transaction(self.path) as connection:
            yield connection

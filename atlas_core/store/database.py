"""Short connections to one database file, which is created or upgraded on first use."""

import os
import shutil
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import duckdb
from duckdb import DuckDBPyConnection as Connection

from atlas_core.errors import StoreError
from atlas_core.store.locking import turn
from atlas_core.store.migrations import create_schema, current_format, migrate

# Users' other tools still pin DuckDB 1.x, which cannot read the newest storage.
_SETTINGS: dict[str, str | bool | int | float | list[str]] = {
    "storage_compatibility_version": "v1.4.0",
    "autoinstall_known_extensions": False,
}
_OPENING = threading.Lock()  # DuckDB's cache of open files races with itself between threads


@contextmanager
def _connected(path: Path, write: bool) -> Iterator[Connection]:
    try:
        with _OPENING:
            connection = duckdb.connect(path, read_only=not write, config=_SETTINGS)
    except duckdb.Error as error:
        if "lock" in str(error).lower().replace("block", "") or isinstance(error, duckdb.ConnectionException):
            raise StoreError(f"{path} is held open by another program. Close it there and try again.") from None
        raise StoreError(
            f"{path} cannot be opened as a database ({str(error).splitlines()[0]}). "
            "It was left untouched; name another file with --db."
        ) from None
    try:
        connection.execute("SET enable_progress_bar = false")
        yield connection
    finally:
        with _OPENING:
            connection.close()


@contextmanager
def _transaction(path: Path) -> Iterator[Connection]:
    """Closing without the commit, as any error does, discards every change."""
    with _connected(path, write=True) as connection:
        connection.begin()
        yield connection
        connection.execute("UPDATE atlas_meta SET revision = uuid()")
        connection.commit()


def _format_of(path: Path) -> int:
    with _connected(path, write=False) as connection:
        try:
            found: int = connection.execute("SELECT format_version FROM atlas_meta").fetchall()[0][0]
        except (duckdb.Error, IndexError):
            raise StoreError(
                f"{path} is not an Agent Atlas database. It was left untouched; name another file with --db."
            ) from None
    if found > current_format():
        raise StoreError(
            f"{path} has format {found}, and this Agent Atlas knows formats up to {current_format()}. "
            "It was left untouched; upgrade Agent Atlas."
        )
    return found


class Database:
    def __init__(self, path: str | os.PathLike[str], read_only: bool = False) -> None:
        self.path = Path(path).expanduser().resolve()
        self.read_only = read_only

    def exists(self) -> bool:
        return self.path.exists() and self.path.stat().st_size > 0

    @contextmanager
    def _turn(self, write: bool) -> Iterator[None]:
        try:
            with turn(self.path, write):
                yield
        except (PermissionError, duckdb.IOException, duckdb.TransactionException, duckdb.FatalException) as error:
            raise StoreError(
                f"{self.path} cannot be used ({str(error).splitlines()[0]}). "
                "Check its folder's permissions and free space."
            ) from None

    def prepare(self, fill: Callable[[Connection], None]) -> None:
        """Makes sure that the file exists in today's format. `fill` furnishes a new one."""
        if self.exists():
            with self._turn(write=False):
                if _format_of(self.path) == current_format():
                    return
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise StoreError(f"{self.path.parent}: {error.strerror}. Name another file with --db.") from None
        with self._turn(write=True):
            if not self.exists():
                self._create(fill)
            elif (found := _format_of(self.path)) < current_format():
                self._upgrade(found)

    def _create(self, fill: Callable[[Connection], None]) -> None:
        # Built aside and moved into place, so that an interrupted start leaves no half of a database.
        draft = Path(f"{self.path}.new")
        for leftover in (draft, f"{draft}.wal", f"{self.path}.wal"):
            with suppress(FileNotFoundError):
                os.remove(leftover)
        with _transaction(draft) as connection:
            create_schema(connection)
            fill(connection)
        draft.replace(self.path)

    def _upgrade(self, found: int) -> None:
        with _connected(self.path, write=True) as connection:
            connection.execute("CHECKPOINT")  # so that the one file holds everything
        shutil.copy2(self.path, f"{self.path}.format-{found}.bak")
        with _transaction(self.path) as connection:
            migrate(connection, found)

    @contextmanager
    def read(self) -> Iterator[Connection]:
        with self._turn(write=False), _connected(self.path, write=False) as connection:
            yield connection

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """One transaction: all of it is stored, or none."""
        with self._turn(write=True), _transaction(self.path) as connection:
            yield connection

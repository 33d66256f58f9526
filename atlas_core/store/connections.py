"""Keeps DuckDB running between connections, with a file attached only while some connection uses it.

Starting DuckDB costs four times as much as attaching a file, and a page makes a dozen short connections.
"""

import os
import tempfile
import threading
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import duckdb
from duckdb import DuckDBPyConnection as Connection

_MOST_IDLE = 2
_TAKEN_NAMES = ("memory", "main", "system", "temp")


def _quoted(text: str, mark: str) -> str:
    return mark + text.replace(mark, 2 * mark) + mark


class _Engine:
    def __init__(self, path: Path) -> None:
        self.path, self.users, self.sealed, self.reusable = path, 0, False, True
        name = path.name.lstrip(".").partition(".")[0]  # as DuckDB itself would call it
        self.name = _quoted(f"{name}_db" if name.lower() in ("", *_TAKEN_NAMES) else name, '"')
        spill = os.path.join(tempfile.gettempdir(), f"atlas-{uuid.uuid4().hex}")
        self.instance = duckdb.connect(config={"autoinstall_known_extensions": False, "temp_directory": spill})

    def seal(self) -> None:
        """For good: no query reaches another file."""
        files = [f"{self.path}{ending}" for ending in ("", ".wal", ".wal.checkpoint", ".wal.recovery")]
        self.instance.execute("SET allowed_paths = ?", [files])
        self.instance.execute("SET enable_external_access = false")
        self.sealed = True

    def enter(self, write: bool, sealed: bool) -> Connection:
        if sealed and not self.sealed:
            self.seal()
        if not self.users:
            # Users' other tools still pin DuckDB 1.x, which cannot read the newest storage.
            mode = "STORAGE_VERSION 'v1.4.0'" if write else "READ_ONLY"
            file = _quoted(str(self.path), "'")
            self.instance.execute(f"ATTACH {file} AS {self.name} (TYPE duckdb, {mode})")
        connection = self.instance.cursor()
        connection.execute(f"USE {self.name}; SET enable_progress_bar = false")
        self.users += 1
        return connection

    def leave(self, connection: Connection) -> None:
        connection.close()
        self.users -= 1
        if not self.users and self.reusable:
            self.reusable = False
            with suppress(duckdb.Error):  # a full disk: what was committed is in the log beside the file
                self.instance.execute(f"DETACH {self.name}")
                self.reusable = True


_engines: dict[Path, _Engine] = {}  # the last used at the end
_guard = threading.Lock()
_inherited: list[object] = []


def _forget_after_fork() -> None:
    """A parent's engines come without their threads, so they can be neither used nor closed."""
    global _guard
    _inherited.extend(_engines.values())
    _engines.clear()
    _guard = threading.Lock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_after_fork)


def _close_unwanted() -> None:
    idle = [engine for engine in _engines.values() if not engine.users]
    for engine in idle:
        if not engine.reusable or engine not in idle[-_MOST_IDLE:]:
            _engines.pop(engine.path).instance.close()


def _enter(path: Path, write: bool, sealed: bool) -> tuple[_Engine, Connection]:
    with _guard:
        engine = _engines.pop(path, None)
        if engine and engine.sealed and not (sealed or engine.users):
            engine.instance.close()
            engine = None
        engine = _engines[path] = engine or _Engine(path)
        try:
            return engine, engine.enter(write, sealed)
        except BaseException:
            engine.reusable = False
            _close_unwanted()
            raise


@contextmanager
def connected(path: Path, write: bool, sealed: bool, reusable: bool = True) -> Iterator[Connection]:
    """The caller holds the file's lock, so a writer is alone. An engine that met an error is not used again."""
    engine, connection = _enter(path, write, sealed)
    clean = False
    try:
        yield connection
        clean = reusable
    finally:
        with _guard:
            engine.reusable &= clean
            engine.leave(connection)
            _close_unwanted()

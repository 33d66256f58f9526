"""Keeps DuckDB running between connections, with a file attached only while some connection uses it.

Starting DuckDB costs four times as much as attaching a file, and a page makes a dozen short connections.
"""

import os
import shutil
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import duckdb
from duckdb import DuckDBPyConnection as Connection

from atlas_core.files.address_space import address_space_limit
from atlas_core.files.temporary import temporary_path

_MAX_IDLE_ENGINES = 2
# Users' other tools still pin DuckDB 1.x, which cannot read the newest version. Each commit rewrites a table's last row
# group in memory, and at the default size that is 100 MB of messages.
_STORAGE = "STORAGE_VERSION 'v1.4.0', ROW_GROUP_SIZE 16384"
_RESERVED_NAMES = ("memory", "main", "system", "temp")


def _quoted(text: str, quote: str) -> str:
    return quote + text.replace(quote, 2 * quote) + quote


def _within_limit() -> dict[str, str]:
    """Under `ulimit -v`, a thread for each of a large machine's cores would reserve all the memory before any query."""
    if not (limit := address_space_limit()):
        return {}
    limit = min(limit, os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"))
    return {"threads": str(max(1, min(os.cpu_count() or 1, limit // 2**30))), "memory_limit": f"{limit // 2}B"}


class _Engine:
    """A DuckDB instance for one database file."""

    def __init__(self, path: Path) -> None:
        self.path, self.open_connections, self.sandboxed, self.reusable = path, 0, False, True
        name = path.name.lstrip(".").partition(".")[0]  # as DuckDB itself would call it
        self.name = _quoted(f"{name}_db" if name.lower() in ("", *_RESERVED_NAMES) else name, '"')
        self.instance = duckdb.connect(
            config={"autoinstall_known_extensions": False, "temp_directory": temporary_path(), **_within_limit()}
        )

    def sandbox(self) -> None:
        """Blocks queries from reaching any other file. DuckDB cannot undo this."""
        files = [f"{self.path}{ending}" for ending in ("", ".wal", ".wal.checkpoint", ".wal.recovery")]
        self.instance.execute("SET allowed_paths = ?", [files])
        self.instance.execute("SET enable_external_access = false")
        self.sandboxed = True

    def connect(self, write: bool, sandboxed: bool) -> Connection:
        if sandboxed and not self.sandboxed:
            self.sandbox()
        if not self.open_connections:
            mode = _STORAGE if write else "READ_ONLY"
            file = _quoted(str(self.path), "'")
            self.instance.execute(f"ATTACH {file} AS {self.name} (TYPE duckdb, {mode})")
        connection = self.instance.cursor()
        connection.execute(f"USE {self.name}; SET enable_progress_bar = false")
        self.open_connections += 1
        return connection

    def disconnect(self, connection: Connection) -> None:
        connection.close()
        self.open_connections -= 1
        if not self.open_connections and self.reusable:
            self.reusable = False
            with suppress(duckdb.Error):  # a full disk: what was committed is in the log beside the file
                self.instance.execute(f"DETACH {self.name}")
                self.reusable = True


_engines: dict[Path, _Engine] = {}  # the most recently used last
_mutex = threading.Lock()
_inherited: list[object] = []


def _forget_after_fork() -> None:
    """A forked child inherits engines without their threads, so it can neither use nor close them."""
    global _mutex
    _inherited.extend(_engines.values())
    _engines.clear()
    _mutex = threading.Lock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_after_fork)


def _close_surplus_engines() -> None:
    idle = [engine for engine in _engines.values() if not engine.open_connections]
    for engine in idle:
        if not engine.reusable or engine not in idle[-_MAX_IDLE_ENGINES:]:
            _engines.pop(engine.path).instance.close()


def _connect(path: Path, write: bool, sandboxed: bool) -> tuple[_Engine, Connection]:
    with _mutex:
        engine = _engines.pop(path, None)
        if engine and engine.sandboxed and not (sandboxed or engine.open_connections):
            engine.instance.close()
            engine = None
        engine = _engines[path] = engine or _Engine(path)
        try:
            return engine, engine.connect(write, sandboxed)
        except BaseException:
            engine.reusable = False
            _close_surplus_engines()
            raise


@contextmanager
def connected(path: Path, write: bool, sandboxed: bool, reusable: bool = True) -> Iterator[Connection]:
    """The caller holds the file's lock, so a writer has the only connection. After an error the engine is closed."""
    engine, connection = _connect(path, write, sandboxed)
    clean = False
    try:
        yield connection
        clean = reusable
    finally:
        with _mutex:
            engine.reusable &= clean
            engine.disconnect(connection)
            _close_surplus_engines()


def copy_database(connection: Connection, target: Path, access_of: Path) -> None:
    """Writes the connection's database to a new file, which has the owner and mode of `access_of` from the start."""
    ((name,),) = connection.execute("SELECT current_database()").fetchall()
    source, copy, file = _quoted(name, '"'), _quoted(f"{name} copy", '"'), _quoted(str(target), "'")
    connection.execute(f"ATTACH {file} AS {copy} (TYPE duckdb, {_STORAGE})")
    status = access_of.stat()
    for owner in (-1, status.st_uid) if hasattr(os, "chown") else ():
        with suppress(PermissionError):  # only root may give a file away
            os.chown(target, owner, status.st_gid)
    shutil.copymode(access_of, target)
    connection.execute(f"COPY FROM DATABASE {source} TO {copy}; CHECKPOINT {copy}; DETACH {copy}")

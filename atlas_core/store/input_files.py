"""Remembers which files were imported, so that no output replaces one unasked.

A file is known by its real path, and also by its inode and time, which stay when it is moved or spelt in another case.
Only hashes are stored, so the table shows nobody a path.
"""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import msgspec
from duckdb import DuckDBPyConnection as Connection

from atlas_core.records import digest

_UP_TO_ARCHIVE = re.compile(r".*?\.(zip|tar|tgz|gz|eval)(?=/)", re.IGNORECASE)
_AMONG = """digest IN (SELECT unnest(from_json(?, '["VARCHAR"]')))"""


def _path_digest(path: str | Path) -> str:
    return digest(os.fsencode(os.path.normcase(path)).hex(), 16)


def _file_digest(path: Path) -> str | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return digest([status.st_ino, status.st_size, status.st_mtime_ns], 16)


def _put(connection: Connection, digests: Iterable[str], replaced: bool) -> None:
    if listed := sorted(set(digests)):
        values = msgspec.json.encode(listed).decode()
        connection.execute(f"DELETE FROM input_files WHERE {_AMONG}", [values])
        connection.execute(
            """INSERT INTO input_files SELECT unnest(from_json(?, '["VARCHAR"]')), ?""", [values, replaced]
        )


def record(connection: Connection, paths: Iterable[str | os.PathLike[str]]) -> None:
    """Notes that these files were imported. Folders, pipes and missing files are passed over."""
    files = [Path(os.path.realpath(path)) for path in set(map(os.path.expanduser, paths)) if os.path.isfile(path)]
    _put(connection, filter(None, [*map(_path_digest, files), *map(_file_digest, files)]), replaced=False)


def record_earlier(connection: Connection) -> None:
    """After an upgrade: notes the files that the runs name. Of a relative name, the working folder is not known."""
    names = connection.execute(
        """SELECT source FROM stored_runs UNION SELECT outcome_from FROM stored_runs WHERE outcome_from IS NOT NULL
           UNION SELECT path FROM imported_files WHERE len(run_keys) > 0"""
    ).fetchall()
    files = {name for (name,) in names} | {found[0] for (name,) in names if (found := _UP_TO_ARCHIVE.match(name))}
    record(connection, filter(os.path.isabs, files))
    relative = [Path(os.path.normpath(name)) for name in files if not os.path.isabs(name)]
    _put(connection, (_path_digest(Path(*(p for p in path.parts if p != ".."))) for path in relative), replaced=False)


def record_replaced(connection: Connection, paths: Iterable[Path]) -> None:
    """Notes that what is at these real paths is now an output."""
    _put(connection, map(_path_digest, paths), replaced=True)


def imported(connection: Connection, paths: Sequence[Path]) -> set[Path]:
    """Those of these real paths that an import read."""
    digests = {
        path: [_file_digest(path), *(_path_digest(Path(*path.parts[n:])) for n in range(len(path.parts)))]
        for path in paths
    }
    asked = msgspec.json.encode([each for of_path in digests.values() for each in of_path]).decode()
    replaced: Mapping[str | None, bool] = dict(
        connection.execute(f"SELECT digest, replaced FROM input_files WHERE {_AMONG}", [asked]).fetchall()
    )
    # The surest match decides: the very file, then its whole path, then the end of its path.
    return {path for path in paths if next((not replaced[each] for each in digests[path] if each in replaced), False)}

"""The database's format version, and the way from each older format to the next.

schema.sql and coverage.sql are format 1. The folder `format_N` holds the SQL that turns the format before into
format N, for old files and new ones alike. Released SQL is never edited: add a folder, and a step here.
"""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from duckdb import DuckDBPyConnection as Connection

_HERE = Path(__file__).parent


def _run_folder(name: str, connection: Connection) -> None:
    for part in sorted((_HERE / name).glob("*.sql")):
        connection.execute(part.read_text(encoding="utf-8"))


# MIGRATIONS[0] turns format 1 into format 2, and so on.
MIGRATIONS: list[Callable[[Connection], None]] = [partial(_run_folder, "format_2")]


def current_format() -> int:
    return len(MIGRATIONS) + 1


def migrate(connection: Connection, found: int) -> None:
    """Runs inside one transaction, so a failure leaves the old format whole."""
    for step in MIGRATIONS[found - 1 :]:
        step(connection)
    connection.execute("UPDATE atlas_meta SET format_version = ?", [current_format()])


def create_schema(connection: Connection) -> None:
    for name in ("schema.sql", "coverage.sql"):
        connection.execute((_HERE / name).read_text(encoding="utf-8"))
    connection.execute("INSERT INTO atlas_meta VALUES (1, uuid())")
    migrate(connection, 1)

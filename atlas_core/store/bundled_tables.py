"""The rows that importing the bundled runs leaves in each table, kept as text so that a first start only copies them.

`atlas measure --tables` writes them, and tests/ingest/test_bundled.py fails when they differ from a fresh import.
"""

from pathlib import Path

from duckdb import DuckDBPyConnection as Connection

from atlas_core.paths import DATA_DIR
from atlas_core.store.rows import select

FOLDER = DATA_DIR / "measurements" / "tables"
_ENDING = ".jsonl.gz"


def load_tables(connection: Connection) -> None:
    for file in sorted(FOLDER.iterdir()):
        if file.name.endswith(_ENDING) and (table := file.name.removesuffix(_ENDING)).isidentifier():
            connection.execute(f"COPY {table} FROM ? (FORMAT json, COMPRESSION gzip)", [str(file)])


def save_tables(connection: Connection, folder: Path) -> None:
    """A file for each table that has rows."""
    for row in select(connection, "SELECT table_name FROM duckdb_tables() WHERE table_name <> 'atlas_meta'"):
        table = row["table_name"]
        file = folder / f"{table}{_ENDING}"
        file.unlink(missing_ok=True)
        if select(connection, f"FROM {table} LIMIT 1"):
            connection.execute(f"COPY {table} TO ? (FORMAT json, COMPRESSION gzip)", [str(file)])

"""The record of jobs that were started in the background."""

from duckdb import DuckDBPyConnection as Connection

from atlas_core.store.rows import Row, select


def stored_jobs(connection: Connection, kind: str) -> list[Row]:
    """The latest first."""
    return select(connection, "FROM background_jobs WHERE kind = ? ORDER BY rowid DESC", [kind])


def remove_job(connection: Connection, kind: str, name: str) -> None:
    connection.execute("DELETE FROM background_jobs WHERE kind = ? AND name = ?", [kind, name])


def put_job(connection: Connection, kind: str, name: str, arguments: str, summary: str | None = None) -> None:
    remove_job(connection, kind, name)
    connection.execute("INSERT INTO background_jobs VALUES (?, ?, ?, ?)", [kind, name, arguments, summary])

"""Creates the current schema, and migrates older formats to it.

A new database is made from schema.sql (tables) and views.sql. `migrations/to_format_N.sql` turns the tables of the
format before into those of format N. To change a table or a view, edit it, and add the next migration and its entry in
MIGRATIONS. tests/store/test_schema.py checks that both ways give the same schema.
"""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from duckdb import DuckDBPyConnection as Connection


def _run_sql(name: str, connection: Connection) -> None:
    connection.execute((Path(__file__).parent / name).read_text(encoding="utf-8"))


def _fill_run_fields(connection: Connection) -> None:
    from atlas_core.store.migrations.run_fields import fill_run_fields  # which loads every importer

    fill_run_fields(connection)


# For each format, the steps that lead to it from the one before.
MIGRATIONS: dict[int, list[Callable[[Connection], None]]] = {
    2: [partial(_run_sql, "migrations/to_format_2.sql")],
    3: [partial(_run_sql, "migrations/to_format_3.sql"), _fill_run_fields],
    4: [partial(_run_sql, "migrations/to_format_4.sql")],
    5: [partial(_run_sql, "migrations/to_format_5.sql")],
}


def current_format() -> int:
    return max(MIGRATIONS)


def create_schema(connection: Connection) -> None:
    _run_sql("schema.sql", connection)
    _run_sql("views.sql", connection)
    connection.execute("INSERT INTO atlas_meta VALUES (?, uuid())", [current_format()])


def migrate(connection: Connection, stored_format: int) -> None:
    """The caller holds one transaction, so a failure leaves the old format whole."""
    for target in range(stored_format + 1, current_format() + 1):
        for step in MIGRATIONS[target]:
            step(connection)
    _run_sql("views.sql", connection)
    if stored_format < 3:  # last, since it reads whole runs from today's tables
        from atlas_core.store.original_secrets import mask_stored_secrets

        mask_stored_secrets(connection)
    connection.execute("UPDATE atlas_meta SET format_version = ?", [current_format()])

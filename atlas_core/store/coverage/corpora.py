"""Stores bodies of work and users' own sets of operations."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from duckdb import DuckDBPyConnection as Connection

from atlas_core.errors import UsageError
from atlas_core.store.rows import insert, select

if TYPE_CHECKING:
    import pandas as pd

CORPUS_TABLES = ("work_totals", "work_tasks", "task_clusters", "task_points", "task_examples")


def delete_corpus(connection: Connection, corpus: str) -> None:
    for table in ("work_corpora", *CORPUS_TABLES):
        connection.execute(f"DELETE FROM {table} WHERE corpus = ?", [corpus])


def add_corpus_row(connection: Connection, about: Mapping[str, Any], shipped: bool) -> None:
    (last,) = select(connection, "SELECT coalesce(max(position), 0) AS position FROM work_corpora")
    insert(connection, "work_corpora", [{**about, "shipped": shipped, "position": last["position"] + 1}])


def put_corpus(connection: Connection, about: Mapping[str, Any], tables: Mapping[str, "pd.DataFrame"]) -> None:
    """Replaces any corpus of the same name."""
    import pyarrow as pa

    delete_corpus(connection, about["corpus"])
    add_corpus_row(connection, about, shipped=False)
    for name, table in tables.items():
        connection.register(
            "new_rows", pa.Table.from_pandas(table.assign(corpus=about["corpus"]), preserve_index=False)
        )
        connection.execute(f"INSERT INTO {name} BY NAME SELECT * FROM new_rows")
        connection.unregister("new_rows")


def put_operations(connection: Connection, name: str, table: "pd.DataFrame", for_corpus: str) -> None:
    """Replaces a user's set, unless another corpus or a unit uses an operation that the new set lacks."""
    still_used = select(
        connection,
        """SELECT operation, used_by FROM (
               SELECT operation_set, operation, 'the corpus ' || corpus AS used_by
               FROM work_totals JOIN work_corpora USING (corpus) WHERE corpus <> $corpus
               UNION SELECT operation_set, unnest(operations), 'the unit ' || unit FROM inventory_links) AS used
           SEMI JOIN operations USING (operation_set, operation)
           WHERE operation_set = $name AND operation NOT IN $kept ORDER BY ALL""",
        {"name": name, "corpus": for_corpus, "kept": list(table.operation)},
    )
    if still_used:
        operation, used_by = still_used[0].values()
        raise UsageError(f"The new {name} lacks {operation!r}, which {used_by} uses. Keep it, or rename the file.")
    connection.execute("DELETE FROM operations WHERE operation_set = ?", [name])
    rows = table.assign(operation_set=name, shipped=False, position=range(len(table)))
    insert(connection, "operations", rows.to_dict("records"))


def delete_unused_operations(connection: Connection) -> None:
    """Units keep their labels in such a set, for when it is built again."""
    connection.execute(
        "DELETE FROM operations WHERE NOT shipped AND operation_set NOT IN (SELECT operation_set FROM work_corpora)"
    )

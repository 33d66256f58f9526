"""Loads the coverage tables that ship. It may run again, after an upgrade, and leaves a user's own rows alone."""

import json
from pathlib import Path

from duckdb import DuckDBPyConnection as Connection

from atlas_core.paths import DATA_DIR, data_table
from atlas_core.store.coverage.corpora import CORPUS_TABLES, add_corpus_row, delete_corpus
from atlas_core.store.coverage.edits import UNIT_COLUMNS
from atlas_core.store.rows import insert, select

_INVENTORIES = {
    "working": {"inventory": "published", "inventory_additions": "model-labelled"},
    "published": {"inventory": "published"},
    "wider": {"inventory_wider": "published"},
}


def _load_inventories(connection: Connection, operation_sets: set[str]) -> None:
    units, links = [], []
    for inventory, files in _INVENTORIES.items():
        for file, labelled_by in files.items():
            for row in data_table(f"coverage/{file}.csv"):
                units.append({"inventory": inventory} | {name: row.get(name) or "" for name in UNIT_COLUMNS})
                links += [
                    {"inventory": inventory, "unit": row["unit"], "operation_set": name, "labelled_by": labelled_by}
                    | {"operations": sorted(row[name].split(";")) if row[name] else []}
                    for name in sorted(operation_sets & row.keys())
                ]
    insert(connection, "shipped_units", units)
    insert(connection, "shipped_links", links)


def _load_corpus(connection: Connection, folder: Path) -> None:
    about = json.loads((folder / "about.json").read_text(encoding="utf-8"))
    add_corpus_row(connection, about, shipped=True)
    for table in CORPUS_TABLES:
        if (file := folder / f"{table}.csv").is_file():
            with file.open(encoding="utf-8") as lines:
                columns = dict.fromkeys(next(lines).strip().split(","), "VARCHAR")  # guessing is slower than reading
            connection.execute(
                f"""INSERT INTO {table} BY NAME SELECT *, $corpus AS corpus FROM read_csv(
                        $file, columns = $columns, header = true, auto_detect = false, hive_partitioning = false)""",
                {"corpus": about["corpus"], "file": str(file), "columns": columns},
            )


def load_coverage(connection: Connection) -> None:
    for row in select(connection, "SELECT corpus FROM work_corpora WHERE shipped"):
        delete_corpus(connection, row["corpus"])
    for table in ("operations WHERE shipped", "shipped_units", "shipped_links", "shipped_behaviour"):
        connection.execute(f"DELETE FROM {table}")
    # Should a later release ship a name that the user has taken, the user's stays.
    own_sets = {row["operation_set"] for row in select(connection, "SELECT operation_set FROM operations")}
    own_corpora = {row["corpus"] for row in select(connection, "SELECT corpus FROM work_corpora")}
    operations = [row for row in data_table("coverage/operations.csv") if row["operation_set"] not in own_sets]
    insert(connection, "operations", [row | {"shipped": True, "position": n} for n, row in enumerate(operations)])
    _load_inventories(connection, {row["operation_set"] for row in operations})
    insert(connection, "shipped_behaviour", data_table("coverage/behaviour.csv"))
    for about in sorted((DATA_DIR / "coverage" / "corpora").glob("*/about.json")):
        if about.parent.name not in own_corpora:
            _load_corpus(connection, about.parent)

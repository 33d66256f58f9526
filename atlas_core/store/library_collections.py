"""Renames and removes collections. A run is removed with its last collection."""

from dataclasses import dataclass

from duckdb import DuckDBPyConnection as Connection

from atlas_core.errors import UsageError
from atlas_core.store.import_journal import forget_imports
from atlas_core.store.library_names import drop_unused_aliases
from atlas_core.store.review_queues import after_removal
from atlas_core.store.rows import Row, select
from atlas_core.store.run_rows import delete_unused_texts, tables_with_run_key
from atlas_core.text import counted

_ONLY_HERE = "SELECT run_key FROM stored_runs WHERE collections = [$name]"
_BY_PEOPLE = f"labeller IN (SELECT name FROM labellers WHERE kind = 'person') AND run_key IN ({_ONLY_HERE})"


@dataclass(frozen=True)
class Removal:
    """What removing a collection would delete."""

    runs: int
    kept: int  # runs that are also in another collection
    human_labels: int
    human_reviews: int  # runs that a person checked, also those found clean
    confirmations: int
    backups: tuple[str, ...] = ()  # the copies that upgrades left beside the database

    def __str__(self) -> str:
        kept = f" {counted(self.kept, 'run')} that other collections hold will stay." if self.kept else ""
        if self.backups:
            kept += f" The copy made before an upgrade may still hold their text: delete {' and '.join(self.backups)}."
        return (
            f"{counted(self.runs, 'run')} would go, and with them {counted(self.human_labels, 'human label')}, "
            f"{counted(self.human_reviews, 'human review')} and "
            f"{counted(self.confirmations, 'confirmation or rejection', 'confirmations or rejections')}.{kept}"
        )


def _collection(connection: Connection, name: str) -> Row:
    known = {row["name"]: row for row in select(connection, "FROM collections ORDER BY name")}
    if name not in known:
        raise UsageError(f"There is no collection {name!r}. Choose from: {', '.join(known) or 'none'}.")
    return known[name]


def rename_collection(connection: Connection, old: str, new: str) -> None:
    if _collection(connection, old)["bundled"]:
        raise UsageError(f"{old!r} comes with Agent Atlas, which finds it by name. It can be removed, but not renamed.")
    if new != old and select(connection, "FROM collections WHERE name = ?", [new]):
        raise UsageError(f"There is already a collection {new!r}. Choose another name.")
    names = {"old": old, "new": new}
    connection.execute("UPDATE collections SET name = $new WHERE name = $old", names)
    connection.execute(
        """UPDATE stored_runs SET collections = [CASE x WHEN $old THEN $new ELSE x END FOR x IN collections]
           WHERE list_contains(collections, $old)""",
        names,
    )


def removal(connection: Connection, name: str) -> Removal:
    _collection(connection, name)
    counts = f"""SELECT (SELECT count(*) FROM ({_ONLY_HERE})),
        (SELECT count(*) FROM stored_runs WHERE list_contains(collections, $name) AND len(collections) > 1),
        (SELECT count(*) FROM stored_labels WHERE {_BY_PEOPLE}),
        (SELECT count(*) FROM stored_checks WHERE {_BY_PEOPLE}),
        (SELECT count(*) FROM review_votes WHERE run_key IN ({_ONLY_HERE}))"""
    return Removal(*connection.execute(counts, {"name": name}).fetchall()[0])


def remove_collection(connection: Connection, name: str) -> Removal:
    removed, named = removal(connection, name), {"name": name}
    connection.execute(
        """CREATE TEMP TABLE removed_runs AS
           SELECT run_key, benchmark, suite, task_id FROM stored_runs WHERE collections = [$name]""",
        named,
    )
    for table in tables_with_run_key(connection):
        connection.execute(f'DELETE FROM "{table}" WHERE run_key IN (SELECT run_key FROM removed_runs)')
    connection.execute(
        """UPDATE stored_runs SET collections = [x FOR x IN collections IF x <> $name]
           WHERE list_contains(collections, $name)""",
        named,
    )
    connection.execute("DELETE FROM collections WHERE name = $name", named)
    connection.execute(
        """DELETE FROM flawed_tasks WHERE (benchmark, suite, task_id) IN (
               SELECT benchmark, suite, task_id FROM removed_runs
               EXCEPT SELECT benchmark, suite, task_id FROM stored_runs);
           DELETE FROM imported_files WHERE rowid IN (
               SELECT entry FROM (SELECT rowid AS entry, unnest(run_keys) AS run_key FROM imported_files)
               SEMI JOIN removed_runs USING (run_key));
           DROP TABLE removed_runs"""
    )
    delete_unused_texts(connection)
    forget_imports(connection)
    drop_unused_aliases(connection)
    after_removal(connection)
    return removed

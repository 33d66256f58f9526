"""Records what each transaction of an import changes, so that `import_undo.py` can put it back.

Just before the commit, a second connection still sees the tables as they were. The two are compared, so every table
is covered, whichever code wrote to it. Of a new run only the key is recorded.
"""

import time
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress

from duckdb import DuckDBPyConnection as Connection

from atlas_core.store.database import Database
from atlas_core.store.figure_names import figures_following
from atlas_core.store.renamed_runs import Rename, renames
from atlas_core.store.rows import select
from atlas_core.store.run_rows import RUN_TABLES

KEPT_IMPORTS = 10
NEW_RUN = "new run"  # in place of a table's name
# A change to these alone is no change to the user's data.
IS_DATA = "table_name NOT IN ('imported_files', 'input_files')"
# These follow from the log alone, so their rows after the import are never needed.
FROM_THE_LOG = ("stored_messages", "stored_steps", "stored_measures")
# The record itself, and the tables of the coverage audit and of published figures, which no import writes to.
_NOT_RECORDED = "atlas_meta|imports|import_changes|published_figures|operations|(work|task|shipped|edited)_.*"
# The rows that share these columns' values are a unit, which is put back whole. In other tables each row is one.
_UNIT_COLUMNS = {
    **dict.fromkeys(
        ("stored_runs", *FROM_THE_LOG, "stored_evidence", "joined_outcomes", "research_folders"), "run_key"
    ),
    **dict.fromkeys(("stored_labels", "stored_checks"), "run_key, labeller, taxonomy"),
    **dict.fromkeys(("procedures", "collections", "labellers", "taxonomies", "kept_searches", "saved_figures"), "name"),
    **dict.fromkeys(("shared_texts", "input_files"), "digest"),
    **dict.fromkeys(("samples", "sample_runs"), "sample"),
    "categories": "taxonomy",
    "flawed_tasks": "benchmark, suite, task_id",
    "imported_files": "path",
    "name_aliases": "kind, old",
    "research_analyses": "run_key, labeller",
    "review_queues": "queue",
    "review_actions": "reviewer, taxonomy, run_key",
    "review_votes": "run_key, reviewer, labeller, finding_id, taxonomy, code",
}
# Reading these tables whole would slow a large import. A replaced row gets a new rowid, so a change shows in that, or
# in the columns that an UPDATE may set.
_WATCHED = {
    "stored_runs": "rowid, benchmark, suite, condition, model, agent, outcome, outcome_from, collections, file_digest",
    "stored_checks": "rowid, stale, random_sample, chance",
    "judge_replies": "rowid, run_key",
    **dict.fromkeys(("stored_labels", "stored_evidence", "shared_texts", "imported_files"), "rowid"),
}


def unit(table: str) -> str:
    """SQL for the name of the unit that a row of `table AS t` is in."""
    return f"json_array({_UNIT_COLUMNS.get(table, 't')})::VARCHAR"


def forget_imports(connection: Connection) -> None:
    """Deletes the record, which may hold the text of runs. No earlier import can be undone afterwards."""
    connection.execute("DELETE FROM imports; DELETE FROM import_changes")


class _Comparison:
    """Compares the tables inside a transaction with those outside it. Runs above `last_old_key` are left out."""

    def __init__(self, before: Connection, after: Connection, last_old_key: int) -> None:
        self.before, self.after, self.last_old_key = before, after, last_old_key

    def _rows(self, table: str) -> str:
        return f"FROM {table} t WHERE " + (f"run_key <= {self.last_old_key:d}" if table in RUN_TABLES else "true")

    def _differing(self, query: str) -> list[object]:
        """The query gives a `key` and a `hash`. Returns the keys whose hashes do not add up to the same."""
        summed = f"SELECT key, sum(hash)::VARCHAR AS hash FROM ({query}) GROUP BY key"
        self.after.register("earlier", self.before.sql(summed).to_arrow_table())
        found = self.after.execute(
            f"SELECT key FROM earlier a FULL JOIN ({summed}) b USING (key) WHERE a.hash IS DISTINCT FROM b.hash"
        ).fetchall()
        return [key for (key,) in found]

    def _hashes(self, table: str, key: str) -> str:
        return f"SELECT {key} AS key, hash({_WATCHED.get(table, 't')}) AS hash {self._rows(table)}"

    def _changed_tables(self) -> list[str]:
        listed = self.before.execute(
            f"""SELECT table_name, estimated_size > 0 FROM duckdb_tables() WHERE database_name = current_database()
                AND table_name NOT SIMILAR TO '{_NOT_RECORDED}' AND table_name NOT IN {FROM_THE_LOG}"""
        ).fetchall()

        def sums(connection: Connection, tables: Iterable[str]) -> dict[str, int | None]:
            each = (f"SELECT '{table}', sum(hash({_WATCHED.get(table, 't')})) {self._rows(table)}" for table in tables)
            return dict(connection.execute(" UNION ALL ".join(each)).fetchall())

        before = sums(self.before, (table for table, had_rows in listed if had_rows))
        return [table for table, now in sums(self.after, dict(listed)).items() if now != before.get(table)]

    def record(self, entry: Mapping[str, int]) -> None:
        changed = self._changed_tables()
        for table in (table for table in changed if table not in RUN_TABLES):
            if not (table == "shared_texts" and self._record_added_texts(entry)):
                self._record_units(entry, table, self._hashes(table, unit(table)))
        if of_runs := [table for table in RUN_TABLES if table in changed]:
            keys = self._differing(" UNION ALL ".join(self._hashes(table, "run_key") for table in of_runs))
            among = f"run_key IN (SELECT unnest('{keys}'::BIGINT[]))"
            for table in RUN_TABLES:
                hashes = f"SELECT {unit(table)} AS key, hash(t) AS hash {self._rows(table)} AND {among}"
                self._record_units(entry, table, hashes, among)

    def _record_added_texts(self, entry: Mapping[str, int]) -> bool:
        """False if any text was deleted. There is one for nearly every run, so comparing them all would not scale."""
        ((old, last),) = self.before.execute("SELECT count(*), coalesce(max(rowid), -1) FROM shared_texts").fetchall()
        if self.after.execute(f"SELECT count(*) FROM shared_texts WHERE rowid <= {last:d}").fetchall() != [(old,)]:
            return False
        self.after.execute(
            f"""INSERT INTO import_changes SELECT $import_id, $step, 'shared_texts', {unit("shared_texts")}, [], []
                FROM shared_texts WHERE rowid > {last:d}""",
            entry,
        )
        return True

    def _record_units(self, entry: Mapping[str, int], table: str, hashes: str, among: str = "true") -> None:
        if not (units := self._differing(hashes)):
            return
        import pyarrow as pa

        for connection in (self.before, self.after):
            connection.register("units", pa.table({"unit": units}))
        row = "to_json(t)::VARCHAR"
        rows = f"""SELECT {unit(table)} AS unit, list({row} ORDER BY {row}) AS rows
                   {self._rows(table)} AND {among} AND {unit(table)} IN (FROM units) GROUP BY 1"""
        self.after.register("earlier", self.before.sql(rows).to_arrow_table())
        later = "FROM earlier LIMIT 0" if table in (*FROM_THE_LOG, "shared_texts") else rows
        self.after.execute(
            f"""INSERT INTO import_changes
                SELECT $import_id, $step, '{table}', unit, coalesce(a.rows, []), coalesce(b.rows, [])
                FROM units LEFT JOIN earlier a USING (unit) LEFT JOIN ({later}) b USING (unit)
                WHERE a.rows IS NULL OR a.rows IS DISTINCT FROM b.rows""",
            entry,
        )


class _RolledBack(Exception):
    pass


class JournalledDatabase(Database):
    """The same database, for one import, whose every write is recorded.

    Unless it `may_rename`, the first transaction that renames a stored run is rolled back, and so is each later one.
    The import goes on, so that `renamed` comes to hold all that it would rename.
    """

    def __init__(self, database: Database, files: str, flags: Collection[str], may_rename: bool) -> None:
        vars(self).update(vars(database))
        self._files, self._flags, self._may_rename = files, flags, may_rename
        self._step = self._last_old_key = 0
        self.import_id = 0  # until something is written
        self.changed_data = False
        self.renamed: Counter[Rename] = Counter()

    @property
    def refused(self) -> bool:
        return not self._may_rename and any(rename.asks for rename in self.renamed)

    @contextmanager
    def write(self) -> Iterator[Connection]:
        with suppress(_RolledBack), super().write() as connection:
            top = select(connection, "SELECT coalesce(max(run_key), 0) AS top FROM stored_runs")[0]["top"]
            if not self.import_id:
                # The time, but never less than an earlier import's, whatever the clock does.
                latest = select(connection, "SELECT coalesce(max(import_id), 0) AS id FROM imports")[0]["id"]
                self.import_id, self._last_old_key = max(time.time_ns() // 1000, latest + 1), top
            with figures_following(connection):
                yield connection
            self._step += 1
            entry = {"import_id": self.import_id, "step": self._step}
            with connection.cursor() as before:
                name = select(connection, "SELECT current_database() AS name")[0]["name"].replace('"', '""')
                before.execute(f'USE "{name}"')
                _Comparison(before, connection, self._last_old_key).record(entry)
            connection.execute(
                f"""INSERT INTO import_changes SELECT $import_id, $step, '{NEW_RUN}', json_array(run_key), [], []
                    FROM stored_runs WHERE run_key > {top:d}""",
                entry,
            )
            self.renamed += renames(connection, entry, self._flags)
            if self.refused:
                raise _RolledBack
            self._list_import(connection, entry)

    def _list_import(self, connection: Connection, entry: Mapping[str, int]) -> None:
        """Lists the import once it has changed data, and deletes the records that can no longer be undone."""
        changed = f"FROM import_changes WHERE import_id = $import_id AND step = $step AND {IS_DATA} LIMIT 1"
        if not self.changed_data and select(connection, f"SELECT 1 {changed}", entry):
            self.changed_data = True
            connection.execute("INSERT INTO imports VALUES (?, ?)", [self.import_id, self._files])
            connection.execute(
                f"""DELETE FROM imports WHERE import_id NOT IN (
                        SELECT import_id FROM imports ORDER BY import_id DESC LIMIT {KEPT_IMPORTS});
                    DELETE FROM import_changes WHERE import_id NOT IN (SELECT import_id FROM imports)"""
            )

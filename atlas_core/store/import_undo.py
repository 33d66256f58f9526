"""Undoes the latest import, from the record that `import_journal.py` keeps.

Its new runs go, with all that refers to them. Any other unit of rows gets back what it held before, unless someone
has changed it since: later work is kept.
"""

from dataclasses import dataclass
from datetime import datetime

import msgspec
from duckdb import DuckDBPyConnection as Connection

from atlas_core.records import BUILT_IN_LABELLERS
from atlas_core.store import catalogue
from atlas_core.store.figure_names import figures_following
from atlas_core.store.import_journal import FROM_THE_LOG, IS_DATA, NEW_RUN, unit
from atlas_core.store.library_names import FIELDS
from atlas_core.store.review_queues import after_removal
from atlas_core.store.rows import select
from atlas_core.store.run_rows import RUN_TABLES, tables_with_run_key
from atlas_core.store.search.kept import LABELLER, TAXONOMY
from atlas_core.text import counted

_VERDICTS = "('stored_labels', 'stored_checks')"
_BUILT_IN = str(sorted(BUILT_IN_LABELLERS))
_RUN_KEY = "(unit ->> 0)::BIGINT"  # of a unit of one of RUN_TABLES
# A unit that the import brought stays if later work needs it. Each query lists the units that are needed.
_NEEDED = {
    "review_queues": "SELECT queue FROM review_actions",
    "samples": "SELECT sample FROM review_queues UNION SELECT sample FROM sample_members",
    "sample_runs": "SELECT sample FROM samples",
    "collections": "SELECT unnest(collections) FROM stored_runs",
    "labellers": "SELECT labeller FROM stored_checks UNION SELECT reviewer FROM review_votes",
    "taxonomies": "SELECT taxonomy FROM stored_checks UNION SELECT taxonomy FROM review_queues",
    "categories": "SELECT name FROM taxonomies",
    "shared_texts": """SELECT task_text FROM stored_runs UNION SELECT policy_text FROM stored_runs
                       UNION SELECT shared_text FROM stored_messages""",
}


@dataclass(frozen=True)
class LastImport:
    import_id: int
    files: str
    added: int  # runs
    changed: int
    # Work done since the import on the runs that it added:
    reviews: int
    votes: int
    judge_replies: int

    @property
    def title(self) -> str:
        return f"{self.files}, imported {datetime.fromtimestamp(self.import_id / 1e6):%Y-%m-%d %H:%M}"

    @property
    def consequence(self) -> str:
        effects = [f"removes the {counted(self.added, 'run')} that it added"] if self.added else []
        if self.changed:
            effects.append(f"puts {counted(self.changed, 'run')} back as before")
        text = f"Undoing the import of {self.title}, {' and '.join(effects) or 'takes back what it brought'}."
        work = (
            (self.reviews, "review by a person", "reviews by people"),
            (self.votes, "confirmation or rejection", "confirmations or rejections"),
            (self.judge_replies, "judge's reply", "judges' replies"),
        )
        if lost := [counted(*each) for each in work if each[0]]:
            text += f" Work done since then on the removed runs goes with them, for good: {', '.join(lost)}."
        return text


def last_import(connection: Connection) -> LastImport | None:
    """The latest import that can be undone, with what would go."""
    if not (found := select(connection, "FROM imports ORDER BY import_id DESC LIMIT 1")):
        return None
    work = (
        f"""(SELECT count(DISTINCT {unit(table)}) FROM {table} t WHERE run_key IN (FROM added) AND {test}
             AND to_json(t)::VARCHAR NOT IN (SELECT unnest(after) FROM changes WHERE table_name = '{table}'))"""
        for table, test in (
            ("review_actions", "kind NOT IN ('skip', 'reveal')"),
            ("review_votes", "true"),
            ("judge_replies", "true"),
        )
    )
    counts = connection.execute(
        f"""WITH changes AS NOT MATERIALIZED (FROM import_changes WHERE import_id = ?),
                 added AS (SELECT {_RUN_KEY} FROM changes WHERE table_name = '{NEW_RUN}')
            SELECT (SELECT count(*) FROM added),
                   (SELECT count(DISTINCT unit ->> 0) FROM changes WHERE table_name IN {RUN_TABLES}),
                   {", ".join(work)}""",
        [found[0]["import_id"]],
    ).fetchall()[0]
    return LastImport(found[0]["import_id"], found[0]["files"], *counts)


def _comparable(rows: str) -> str:
    """Without the columns that change as a side effect of other work."""
    return f"""list_sort([json_merge_patch(x, '{{"position": null, "chance": null}}')::VARCHAR FOR x IN {rows}])"""


def _units(table: str, test: str = "true") -> str:
    return f"FROM undone WHERE table_name = '{table}' AND {test}"


def _rows_of(table: str, test: str = "true") -> str:
    """The stored rows of the units that are to be undone."""
    of_runs = f"run_key IN (SELECT {_RUN_KEY} {_units(table)}) AND" if table in RUN_TABLES else ""
    return f"FROM {table} t WHERE {of_runs} {unit(table)} IN (SELECT unit {_units(table, test)})"


def _find_later_work(connection: Connection, tables: list[str]) -> None:
    """Sets `kept` on the units that have changed since the import. A check and its labels are kept together."""
    for table in (table for table in tables if table not in (*FROM_THE_LOG, "shared_texts", "stored_runs")):
        connection.execute(
            f"""UPDATE undone SET kept = true WHERE table_name = '{table}' AND {IS_DATA} AND unit IN (
                    SELECT unit FROM ({_units(table)}) LEFT JOIN (
                        SELECT {unit(table)} AS unit, list(to_json(t)::VARCHAR) AS now {_rows_of(table)} GROUP BY 1
                    ) USING (unit) WHERE {_comparable("coalesce(now, [])")} <> {_comparable("after")})"""
        )
    connection.execute(
        f"""UPDATE undone SET kept = (unit ->> 1) NOT IN {_BUILT_IN} WHERE table_name IN {_VERDICTS}
            AND unit IN (SELECT unit FROM undone WHERE kept AND table_name IN {_VERDICTS})"""
    )


def _keep_later_names(connection: Connection) -> list[tuple[catalogue.TaskName, catalogue.TaskName]]:
    """Lets each run keep the columns that have changed since the import. Returns the tasks that get other names."""
    edited, moved = [], []
    for name, *rows in connection.execute(
        f"""SELECT unit, before[1], after[1], now FROM ({_units("stored_runs", "before <> []")}) JOIN (
                SELECT {unit("stored_runs")} AS unit, to_json(t)::VARCHAR AS now {_rows_of("stored_runs")}
            ) USING (unit) WHERE after <> []"""
    ).fetchall():
        before, after, now = map(msgspec.json.decode, rows)
        run = {column: before[column] if value == after[column] else value for column, value in now.items()}
        # An import only appends collections, and renaming one keeps its place.
        run["collections"] = now["collections"][: len(before["collections"])]
        if run != before:
            edited.append([msgspec.json.encode(run).decode(), name])
        moved.append(tuple((each["benchmark"], each["suite"], each["task_id"]) for each in (now, run)))
    if edited:
        connection.execute(
            """UPDATE undone SET before = [edit[1]] FROM (SELECT unnest(from_json(?, '[["VARCHAR"]]')) AS edit)
               WHERE table_name = 'stored_runs' AND unit = edit[2]""",
            [msgspec.json.encode(edited).decode()],
        )
    return [(old, new) for old, new in set(moved) if old != new]


def _restore(connection: Connection, table: str) -> None:
    if needed := _NEEDED.get(table):
        names = f"SELECT json_array(name)::VARCHAR FROM ({needed}) AS needed(name)"
        connection.execute(
            f"UPDATE undone SET kept = true WHERE table_name = '{table}' AND before = [] AND unit IN ({names})"
        )
    if table == "categories":  # a taxonomy that grew keeps the codes that have been used since
        connection.execute(
            """UPDATE undone SET kept = true WHERE table_name = 'categories' AND EXISTS (
                   FROM stored_checks WHERE taxonomy = (unit ->> 0)
                   AND NOT list_has_all([x ->> 'code' FOR x IN before], codes))"""
        )
    connection.execute(f"DELETE {_rows_of(table, 'NOT kept')}")
    shape = {name: kind for name, kind, *_ in connection.execute(f"DESCRIBE {table}").fetchall()}
    connection.execute(
        f"""INSERT INTO {table} SELECT unnest(from_json_strict(x, '{msgspec.json.encode(shape).decode()}'))
            FROM (SELECT unnest(before) AS x {_units(table, "NOT kept")})"""
    )


def _fit_later_work(connection: Connection, moved: list[tuple[catalogue.TaskName, catalogue.TaskName]]) -> None:
    """Brings what was done since the import into line with the runs as they are again."""
    restored = f"SELECT {_RUN_KEY} {_units('stored_runs')}"
    for kind, (first, second) in FIELDS.items():
        connection.execute(
            f"""UPDATE stored_runs SET {first} = new[1], {second} = new[2] FROM name_aliases
                WHERE kind = '{kind}' AND old = [{first}, {second}] AND run_key IN ({restored})"""
        )
    unused = "FROM flawed_tasks ANTI JOIN stored_runs USING (benchmark, suite, task_id)"
    orphans = {tuple(row[:3]) for row in connection.execute(unused).fetchall()} if moved else set()
    catalogue.copy_flawed_tasks(connection, [(old, new) for old, new in moved if old in orphans])
    for table in ("stored_labels", "stored_checks"):
        connection.execute(
            f"""DELETE FROM {table} WHERE labeller = '{LABELLER.name}' AND taxonomy = '{TAXONOMY}'
                AND run_key IN (SELECT {_RUN_KEY} {_units("stored_messages", "before = []")})"""
        )
    connection.execute(
        f"""UPDATE stored_checks t SET stale = true WHERE run_key IN (FROM shortened) AND labeller NOT IN {_BUILT_IN}
                AND {unit("stored_checks")} NOT IN (SELECT unit {_units("stored_checks", "NOT kept")});
            INSERT INTO collections SELECT DISTINCT name, origin, false
                FROM (SELECT unnest(collections) AS name, origin FROM stored_runs) ANTI JOIN collections USING (name);
            DELETE FROM collections WHERE name IN (FROM used_collections EXCEPT {_NEEDED["collections"]})
                AND NOT bundled"""
    )
    after_removal(connection)


def undo(connection: Connection, import_id: int) -> None:
    """Undoes the latest import. What later imports, which changed no data, noted about files is undone with it."""
    connection.execute(
        f"""CREATE TEMP TABLE undone AS
                SELECT table_name, unit, arg_min(before, (import_id, step)) AS before,
                       arg_max(after, (import_id, step)) AS after, false AS kept
                FROM import_changes WHERE import_id >= {import_id:d} GROUP BY table_name, unit;
            CREATE TEMP TABLE used_collections AS SELECT DISTINCT unnest(collections) FROM stored_runs;
            CREATE TEMP TABLE shortened AS
                SELECT run_key FROM (SELECT run_key, count(*) AS now {_rows_of("stored_messages")} GROUP BY 1)
                JOIN ({_units("stored_messages")}) ON run_key = {_RUN_KEY} WHERE len(before) BETWEEN 1 AND now - 1"""
    )
    recorded = {row["table_name"] for row in select(connection, "SELECT DISTINCT table_name FROM undone")} - {NEW_RUN}
    tables = [*sorted(recorded - _NEEDED.keys()), *(table for table in _NEEDED if table in recorded)]
    _find_later_work(connection, tables)
    moved = _keep_later_names(connection)
    added = f"SELECT {_RUN_KEY} {_units(NEW_RUN)}"
    for table in tables_with_run_key(connection):
        connection.execute(f'DELETE FROM "{table}" WHERE run_key IN ({added})')
    with figures_following(connection, widen=False):
        for table in tables:
            _restore(connection, table)
        _fit_later_work(connection, moved)
    connection.execute(
        f"""DELETE FROM imports WHERE import_id >= {import_id:d};
            DELETE FROM import_changes WHERE import_id >= {import_id:d};
            DROP TABLE undone; DROP TABLE used_collections; DROP TABLE shortened"""
    )

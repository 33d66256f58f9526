"""Masks what a database of format 1 or 2 holds, and keeps the secrets for an export that asks for them."""

import zlib
from collections import defaultdict
from collections.abc import Mapping, Sequence

import msgspec
from duckdb import DuckDBPyConnection as Connection

from atlas_core.importers.masking import Secrets, masked
from atlas_core.store.rows import Row, insert, registered, select
from atlas_core.store.run_rows import delete_runs, delete_unused_texts, insert_runs, load_runs

_RUNS_AT_ONCE = 500
# Rules write nothing for a run without a transcript, so most rows of a results table need not be loaded.
_WITH_TEXT = """SELECT run_key FROM stored_runs
    WHERE has_transcript OR details <> '{}' OR coalesce(task_text, policy_text, research) IS NOT NULL
       OR length(termination) > 20 OR run_key IN (SELECT run_key FROM stored_labels
                                                  WHERE evidence <> '' OR rule IS NULL OR labeller <> 'rules')
    ORDER BY run_key"""
# Text outside the runs' records.
_TEXT_COLUMNS = {
    "judge_replies": ("content", "tool_calls", "refusal"),
    "judge_failures": ("reason", "reply"),
    "judge_unmapped": ("description", "evidence"),
    "research_analyses": ("text",),
    "review_actions": ("note", "earlier"),
    "review_queues": ("title",),
    "flawed_tasks": ("reason",),
    "kept_searches": ("text",),
    "categories": ("definition",),  # a kept search's quotes its text
}


def _mask_table(connection: Connection, table: str, columns: Sequence[str], by_run: Mapping[int, Secrets]) -> None:
    changed: list[Row] = []
    for row in select(connection, f"SELECT rowid AS row_number, * FROM {table}"):
        texts = {name: row[name] for name in columns}
        if (new := masked(texts, dict(by_run.get(row.get("run_key", 0), {})))) != texts:
            changed.append({"row_number": row["row_number"], **new})
    if changed:
        with registered(connection, "masked_rows", changed):
            changes = ", ".join(f"{name} = m.{name}" for name in columns)
            connection.execute(f"UPDATE {table} t SET {changes} FROM masked_rows m WHERE t.rowid = m.row_number")


def mask_stored_secrets(connection: Connection) -> None:
    """Every way out reads these tables, so none of them needs masking of its own."""
    keys = [key for (key,) in connection.execute(_WITH_TEXT).fetchall()]
    by_run: dict[int, Secrets] = defaultdict(dict)
    for start in range(0, len(keys), _RUNS_AT_ONCE):
        runs = load_runs(connection, keys[start : start + _RUNS_AT_ONCE])
        changed = {key: new for key, run in runs.items() if (new := masked(run, by_run[key])) != run}
        delete_runs(connection, list(changed))
        insert_runs(connection, changed)
    delete_unused_texts(connection)
    for table, columns in _TEXT_COLUMNS.items():
        _mask_table(connection, table, columns, by_run)
    packed = {key: zlib.compress(msgspec.json.encode(secrets)) for key, secrets in by_run.items() if secrets}
    insert(connection, "original_secrets", [{"run_key": key, "secrets": value} for key, value in packed.items()])


def original_secrets(connection: Connection, keys: Sequence[int]) -> dict[int, Secrets]:
    rows = connection.execute("SELECT run_key, secrets FROM original_secrets WHERE run_key IN ?", [list(keys)])
    return {key: msgspec.json.decode(zlib.decompress(packed), type=Secrets) for key, packed in rows.fetchall()}

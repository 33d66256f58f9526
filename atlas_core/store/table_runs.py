"""Finds the stored runs that a table's rows may describe, and stores what the rows change.

A placeholder is a run that a table's row created and that has no transcript yet.
"""

from collections.abc import Collection, Mapping, Sequence

from duckdb import DuckDBPyConnection as Connection

from atlas_core.failure_modes import GRADER_BROKE
from atlas_core.records import Run
from atlas_core.store.identity import in_stored_order
from atlas_core.store.rows import Row, insert, registered, select
from atlas_core.store.run_rows import delete_runs, insert_runs, tables_with_run_key

_IS_PLACEHOLDER = "(table_row IS NOT NULL AND NOT has_transcript)"
_TASK = "ltrim(lower(nfc_normalize(task_id)), '0')"
_CANDIDATES = f"""
    SELECT run_key, run_id, origin, benchmark, suite, condition, model, agent, task_id, variant, trial, score,
           if(failure_mode = '{GRADER_BROKE}', 'failure', outcome) AS outcome,  -- as its source gave it
           source, collections, has_transcript, base_id, file_digest, stated_system, outcome_from,
           cost, tokens, duration_s, termination,
           nullif(job ->> 'name', '') AS job, (stored_runs.job ->> 'stated_rate')::DOUBLE AS stated_rate,
           {_IS_PLACEHOLDER} AS placeholder, table_row ->> 'run_id' AS table_run_id,
           CAST(table_row -> 'fields' AS VARCHAR[]) AS table_fields
    FROM stored_runs"""


def candidates(
    connection: Connection, names: Collection[str], models: Collection[str] = (), table: Sequence[str] = ()
) -> list[Row]:
    """The runs whose id or task is one of `names`, in any letter case, and with any leading zeros.

    With `models`, the placeholders that surely are and were of other models are left out. With a `table`,
    as its file and digest, so are the scored placeholders of other tables, unless some run has a log or a job.
    """
    if not names:
        return []
    test = f"({_TASK} IN (SELECT {_TASK.replace('task_id', 'name')} FROM named) OR run_id IN (FROM named))"
    parameters: list[object] = [*table]
    if table:
        logged = f"FROM stored_runs WHERE {test} AND (has_transcript OR (job ->> 'name') <> '')"
        test += f""" AND (source = ? OR file_digest = ? OR NOT {_IS_PLACEHOLDER} OR outcome = 'unscored'
                     OR EXISTS ({logged}))"""
    if models and all(map(str.isascii, models)):  # beyond ASCII, SQL and Python fold letter case differently
        test += f""" AND (NOT {_IS_PLACEHOLDER} OR stated_system IS NULL OR strlen(model) <> length(model)
                     OR list_has_any(?, [lower(model), lower(split_part(stated_system, chr(10), 1))]))"""
        parameters.append([model.lower() for model in models])
    with registered(connection, "named", [{"name": name} for name in names]):
        return select(connection, f"{_CANDIDATES} WHERE {test} ORDER BY run_key", parameters)


def has_placeholders(connection: Connection, source: str) -> bool:
    """True if a table of this name made runs."""
    return bool(
        select(connection, f"SELECT 1 FROM stored_runs WHERE {_IS_PLACEHOLDER} AND source = ? LIMIT 1", [source])
    )


def placeholders_and_logs(connection: Connection) -> list[Row]:
    """The placeholders and the runs with transcripts, for the tasks that have both."""
    if not select(connection, f"SELECT 1 FROM stored_runs WHERE {_IS_PLACEHOLDER} LIMIT 1"):
        return []
    tasks = f"""SELECT {_TASK} FROM stored_runs GROUP BY 1
                HAVING bool_or({_IS_PLACEHOLDER}) AND bool_or(has_transcript)"""
    test = f"{_TASK} IN ({tasks}) AND (has_transcript OR {_IS_PLACEHOLDER})"
    return select(connection, f"{_CANDIDATES} WHERE {test} ORDER BY run_key")


def replaced_outcomes(connection: Connection) -> list[Row]:
    """Outcomes from tables that a newer copy of the log has overwritten, each with the run's outcome `now`."""
    return select(
        connection,
        f"""SELECT j.*, if(failure_mode = '{GRADER_BROKE}', 'failure', r.outcome) AS now, r.run_id
           FROM joined_outcomes j JOIN stored_runs r USING (run_key)
           WHERE r.outcome_from IS DISTINCT FROM j.source ORDER BY run_key""",
    )


def delete_outcomes(connection: Connection, keys: Sequence[int]) -> None:
    if keys:
        connection.execute("DELETE FROM joined_outcomes WHERE run_key IN (SELECT unnest(?))", [list(keys)])


def save_outcomes(connection: Connection, rows: Sequence[Row]) -> None:
    """A later table's outcome replaces an earlier one's, but what the log itself said is remembered."""
    own = dict(connection.execute("SELECT run_key, own_outcome FROM joined_outcomes").fetchall()) if rows else {}
    delete_outcomes(connection, [row["run_key"] for row in rows])
    insert(connection, "joined_outcomes", [r | {"own_outcome": own.get(r["run_key"], r["own_outcome"])} for r in rows])


def replace_runs(connection: Connection, runs: Mapping[int, Run]) -> None:
    delete_runs(connection, list(runs))
    insert_runs(connection, {key: in_stored_order(run) for key, run in runs.items()})


def rename_placeholders(connection: Connection, old: Row, new: Row) -> None:
    """Gives the placeholders that match `old` the names in `new`. Both map columns to values."""
    if new:
        changes, tests = ", ".join(f"{name} = ?" for name in new), " AND ".join(f"{name} = ?" for name in old)
        update = f"UPDATE stored_runs SET {changes} WHERE {_IS_PLACEHOLDER} AND {tests}"
        connection.execute(update, [*new.values(), *old.values()])


def replace_placeholders(connection: Connection, successors: Mapping[int, int]) -> None:
    """Deletes the placeholders, and points every reference to one at its successor. Both are run keys."""
    if not successors:
        return
    delete_runs(connection, list(successors))
    with registered(connection, "moves", [{"retired": old, "successor": new} for old, new in successors.items()]):
        for table in tables_with_run_key(connection):
            connection.execute(f'UPDATE "{table}" SET run_key = successor FROM moves WHERE run_key = retired')

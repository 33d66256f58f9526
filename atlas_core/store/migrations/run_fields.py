"""Format 3: fills the columns for what earlier formats kept in a run's details, or in the spelling of its id."""

import msgspec
from duckdb import DuckDBPyConnection as Connection

from atlas_core.importers.old_exports import fields_from_details
from atlas_core.store.rows import registered, select
from atlas_core.store.run_rows import json_columns

_RUNS_AT_ONCE = 20_000
_COLUMNS = "details unique_id threshold outcome_from table_row coding calls_recorded attack_succeeded grading research"


def fill_run_fields(connection: Connection) -> None:
    changes = ", ".join(f"{name} = filled.{name}" for name in _COLUMNS.split())
    after = 0
    while runs := select(
        connection,
        """SELECT run_key, base_id, details FROM stored_runs
           WHERE run_key > ? AND (details <> '{}' OR contains(base_id, '-')) ORDER BY run_key LIMIT ?""",
        [after, _RUNS_AT_ONCE],
    ):
        rows = []
        for run in runs:
            fields = fields_from_details(msgspec.json.decode(run["details"]), run["base_id"])
            rows.append({"run_key": run["run_key"]} | fields | json_columns(fields))
        with registered(connection, "filled", rows):
            connection.execute(f"UPDATE stored_runs r SET {changes} FROM filled WHERE r.run_key = filled.run_key")
        after = runs[-1]["run_key"]

"""Fills in the failure modes and faults of runs that an earlier release stored without them."""

from collections.abc import Mapping

from duckdb import DuckDBPyConnection as Connection

from atlas_core.records import Run
from atlas_core.store.rows import Row, registered, select


def failed_without_fault(connection: Connection) -> list[Row]:
    return select(
        connection,
        """SELECT run_key, base_id, fingerprint FROM stored_runs
           WHERE outcome = 'failure' AND fault IS NULL ORDER BY run_key""",
    )


def fill_diagnoses(connection: Connection, runs: Mapping[int, Run]) -> None:
    """Gives the stored runs with these keys the failure modes and faults of `runs`, where they have none."""
    if rows := [{"run_key": key, "mode": run.failure_mode, "whose": run.fault or ""} for key, run in runs.items()]:
        with registered(connection, "found", rows):
            connection.execute(
                """UPDATE stored_runs r SET failure_mode = coalesce(failure_mode, mode), fault = nullif(whose, '')
                   FROM found WHERE r.run_key = found.run_key"""
            )

"""The labels that kept searches give to runs."""

from collections.abc import Callable, Sequence

from duckdb import DuckDBPyConnection as Connection

from atlas_core.records import Check, Label, digest
from atlas_core.store.database import Database
from atlas_core.store.rows import Row, select
from atlas_core.store.search.kept import LABELLER, TAXONOMY, KeptSearch, kept_searches, unsearched_runs
from atlas_core.store.search.matching import LOCATED, MATCHES, PLACES, excerpt
from atlas_core.store.search.pattern import patterns
from atlas_core.store.verdicts import Verdict, replace_verdicts

_MAX_LABELS = 20  # of one search on one run
_RUNS_PER_TRANSACTION = 5000


def _label(search: KeptSearch, row: Row) -> Label:
    on_step = row["step"] is not None
    return Label(
        LABELLER.name,
        TAXONOMY,
        search.name,
        explanation=f"“{search.text}” is in {PLACES[row['place']]}.",
        evidence=excerpt(row["marked"]).text(),
        message=row["step_message"] if on_step else row["position"],
        call=row["step_call"],
        step=row["step"],
        finding_id=digest([row["run_id"], search.name, row["n"]], 12),
    )


def _verdicts(connection: Connection, keys: Sequence[int]) -> dict[int, list[Verdict]]:
    """The labels and check of all kept searches, for each of these runs that has a transcript."""
    searches = kept_searches(connection)
    runs = "SELECT run_key, run_id FROM stored_runs WHERE has_transcript AND run_key IN (SELECT unnest($keys))"
    labels: dict[int, list[Label]] = {row["run_key"]: [] for row in select(connection, runs, {"keys": list(keys)})}
    for search in searches:
        sql = f"""WITH searched AS ({runs}) {MATCHES},
            hits AS MATERIALIZED (
                SELECT *, row_number() OVER () AS hit FROM (
                    SELECT *, row_number() OVER (PARTITION BY run_key
                                                 ORDER BY position NULLS FIRST, call NULLS FIRST, text) AS n
                    FROM matches QUALIFY n <= {_MAX_LABELS})) {LOCATED}
            FROM located JOIN searched USING (run_key) ORDER BY run_key, n"""
        parameters = {"keys": list(keys), **patterns(search.text), "places": search.places}
        for row in select(connection, sql, parameters):
            labels[row["run_key"]].append(_label(search, row))
    check = Check(LABELLER.name, TAXONOMY, tuple(search.name for search in searches))
    return {key: [Verdict(check, found)] for key, found in labels.items() if searches}


def apply_kept_searches(database: Database, progress: Callable[[float, str], None]) -> int:
    """Applies the kept searches to the runs that are new or have grown, and returns how many runs that was."""
    with database.read() as connection:
        keys = unsearched_runs(connection)
    for start in range(0, len(keys), _RUNS_PER_TRANSACTION):
        progress(start / len(keys), "")
        with database.write() as connection:
            replace_verdicts(connection, _verdicts(connection, keys[start : start + _RUNS_PER_TRANSACTION]))
    return len(keys)

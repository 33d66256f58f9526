"""Joins what tables said earlier to the logs that have arrived since."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from duckdb import DuckDBPyConnection as Connection
from msgspec.structs import asdict, replace

from atlas_core.ingest.tables.anchors import Places, has_position
from atlas_core.ingest.tables.matching import Key, doubts, match
from atlas_core.ingest.tables.plan import AMBIGUOUS, CONTRADICTS, Plan, Problem
from atlas_core.ingest.tables.result_rows import EXTRAS, Result
from atlas_core.ingest.tables.results import (
    SYSTEM_AND_SLICE,
    joined_row,
    named_by,
    near_misses,
    shared_names,
    with_result,
)
from atlas_core.records import Run
from atlas_core.store import catalogue, table_runs
from atlas_core.store.rows import Row
from atlas_core.store.run_rows import load_runs
from atlas_core.store.verdicts import Verdict, verdicts_of, with_verdict


@dataclass
class LatePlan(Plan):
    successors: dict[int, int] = field(default_factory=dict)  # a table's run -> the log's, which takes its place
    renamed: list[tuple[Row, dict[str, str]]] = field(default_factory=list)  # old and new names of a table's other runs
    forgotten: list[int] = field(default_factory=list)  # runs whose logs now have outcomes of their own


def _key(run: Row) -> Key:
    names = {name: run[name] for name in run["table_names"] or ["task_id"]}
    return Key(run_id=run["table_run"], repeat=run["run_key"], **names)


def _with_labels_of(run: Run, earlier: Run) -> Run:
    """Raises LookupError if a label has no place in the transcript."""
    places = Places(run)
    for verdict in verdicts_of(earlier):
        check, labels = verdict.check, []
        for label in verdict.labels:
            message, call, step = places.of(label.step if label.message is None else None, label.message, label.call)
            labels.append(replace(label, message=message, call=call, step=step))
        silent = [step for step in earlier.steps if step.number in check.failed_steps]
        numbers = [places.of(None, s.message, s.call)[2] if has_position(earlier, s) else s.number for s in silent]
        run, _ = with_verdict(run, Verdict(replace(check, failed_steps=tuple(filter(None, numbers))), labels), False)
    return run


def _restore(connection: Connection, plan: LatePlan) -> None:
    lost, procedures = table_runs.lost_outcomes(connection), catalogue.stored_procedures(connection)
    runs = load_runs(connection, [row["run_key"] for row in lost if row["now"] in ("unscored", row["own_outcome"])])
    for row in lost:
        if run := runs.get(row["run_key"]):
            result = Result(row["outcome"], row["score"], {}, row["source"])
            plan.changed[row["run_key"]] = with_result(run, result, procedures)
            continue
        plan.forgotten.append(row["run_key"])
        if row["now"] != row["outcome"]:
            detail = f"{row['outcome']} in {row['source']}, but its log now says {row['now']}, which stands"
            plan.problems.append(Problem(None, CONTRADICTS, f"run {row['run_id']}", detail))


def _matches(runs: Sequence[Row]) -> dict[Key, list[Row]]:
    keys, logs = [_key(run) for run in runs if run["stand_in"]], [run for run in runs if run["has_transcript"]]
    # A table that names no model could be of any, so it is joined only to logs that wait for an outcome.
    found = match([key for key in keys if key.model], logs)
    return found | match([key for key in keys if not key.model], [run for run in logs if run["outcome"] == "unscored"])


def plan_late_joins(connection: Connection) -> LatePlan:
    plan = LatePlan()
    _restore(connection, plan)
    runs = table_runs.sharing_a_task_with_a_log(connection)
    matches = _matches(runs)
    doubtful = doubts(matches, runs, one_row_each=True)
    plan.problems += [Problem(None, AMBIGUOUS, str(key), why) for key, why in doubtful.items()]
    pairs = {key: found[0]["run_key"] for key, found in matches.items() if found and key not in doubtful}
    whole = load_runs(connection, [*(key.repeat for key in pairs), *pairs.values()])
    procedures = catalogue.stored_procedures(connection)
    joined = defaultdict(list)
    for key, log_key in pairs.items():
        earlier, log = whole[key.repeat], plan.changed.get(log_key, whole[log_key])
        try:
            run = _with_labels_of(named_by(log, earlier.benchmark, earlier.suite), earlier)
        except LookupError as error:
            plan.problems.append(Problem(None, "no such step", f"{key} of {earlier.source}", str(error)))
            continue
        if log.outcome == "unscored" != earlier.outcome:
            extras = {name: value for name in EXTRAS if (value := getattr(earlier, name)) is not None}
            result = Result(earlier.outcome, earlier.score, extras, earlier.outcome_from or earlier.source)
            run = with_result(run, result, procedures)
            plan.outcomes.append(joined_row(log_key, log, result))
        elif earlier.outcome not in (log.outcome, "unscored"):
            detail = f"{earlier.outcome} in {earlier.source}, but {log.outcome} in {log.source}, which stands"
            plan.problems.append(Problem(None, CONTRADICTS, str(key), detail))
        # The store lengthened the log's id, because the table's run held it.
        run_id = earlier.run_id if log.provenance and log.provenance.base_id == earlier.run_id else log.run_id
        collections = tuple(dict.fromkeys((*log.collections, *earlier.collections)))
        plan.changed[log_key] = replace(run, run_id=run_id, collections=collections)
        plan.successors[key.repeat] = log_key
        joined[tuple((name, getattr(earlier, name)) for name in ("source", *SYSTEM_AND_SLICE))].append(asdict(run))
    plan.renamed = [(dict(old), shared_names(logs)) for old, logs in joined.items()]
    waiting = [
        r for r in runs if r["has_transcript"] and r["outcome"] == "unscored" and r["run_key"] not in plan.changed
    ]
    plan.notes += near_misses([key for key, found in matches.items() if not found], waiting)
    return plan
